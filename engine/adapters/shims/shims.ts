// Puts a shim in front of each of some programs, on the PATH of a session's commands. A shim asks the engine, and then
// becomes the program or refuses. In the session's folder of shims:
//
//   shim, startup     the scripts
//   bin/N/            links to `shim`, for the named programs in the Nth folder of the PATH
//   bin/only-NAME/    one link, for a program in a folder that is new or has changed since `searched` was written
//   git-core/         see git.ts
//   pipes/            see channel.ts

import { hash } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { findProgram, isProgram, searchFolders } from "../../base/find-program.ts";
import { makePrivateFolder } from "../../base/home.ts";
import { systemFirstPath } from "../process/system-path.ts";
import { shellQuote, withSafePath } from "../process/wrapped/programs.ts";
import { openChannel, type ProgramStart, type ShimAnswer } from "./channel.ts";
import { isOwnStepOfGit, mirrorExecPath } from "./git.ts";
import { asBashEnv, shimScript, startupScript } from "./scripts.ts";

/** A login shell resets the PATH to these. */
const SYSTEM_FOLDERS = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
const PROCESSES_REMEMBERED = 64;

export interface ShimOptions {
  /** A real path, which commands can read and, in a sandbox, not change. */
  folder: string;
  programs: readonly string[];
  /** What commands get. */
  env: NodeJS.ProcessEnv;
  /** The folders that confined commands can write. */
  exposed: readonly string[];
  /** Resolves to why the program must not start, or to null. */
  judge(start: Pick<ProgramStart, "argv" | "cwd" | "call">): Promise<string | null>;
}

export class Shims {
  readonly #options: ShimOptions;
  readonly #judged: string[];
  /** By process, a hash of the last command line that it was allowed. */
  readonly #allowed = new Map<string, string>();
  #installing: Promise<void> = Promise.resolve();
  #installed: { version: string; closeChannel(): void } | undefined;
  #isClosed = false;

  constructor(options: ShimOptions) {
    this.#options = options;
    this.#judged = [...new Set(options.programs)].filter((name) => /^[^/:\0]+$/.test(name));
  }

  #at(...names: string[]): string {
    return path.join(this.#options.folder, ...names);
  }

  get #shimmed(): string[] {
    return [...new Set([...this.#judged, "sh"])];
  }

  /**
   * Shell code that puts the shims on the PATH of a command, which is the work of `call`. Without one the user wrote the
   * command, so only what its programs start is judged.
   */
  async prelude(call: string | null): Promise<string> {
    await this.#ensureInstalled();
    const startup = this.#at("startup");
    const origin = call === null ? "LAWFUL_USERS_SHELL=$$" : `LAWFUL_CALL=${shellQuote(call)}`;
    const variables = `${origin} BASH_ENV=${shellQuote(asBashEnv(startup))}`;
    return `export ${variables} PATH; . ${shellQuote(startup)} || exit 125`;
  }

  /** The variables that do the same for a program that no shell starts. */
  async variables(): Promise<Record<string, string>> {
    await this.#ensureInstalled();
    const { env } = this.#options;
    const found = this.#shimmed.filter((name) => findProgram(name, env) !== null);
    const folders = [...found.map((name) => this.#at("bin", `only-${name}`)), env.PATH ?? "/usr/bin:/bin"];
    return { PATH: folders.join(path.delimiter), BASH_ENV: asBashEnv(this.#at("startup")), LAWFUL_CALL: "" };
  }

  /** Without a sandbox, a command may have removed the shims. */
  #version(): string {
    const changedAt = (name: string) => statSync(this.#at(name), { throwIfNoEntry: false })?.ctimeMs;
    return ["shim", "startup", "bin", "pipes"].map(changedAt).join();
  }

  #ensureInstalled(): Promise<void> {
    const install = async (): Promise<void> => {
      if (this.#isClosed) throw new Error("Nothing was run, as the session has closed.");
      if (this.#installed?.version !== this.#version()) await this.#install();
    };
    this.#installing = this.#installing.then(install, install);
    return this.#installing;
  }

  /** The folders that a sandbox is bound to stay. */
  #clear(): void {
    this.#installed?.closeChannel();
    this.#installed = undefined;
    makePrivateFolder(this.#at("pipes"));
    for (const folder of [this.#at("pipes"), this.#at()]) {
      for (const name of readdirSync(folder))
        if (name !== "pipes") rmSync(path.join(folder, name), { recursive: true, force: true });
    }
  }

  #link(folder: string, names: readonly string[]): string {
    mkdirSync(this.#at("bin", folder), { recursive: true });
    for (const name of names) symlinkSync(this.#at("shim"), this.#at("bin", folder, name));
    return this.#at("bin", folder);
  }

  #search(): Map<string, string> {
    writeFileSync(this.#at("searched"), "");
    const folders = [...new Set([...searchFolders(this.#options.env), ...SYSTEM_FOLDERS])];
    const shimsByNames = new Map<string, string>([["", ""]]);
    return new Map(
      folders.map((folder, at) => {
        const names = this.#shimmed.filter((name) => isProgram(path.join(folder, name)));
        const shims = shimsByNames.get(names.join("/")) ?? this.#link(String(at), names);
        shimsByNames.set(names.join("/"), shims);
        return [folder, shims];
      }),
    );
  }

  /** Null if there is no git that says where its programs are. */
  async #mirrorGit(): Promise<string | null> {
    const { env, exposed } = this.#options;
    const git = this.#judged.includes("git") ? findProgram("git", withSafePath(env, exposed)) : null;
    if (git === null) return null;
    return mirrorExecPath(git, this.#at("git-core"), this.#at("shim")).then(
      () => git,
      () => null,
    );
  }

  async #install(): Promise<void> {
    const { folder: root, env } = this.#options;
    const bash = findProgram("bash", { PATH: systemFirstPath() });
    if (bash === null) throw new Error("bash could not be started; it must be on the PATH");
    this.#clear();
    for (const name of this.#shimmed) this.#link(`only-${name}`, [name]);
    const names = { judged: this.#judged, shimmed: this.#shimmed };
    const found = { searched: this.#search(), git: await this.#mirrorGit() };
    const options = { bash, root, ...names, ...found, startupFile: env.BASH_ENV };
    writeFileSync(this.#at("startup"), startupScript(options), { mode: 0o600 });
    writeFileSync(this.#at("shim"), shimScript(options), { mode: 0o700 });
    // The PATH would pass over such a shim without a word.
    if (root.includes(path.delimiter) || !isProgram(this.#at("shim")))
      throw new Error(
        `Nothing was run: policies need to start programs from ${root}, which is on a noexec mount or has a colon in its path. The user must set LAWFUL_HOME to another folder.`,
      );
    const closeChannel = await openChannel(this.#at("pipes"), (start) => this.#judge(start));
    this.#installed = { version: this.#version(), closeChannel };
  }

  async #judge(start: ProgramStart): Promise<ShimAnswer> {
    const { pid, argv, parent, isAgain } = start;
    const line = hash("sha256", argv.join("\0"));
    if (isOwnStepOfGit(parent, argv)) return "allow";
    // A wrapper has passed its arguments on to what it takes for the real program.
    if (isAgain && this.#allowed.get(pid) === line) return "next";
    const refusal = await this.#options.judge(start);
    this.#allowed.delete(pid);
    if (refusal === null) this.#allowed.set(pid, line);
    for (const old of [...this.#allowed.keys()].slice(0, -PROCESSES_REMEMBERED)) this.#allowed.delete(old);
    return refusal === null ? "allow" : `refuse ${refusal}`;
  }

  /** The shims stay, and refuse whatever process has outlived the session. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#installing.catch(() => {});
    this.#installed?.closeChannel();
    this.#installed = undefined;
  }
}
