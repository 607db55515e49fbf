// Where the engine keeps its state, and the modes that keep it private.
import { closeSync, mkdirSync, openSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { privateMode } from "../model/access.ts";
import { codeOf } from "./errors.ts";

export function resolveHome(home: string | undefined, env: NodeJS.ProcessEnv): string {
  return path.resolve(home || env.LAWFUL_HOME || path.join(homedir(), ".lawful"));
}

export function sessionFolder(home: string, sessionId: string): string {
  return path.join(home, "sessions", sessionId);
}

export function makePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: privateMode("directory") });
}

/** Never opens a file that exists: closing it would drop this process's SQLite locks on it. */
export function makePrivateFile(file: string): void {
  try {
    closeSync(openSync(file, "wx", privateMode("file")));
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}
