import path from "node:path";
import { sandboxCanChange } from "../../../../model/permissions/exposure.ts";
import type { Segments } from "../../../../model/permissions/path.ts";
import { segmentsOf } from "../../../base/real-path.ts";
import { folderAt } from "./bubblewrap-mounts.ts";

const realSegments = (name: string): Segments => segmentsOf(folderAt(name).real);

/** Whether the path to `name` passes through one of the folders. */
export function isExposed(name: string, exposed: readonly string[]): boolean {
  if (exposed.length === 0) return false;
  const ancestors: Segments[] = [];
  for (let folder = path.resolve(name); folder !== "/"; folder = path.dirname(folder))
    ancestors.push(realSegments(folder));
  return sandboxCanChange(ancestors, exposed.map(realSegments));
}

/** An active venv, or npm's scripts, put a folder of the project on the PATH. */
export function withSafePath(env: NodeJS.ProcessEnv, exposed: readonly string[]): NodeJS.ProcessEnv {
  if (env.PATH === undefined || exposed.length === 0) return env;
  const isSafe = (folder: string): boolean => path.isAbsolute(folder) && !isExposed(folder, exposed);
  return { ...env, PATH: env.PATH.split(path.delimiter).filter(isSafe).join(path.delimiter) };
}

export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
