// The paths that a request may reach: those that a session may write without `writableFolders`.
import { statSync } from "node:fs";
import path from "node:path";
import { locate, pathVerdict } from "../../../../model/permissions/path.ts";
import { NO_FOLDERS } from "../../../adapters/sandbox/folders.ts";
import { badInput } from "../../../base/errors.ts";
import { privateDirectory, workspacesFolder } from "../../../base/home.ts";
import { containsPath, resolveRealPath, segmentsOf } from "../../../base/real-path.ts";
import { Problem } from "../problem.ts";

const MAX_PATH_BYTES = 2048;

/** Clients know the workspace as both / and /workspace. */
const ALIAS = "workspace";

export function pathSegments(given: string): string[] {
  if (Buffer.byteLength(given) > MAX_PATH_BYTES)
    throw badInput(`the path is over ${MAX_PATH_BYTES} bytes; shorten it`);
  const names = given.split("/").filter((name) => name !== "" && name !== ".");
  if (names.includes("..") || given.includes("\0") || !given.isWellFormed())
    throw badInput(`${JSON.stringify(given)} is no path in a workspace; give one without ".." or NUL`);
  return names[0] === ALIAS ? names.slice(1) : names;
}

/** A folder that is itself named "workspace" gets the alias before it, so that its path leads back to it. */
export function clientPathOf(names: readonly string[]): string {
  return `/${(names[0] === ALIAS ? [ALIAS, ...names] : names).join("/")}`;
}

export class WorkspaceBounds {
  /** Both are real paths. */
  readonly root: string;
  readonly home: string;

  constructor(directory: string, home: string) {
    this.root = resolveRealPath(directory);
    this.home = resolveRealPath(home);
    if (!statSync(this.root, { throwIfNoEntry: false })?.isDirectory())
      throw new Problem(409, "directory_gone", `the directory ${directory} is gone; restore it`);
    const forSessions = [privateDirectory(this.home, ""), workspacesFolder(this.home)];
    const isForSession = forSessions.some((folder) => containsPath(folder, path.dirname(this.root)));
    if (containsPath(this.home, this.root) && !isForSession)
      throw new Problem(403, "engine_home", "this workspace is a part of the engine's home, which is closed");
  }

  allows(real: string): boolean {
    const roots = {
      directory: segmentsOf(this.root),
      home: segmentsOf(this.home),
      ...NO_FOLDERS,
    };
    return pathVerdict("write", locate(roots, segmentsOf(real))) === "allowed";
  }

  #checked(real: string, names: readonly string[]): string {
    if (this.allows(real)) return real;
    const detail = `${clientPathOf(names)} leads out of the workspace, or into the engine's home; name a place inside`;
    throw new Problem(403, "outside_workspace", detail);
  }

  /** Where the names lead, with every link followed. Nothing need be there. */
  target(names: readonly string[]): string {
    return this.#checked(resolveRealPath(path.join(this.root, ...names)), names);
  }

  /** The entry to remove or rename, which may itself be a link. */
  entry(names: readonly string[]): string {
    const last = names.at(-1);
    if (last === undefined) throw badInput("that is the workspace itself; name something in it");
    const entry = this.#checked(path.join(this.target(names.slice(0, -1)), last), names);
    if (!containsPath(entry, this.home)) return entry;
    throw new Problem(
      403,
      "engine_home",
      `${clientPathOf(names)} holds the engine's home; name something else`,
    );
  }
}
