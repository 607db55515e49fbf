import { existsSync, statSync } from "node:fs";
import { register } from "node:module";
import { pathToFileURL } from "node:url";
import { badInput, messageOf } from "../errors.ts";
import { packageUrl } from "../package.ts";
import { oneLine } from "../text.ts";
import { importTsx, importUrl } from "./native-import.ts";

let hooked: Promise<void> | undefined;

async function hook(): Promise<void> {
  (await importTsx()).register({ tsconfig: false });
  register(packageUrl("dist/hooks.js"), { data: packageUrl("package.json").href });
}

/** Imports a user's JavaScript or TypeScript file, given by its absolute path. */
export async function importUserModule(file: string): Promise<Record<string, unknown>> {
  if (!existsSync(file)) throw badInput(`${file} does not exist; check the path`);
  if (!statSync(file).isFile()) throw badInput(`${file} is not a file; name a .ts, .js or .mjs file`);
  hooked ??= hook();
  await hooked;
  try {
    return await importUrl(pathToFileURL(file).href);
  } catch (error) {
    throw badInput(`${file} cannot be loaded (${oneLine(messageOf(error))}); correct it and try again`);
  }
}
