// Where the engine keeps its state, and the modes that keep it private.
import {
  chmodSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  rmSync,
  statSync,
} from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { privateMode } from "../../model/hosting/access.ts";
import { badInput, codeOf, messageOf } from "./errors.ts";

export function resolveHome(home: string | undefined, env: NodeJS.ProcessEnv): string {
  return path.resolve(home || env.LAWFUL_HOME || path.join(homedir(), ".lawful"));
}

export function sessionFolder(home: string, sessionId: string): string {
  return path.join(home, "sessions", sessionId);
}

export function artifactFolder(home: string, sessionId: string): string {
  return path.join(sessionFolder(home, sessionId), "artifacts");
}

/** What `export --changes` carried, once it is imported. */
export function importedChangesFolder(home: string, sessionId: string): string {
  return path.join(sessionFolder(home, sessionId), "changes");
}

export function secretsFolder(home: string, sessionId: string): string {
  return path.join(sessionFolder(home, sessionId), "secrets");
}

export function checkpointsFolder(home: string): string {
  return path.join(home, "checkpoints");
}

/** The working directory of a session that a server created without a `cwd`. */
export function privateDirectory(home: string, sessionId: string): string {
  return path.join(home, "directories", sessionId);
}

/** Where isolated subagents' copies of the directory are kept, by parent and then by subagent. */
export function workspacesFolder(
  home: string,
  ...ids: [] | [parent: string] | [parent: string, child: string]
): string {
  return path.join(home, "workspaces", ...ids);
}

/** `folder` is the session's. Commands can read it, and use the named pipes in its `pipes`. */
export function shimsFolder(folder: string): string {
  return path.join(folder, "shims");
}

/** `folder` is the session's. */
export function historyIndexFile(folder: string): string {
  return path.join(folder, "history.db");
}

export function removeHistoryIndex(folder: string): void {
  const file = historyIndexFile(folder);
  for (const each of [`${file}-journal`, file]) rmSync(each, { recursive: true, force: true });
}

/** Removes a session's files, except the artifacts at the paths in `kept`. */
export function clearSessionFolder(home: string, sessionId: string, kept: readonly string[]): void {
  const folder = sessionFolder(home, sessionId);
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    if (name !== "artifacts" && name !== "lock")
      rmSync(path.join(folder, name), { recursive: true, force: true });
  }
  const artifacts = artifactFolder(home, sessionId);
  const names = existsSync(artifacts) ? readdirSync(artifacts) : [];
  const unwanted = names.filter((name) => !kept.some((file) => path.basename(file) === name));
  if (unwanted.length === names.length) rmSync(folder, { recursive: true, force: true });
  else for (const name of unwanted) rmSync(path.join(artifacts, name));
}

export function makePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: privateMode("directory") });
}

const STICKY = 0o1000;

/** For a folder that someone else may have made, or a backup restored, with a wider mode. */
export function keepFolderPrivate(folder: string): void {
  makePrivateFolder(folder);
  const { mode } = statSync(folder);
  // Making a folder such as /tmp private would lock its other users out.
  if (mode & STICKY) throw new Error(`${folder} is a folder for all users`);
  if ((mode & 0o777) !== privateMode("directory")) chmodSync(folder, privateMode("directory"));
}

export function keepHomePrivate(home: string): void {
  try {
    for (const folder of [home, path.join(home, "sessions")]) keepFolderPrivate(folder);
  } catch (error) {
    throw badInput(
      `cannot make ${home} private (${messageOf(error)}); set LAWFUL_HOME to a folder of your own`,
    );
  }
}

/** Never opens a file that exists: closing it would drop this process's SQLite locks on it. */
export function makePrivateFile(file: string): void {
  try {
    closeSync(openSync(file, "wx", privateMode("file")));
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

export function kernelPaths(home: string) {
  const folder = path.join(home, "kernel");
  return {
    folder,
    defaultRequirements: path.join(home, "kernel-requirements.txt"),
    lock: path.join(folder, "setup.lock"),
    venvs: path.join(folder, "venvs"),
    cache: path.join(folder, "cache"),
    choice: path.join(folder, "installed.json"),
  };
}
