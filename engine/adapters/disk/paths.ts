// Resolves a path's symlinks, and asks the path rule about the real path.
import { existsSync } from "node:fs";
import path from "node:path";
import {
  type FileAccess,
  locate,
  type PathLocation,
  type PathRefusal,
  type PathRoots,
  pathVerdict,
} from "../../../model/permissions/path.ts";
import { messageOf } from "../../base/errors.ts";
import { containsPath, joinedAsWritten, resolveRealPath, segmentsOf } from "../../base/real-path.ts";
import { Refusal } from "../../core/tool.ts";
import { NO_FOLDERS, type PathRuleFolders } from "../sandbox/folders.ts";

export interface PathsOptions {
  cwd: string;
  writable: readonly string[];
  home: string;
  /** The session's own artifact folder. */
  artifacts: string;
  /** The folder of its subagents' copies, with their conflicts. */
  workspaces: string;
  /** Whether the conversation names this file as an artifact, as a fork's does those of its source. */
  isInherited(file: string): boolean;
  /** All such files. */
  inherited?(): Iterable<string>;
  /** By default there are only the writable ones. */
  folders?: PathRuleFolders;
  /** Under a transport, whether its commands can see a real path. */
  shows?(real: string): boolean;
}

const ARTIFACT_IN_HOME = /^sessions\/[^/]+\/artifacts\/[^/]+$/;
/** The file tools run in the engine, so through these they would read its environment and memory. */
const PROCESS_FILES = /^\/proc\/(\d+(\/|$)|kcore$)/;
/** Each costs the sandbox a mount or a rule. */
const MAX_INHERITED_SHOWN = 500;

export class Paths {
  /** The real path of the session's directory. */
  readonly directory: string;
  /** The real path of the engine's home. */
  readonly home: string;
  /** The real paths of the session's artifacts and of its subagents' copies. */
  readonly sharedFolders: string[];
  readonly #options: PathsOptions;
  readonly #roots: PathRoots;

  /** The folders are resolved once, so that putting a link in the place of one widens nothing. */
  constructor(options: PathsOptions) {
    this.#options = options;
    this.directory = resolveRealPath(options.cwd);
    this.home = resolveRealPath(options.home);
    this.sharedFolders = [options.artifacts, options.workspaces].map((folder) => resolveRealPath(folder));
    const folders = options.folders ?? {
      ...NO_FOLDERS,
      writable: options.writable.map((it) => resolveRealPath(it)),
    };
    this.#roots = {
      directory: segmentsOf(this.directory),
      writable: folders.writable.map(segmentsOf),
      home: segmentsOf(this.home),
      lent: [...this.sharedFolders, ...folders.lent].map(segmentsOf),
      own: folders.own.map(segmentsOf),
      secrets: folders.secrets.map(segmentsOf),
      opened: folders.opened.map(segmentsOf),
      temporary: folders.temporary.map(segmentsOf),
      guarded: folders.guarded.map(segmentsOf),
      excludes: folders.excludes,
    };
  }

  /** What the sandbox is planned from. */
  get roots(): PathRoots {
    const named = [...(this.#options.inherited?.() ?? [])];
    const files = named.map((file) => path.join(this.home, path.relative(this.#options.home, file)));
    const inherited = files.filter(
      (file) => this.#isInherited(file) && !containsPath(this.sharedFolders[0] ?? "", file),
    );
    const lent = [...this.#roots.lent, ...inherited.slice(-MAX_INHERITED_SHOWN).map(segmentsOf)];
    return { ...this.#roots, lent };
  }

  /** An imported journal may name any file as an artifact. */
  #isInherited(real: string): boolean {
    const inHome = real.startsWith(`${this.home}/`) ? real.slice(this.home.length + 1) : "";
    return ARTIFACT_IN_HOME.test(inHome) && this.#options.isInherited(path.join(this.#options.home, inHome));
  }

  #locate(real: string): PathLocation {
    const { shows } = this.#options;
    return {
      ...locate(this.#roots, segmentsOf(real)),
      ...(this.#isInherited(real) && { inLent: true }),
      ...(PROCESS_FILES.test(real) && { inSecret: true }),
      ...(shows && { beyondTransport: !shows(real) }),
    };
  }

  #refusalMessage(refusal: PathRefusal, access: FileAccess, name: string, real: string): string {
    const subject = real === path.resolve(this.directory, name) ? name : `${name}, which leads to ${real},`;
    if (refusal === "engine_home")
      return `${subject} is in the engine's own home, which is closed to the file tools.`;
    if (refusal === "beyond_transport")
      return `${subject} is outside what the transport shows to commands. The user can share it with the setting writableFolders, or a wrapper's pathMap.`;
    if (PROCESS_FILES.test(real)) return `${subject} belongs to a process, and is closed to the file tools.`;
    if (refusal === "secret_path")
      return `${subject} is a credential store, or in one. The user can open it with the setting ${access === "read" ? "sandbox.readable" : "writableFolders"}.`;
    const folders = [this.#options.cwd, ...this.#options.writable].join(", ");
    return `${subject} is outside the folders that you may write in: ${folders}. Nothing was written. The user can add one with the setting writableFolders.`;
  }

  /** For a real path, such as one met in a walk that follows no links. */
  verdict(access: FileAccess, real: string): "allowed" | PathRefusal {
    return pathVerdict(access, this.#locate(real));
  }

  allows(access: FileAccess, real: string): boolean {
    return this.verdict(access, real) === "allowed";
  }

  /** The real path for `name`, which need not exist. It throws a Refusal if the rule forbids the access. */
  reach(access: FileAccess, name: string): string {
    // A write would make a folder named "~", and the command that clears it away could take the real one.
    if (name.split("/")[0] === "~" && !existsSync(`${this.directory}/~`))
      throw new Error(`${name} cannot be reached, as "~" is not expanded here. Give an absolute path.`);
    let real: string;
    try {
      real = resolveRealPath(joinedAsWritten(this.#options.cwd, name));
    } catch (error) {
      throw new Error(`${name} cannot be reached: ${messageOf(error)}`);
    }
    const place = this.#locate(real);
    const verdict = pathVerdict(access, place);
    if (verdict === "allowed") return real;
    throw new Refusal(this.#refusalMessage(verdict, access, name, real), { rule: "path", access, place });
  }
}
