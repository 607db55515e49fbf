// The small JSON files in the home's kernel folder, such as the record of the last install.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { privateMode } from "../../../../model/hosting/access.ts";

/** `requirements` is null for the home's default file, which the user may remove to run without packages. */
export const InstallChoice = z.object({ python: z.string(), requirements: z.string().nullable() });

/** Null if it is absent or damaged. */
export function readRecord<Shape>(file: string, schema: z.ZodType<Shape>): Shape | null {
  try {
    return schema.parse(JSON.parse(readFileSync(file, "utf8")));
  } catch {
    return null;
  }
}

/** The write is atomic. Only the holder of the lock may call this. */
export function writeRecord(file: string, value: object): void {
  writeFileSync(`${file}.new`, `${JSON.stringify(value)}\n`, { mode: privateMode("file"), flush: true });
  renameSync(`${file}.new`, file);
}
