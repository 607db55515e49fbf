// Finding a program, and writing words for a shell.
import { accessSync, constants, statSync } from "node:fs";
import path from "node:path";

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Relative entries of the PATH are passed over: they would lead to a folder that the sandbox can write. */
export function findProgram(name: string, env: NodeJS.ProcessEnv): string | null {
  const folders = (env.PATH ?? "/usr/bin:/bin").split(path.delimiter);
  const candidates = name.includes("/") ? [name] : folders.map((folder) => path.join(folder, name));
  return candidates.find((file) => path.isAbsolute(file) && isProgram(file)) ?? null;
}

export function shellWord(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
