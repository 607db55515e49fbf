// A session's sandbox. It starts with the first command, and all later commands and the Python kernel share it.

import {
  closeSync,
  existsSync,
  lstatSync,
  mkdirSync,
  openSync,
  readlinkSync,
  rmSync,
  type Stats,
  symlinkSync,
} from "node:fs";
import path from "node:path";
import { kernelPaths, makePrivateFolder } from "../../base/home.ts";
import { containsPath, realOrGiven } from "../../base/real-path.ts";
import type { Settings } from "../../base/settings/schema.ts";
import type { Paths } from "../disk/paths.ts";
import type { Command, CommandEnd, DenialWatcher } from "../process/command.ts";
import { readFifo } from "../process/output-pipe.ts";
import type { Launch, PipedProcess } from "../process/transport.ts";
import { findBubblewrap } from "./choose.ts";
import { SandboxConnection } from "./connection.ts";
import { isHistory, userHomes } from "./credential-stores.ts";
import { denialNotes, HeadAndTail } from "./denials.ts";
import { sandboxEnvironment } from "./environment.ts";
import type { PathRuleFolders, Sandboxed, SandboxFolders } from "./folders.ts";
import {
  bubblewrapLaunch,
  checkForLandlock,
  landlockLaunch,
  openSockets,
  type SandboxLaunch,
} from "./launch.ts";
import { copyNpmrc, type Npmrc, npmrcOf } from "./npmrc.ts";
import { PipedProgram } from "./piped-program.ts";
import { PipePool } from "./pipes.ts";
import type { FilteringProxy } from "./proxy.ts";
import { regionsOf } from "./regions.ts";

const PROXY_SOCKET = "proxy.sock";
/** On the sandbox's own loopback, where nothing else has a port yet. */
const PROXY_PORT = 43128;
/** A symlink to the session's TMPDIR, so that it can be found and removed after a crash. */
const TMP_LINK = "tmp";
const MAX_PROXY_NOTES = 3;
const RESTARTED_MESSAGE =
  "The sandbox was restarted while this ran, since the working directory or a credential store was replaced on the host. Check what it did before you run it again.";

export interface SandboxOptions {
  confinement: Sandboxed;
  cwd: string;
  paths: Paths;
  own: SandboxFolders;
  folders: PathRuleFolders;
  settings: Pick<Settings, "network" | "writableFolders" | "passEnv">;
  /** What commands get. */
  env: NodeJS.ProcessEnv;
  hostEnv: NodeJS.ProcessEnv;
}

function removeLinkedFolder(link: string): void {
  try {
    const folder = readlinkSync(link);
    if (path.basename(folder).startsWith("lawful-")) rmSync(folder, { recursive: true, force: true });
  } catch {
    // There is none, or a command left something in it that cannot be removed.
  }
}

/** A mount or a Landlock rule is bound to the file that existed when the sandbox started, so changes must be noticed. */
function watch(files: readonly string[], fact: keyof Stats): () => boolean {
  const factOf = (file: string): unknown => {
    try {
      return lstatSync(file, { throwIfNoEntry: false })?.[fact];
    } catch {
      return undefined;
    }
  };
  const before = files.map(factOf);
  return () => files.some((file, index) => factOf(file) !== before[index]);
}

/** Returns a check for whether one of the files has since been created, removed or replaced. */
function watchIdentities(files: readonly string[]): () => boolean {
  return watch(files, "ino");
}

/** Returns a check for whether one has since been written, or for a folder, whether its entries have changed. */
function watchContents(files: readonly string[]): () => boolean {
  return watch(files, "mtimeMs");
}

export class Sandbox {
  readonly #options: SandboxOptions;
  readonly #pipes: PipePool;
  /** For each running call, what the proxy has refused since it started. */
  readonly #refusals = new Set<Set<string>>();
  #prepared: Promise<Record<string, string>> | undefined;
  #proxy: FilteringProxy | undefined;
  #connection: SandboxConnection | undefined;
  #isStale = (): boolean => false;
  #isClosed = false;

  /** It throws bad input if the mechanism cannot enforce the plan. */
  constructor(options: SandboxOptions) {
    this.#options = options;
    this.#pipes = new PipePool(options.own.control);
    if (options.confinement.mechanism === "landlock")
      checkForLandlock(regionsOf(options.paths.roots), options.paths.home);
  }

  /** A folder that commands can write and the engine reads, which no other session can reach. */
  get reports(): string {
    return this.#options.own.reports;
  }

  /** Only what exists can be mounted or granted. */
  #makeFolders(): void {
    const { own, paths, folders } = this.#options;
    for (const folder of [
      own.reports,
      own.cache,
      own.tmp,
      kernelPaths(paths.home).venvs,
      ...paths.sharedFolders,
    ])
      makePrivateFolder(folder);
    for (const folder of folders.writable) {
      try {
        if (realOrGiven(folder) === folder) mkdirSync(folder, { recursive: true });
      } catch {
        // It is a file, or the user cannot write there either.
      }
    }
  }

  /** Starts the proxy if one is needed, and returns the variables that point to it. */
  async #prepare(): Promise<Record<string, string>> {
    const { own, confinement, settings, hostEnv } = this.#options;
    const tmpLink = path.join(own.control, TMP_LINK);
    removeLinkedFolder(tmpLink);
    rmSync(own.control, { recursive: true, force: true });
    makePrivateFolder(own.control);
    symlinkSync(own.tmp, tmpLink);
    if (confinement.network !== "listed") return {};

    const { startProxy, proxyVariables } = await import("./proxy.ts");
    // The whole path may be longer than a socket's address can be.
    const control = openSync(own.control, "r");
    const proxy = await startProxy({
      network: [settings.network].flat(),
      listen: { path: `/proc/self/fd/${control}/${PROXY_SOCKET}` },
      env: hostEnv,
      onBlocked: (_, message) => {
        for (const notes of this.#refusals) if (notes.size < MAX_PROXY_NOTES) notes.add(message);
      },
    });
    this.#proxy = { close: () => proxy.close().finally(() => closeSync(control)) };
    return proxyVariables(PROXY_PORT);
  }

  /** Either setting is meant to let ssh log in. */
  get #sshAgent(): string | undefined {
    const { folders, settings, hostEnv } = this.#options;
    const hasKeys = folders.opened.some((folder) => path.basename(folder) === ".ssh");
    return hasKeys || settings.passEnv.includes("SSH_AUTH_SOCK") ? hostEnv.SSH_AUTH_SOCK : undefined;
  }

  #sockets(): string[] {
    const { folders, settings, env, own, confinement } = this.#options;
    const named = new Set(settings.writableFolders.map(realOrGiven));
    const opened = [...folders.opened, ...folders.writable.filter((folder) => named.has(folder))];
    if (this.#sshAgent) opened.push(this.#sshAgent);
    return [own.control, ...openSockets(opened, env, confinement.network === "open").map(realOrGiven)];
  }

  #launch(npmrc: Npmrc | null): SandboxLaunch {
    const { confinement, paths, own, cwd, settings, hostEnv } = this.#options;
    const regions = regionsOf(paths.roots);
    const launchOptions = {
      confinement,
      regions,
      sockets: this.#sockets(),
      control: own.control,
      pipes: [own.control, path.join(own.shims, "pipes")].filter(existsSync),
      npmrc,
      paths,
    };
    if (confinement.mechanism === "landlock") {
      checkForLandlock(regions, paths.home);
      return landlockLaunch(launchOptions, this.#options.folders.secrets);
    }
    const writable = [cwd, ...settings.writableFolders, ...(confinement.parent_directories ?? [])];
    const program = findBubblewrap(hostEnv, writable);
    if (program === null) throw new Error("Nothing was run: bwrap is no longer on the PATH. Tell the user.");
    return bubblewrapLaunch(program, launchOptions);
  }

  /** Returns a check for whether the sandbox must restart. Some changes can wait until it is idle. */
  #watchHost(): () => boolean {
    const { confinement, paths, own, folders, hostEnv } = this.#options;
    const isLandlock = confinement.mechanism === "landlock";
    const mounted = isLandlock ? [] : folders.secrets;
    const [home] = userHomes(hostEnv);
    const urgent = [
      watchIdentities([paths.directory, own.cache, own.tmp, ...mounted.filter((it) => !isHistory(it))]),
      watchContents([npmrcOf(hostEnv)]),
    ];
    const deferrable = isLandlock
      ? watchContents([home, path.join(home, ".config")])
      : watchIdentities(mounted.filter(isHistory));
    return () =>
      urgent.some((hasChanged) => hasChanged()) || (deferrable() && this.#connection?.isIdle === true);
  }

  #connect(proxyEnv: Record<string, string>): SandboxConnection {
    const { confinement, own, cwd, env, hostEnv, paths } = this.#options;
    this.#makeFolders();
    this.#isStale = this.#watchHost();
    const npmrc = copyNpmrc(hostEnv, paths, own.control);
    const { argv, restrictions } = this.#launch(npmrc);
    const environment = sandboxEnvironment(
      own,
      { ...env, ...proxyEnv, SSH_AUTH_SOCK: this.#sshAgent },
      npmrc?.copy ?? null,
    );
    const proxy = this.#proxy ? { folder: own.control, name: PROXY_SOCKET, port: PROXY_PORT } : null;
    return new SandboxConnection(argv, confinement.mechanism === "bubblewrap", (pid) => ({
      restrictions: restrictions(pid),
      cwd,
      proxy,
      ...environment,
    }));
  }

  #assertOpen(): void {
    if (this.#isClosed) throw new Error("Nothing was run, as the session has closed.");
  }

  /** A sandbox that has ended is replaced. Its pipes are made while it starts. */
  async #ensureStarted(pipes: number): Promise<[SandboxConnection, string[]]> {
    this.#assertOpen();
    this.#prepared ??= this.#prepare().catch((error) => {
      this.#prepared = undefined;
      throw error;
    });
    const proxyEnv = await this.#prepared;
    if (this.#connection?.hasEnded || this.#isStale()) await this.#connection?.end(RESTARTED_MESSAGE);
    this.#assertOpen();
    if (this.#connection === undefined || this.#connection.hasEnded)
      this.#connection = this.#connect(proxyEnv);
    const connection = this.#connection;
    const pendingPipes = Array.from({ length: pipes }, () => this.#pipes.take());
    const [, ...files] = await Promise.all([connection.ready, ...pendingPipes]);
    return connection.hasEnded ? this.#ensureStarted(pipes) : [connection, files];
  }

  watchDenials(): DenialWatcher {
    const { paths, hostEnv, confinement } = this.#options;
    const [ends, refusals] = [new HeadAndTail(), new Set<string>()];
    this.#refusals.add(refusals);
    const reachesSocket = (real: string): boolean => this.#sockets().some((open) => containsPath(open, real));
    return {
      see: (chunk) => ends.add(typeof chunk === "string" ? Buffer.from(chunk) : chunk),
      end: () => {
        this.#refusals.delete(refusals);
        const facts = { paths, userHome: userHomes(hostEnv)[0], network: confinement.network, reachesSocket };
        return [...refusals, ...denialNotes(ends.text, facts)];
      },
    };
  }

  async run({ text, prelude, onOutput, stop, force }: Command): Promise<CommandEnd> {
    const [connection, [output = ""]] = await this.#ensureStarted(1);
    if (stop.aborted) return { code: null, signal: null, leftovers: [] };
    const pipe = readFifo(output, onOutput);
    try {
      return await connection.request({ type: "run", text, prelude, output }, stop, force);
    } finally {
      // It closes when the last leftover process closes its end.
      pipe.finish();
      closeSync(pipe.writeEnd);
      rmSync(output, { force: true });
    }
  }

  /** Waits for the sandbox, and returns a function that starts the program. `env` adds variables. */
  async prepareSpawn(argv: Launch["argv"], env: NodeJS.ProcessEnv): Promise<() => PipedProcess> {
    const [connection, files] = await this.#ensureStarted(3);
    const stdio = files as [string, string, string];
    return () =>
      new PipedProgram(stdio, (kill) => connection.request({ type: "spawn", argv, env, stdio }, null, kill));
  }

  /** Sends TERM to what commands left behind, and KILL to what outlasts `force`. */
  async endLeftovers(force: AbortSignal): Promise<void> {
    // A sandbox that is lost has no leftovers.
    await this.#connection?.request({ type: "end_leftovers" }, null, force).catch(() => {});
  }

  /** The folders that commands can write. One such as /tmp is left out if it holds the engine's home. */
  get writable(): string[] {
    const { paths, folders } = this.#options;
    const temporary = folders.temporary.filter((folder) => !containsPath(folder, paths.home));
    return [paths.directory, ...folders.writable, ...folders.own, ...temporary];
  }

  get hasProcesses(): boolean {
    return this.#connection?.hasProcesses ?? false;
  }

  /** Kills every process in it, however it detached, and removes the temporary files. */
  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#prepared === undefined) return;
    await this.#prepared.catch(() => {});
    await Promise.all([this.#connection?.end(), this.#proxy?.close()]);
    this.#proxy = undefined;
    const { tmp, control } = this.#options.own;
    for (const folder of [tmp, path.dirname(control)]) {
      try {
        rmSync(folder, { recursive: true, force: true });
      } catch {
        // A command left something that cannot be removed, which must not keep the session open.
      }
    }
  }
}
