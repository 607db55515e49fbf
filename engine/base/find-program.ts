// Looks for programs on the PATH.
import { accessSync, constants, statSync } from "node:fs";
import path from "node:path";

const DEFAULT_PATH = "/usr/bin:/bin";

export function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Relative entries are skipped, since they would let the working directory choose the program. */
export function searchFolders(env: NodeJS.ProcessEnv): string[] {
  const folders = (env.PATH ?? DEFAULT_PATH).split(path.delimiter);
  return [...new Set(folders.filter((folder) => path.isAbsolute(folder)))];
}

/** Every program of this name, in the order of the PATH. A name with a slash must be an absolute path. */
export function programsNamed(name: string, env: NodeJS.ProcessEnv): string[] {
  const files = name.includes("/") ? [name] : searchFolders(env).map((folder) => path.join(folder, name));
  return files.filter((file) => path.isAbsolute(file) && isProgram(file));
}

export function findProgram(name: string, env: NodeJS.ProcessEnv): string | null {
  return programsNamed(name, env)[0] ?? null;
}
