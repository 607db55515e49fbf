// Runs commands as child processes, on the host or inside the sandbox.
// Leftovers, the processes that outlive their command, are ended when the session closes.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import {
  type Command,
  type CommandEnd,
  NON_INTERACTIVE_ENV,
  READ_AND_RUN,
  UNNAMED_PROCESS,
} from "./command.ts";
import { markInBash, newLimitMark } from "./limit-mark.ts";
import type { OutputPipe } from "./output-pipe.ts";
import { commandLineOf, ProcessTree } from "./process-tree.ts";
import type { ShellOptions } from "./transport.ts";
import { MARKER } from "./watchdog.ts";

/** How often leftovers are checked, so that a process id is forgotten before it can be reused. */
const LEFTOVER_CHECK_MS = 2000;

const NAME_POLLS = 10;
const NAME_POLL_MS = 10;

let commandsStarted = 0;

/** A process that the shell has just forked still has the shell's name, so this waits briefly for its exec. */
async function leftoversOf(tree: ProcessTree): Promise<CommandEnd["leftovers"]> {
  const isNamed = (commandLine: string): boolean => commandLine !== "" && !commandLine.includes(READ_AND_RUN);
  for (let poll = 1; ; poll++) {
    const found = tree.members().map(({ pid }) => ({ pid, commandLine: commandLineOf(pid) }));
    if (poll === NAME_POLLS || found.every(({ commandLine }) => isNamed(commandLine))) {
      return found.map((it) => (isNamed(it.commandLine) ? it : { ...it, commandLine: UNNAMED_PROCESS }));
    }
    await sleep(NAME_POLL_MS);
  }
}

type HostShellOptions = Pick<ShellOptions, "cwd" | "env">;

/** Ensures that a command's processes die with the engine. */
interface Watchdog {
  guard(leader: number): Promise<void>;
  unguard(leader: number): void;
}

export class HostShell {
  readonly #options: HostShellOptions;
  readonly #watchdog: Watchdog;
  readonly #leftovers = new Map<ProcessTree, OutputPipe>();
  #leftoverCheck: NodeJS.Timeout | undefined;

  constructor(options: HostShellOptions, watchdog: Watchdog) {
    this.#options = options;
    this.#watchdog = watchdog;
  }

  async #spawn(pipe: OutputPipe, prelude = ":"): Promise<[ChildProcess, ProcessTree]> {
    const { cwd, env } = this.#options;
    const number = String(++commandsStarted);
    const limitMark = newLimitMark();
    try {
      // Without --norc, bash takes a socket on stdin for a remote login and reads ~/.bashrc.
      const child = spawn("bash", ["--norc", "-c", `${markInBash(limitMark)}; ${prelude}; ${READ_AND_RUN}`], {
        cwd,
        env: { ...env, ...NON_INTERACTIVE_ENV, PWD: cwd, [MARKER]: number },
        detached: true,
        stdio: ["pipe", pipe.writeEnd, pipe.writeEnd],
      });
      if (child.pid === undefined) throw (await once(child, "error"))[0];
      child.stdin?.on("error", () => {});
      return [child, new ProcessTree(child.pid, `${MARKER}=${number}`, limitMark)];
    } catch (error) {
      pipe.close();
      throw new Error(`bash could not be started (${messageOf(error)}); it must be on the PATH`);
    } finally {
      closeSync(pipe.writeEnd);
    }
  }

  async run(
    { text, prelude, stop, force }: Omit<Command, "onOutput">,
    pipe: OutputPipe,
  ): Promise<CommandEnd> {
    const [child, tree] = await this.#spawn(pipe, prelude);
    const exited = once(child, "exit") as Promise<[number | null, NodeJS.Signals | null]>;
    const terminate = (): void => tree.signal("SIGTERM");
    const kill = (): void => tree.signal("SIGKILL");
    stop.addEventListener("abort", terminate);
    force.addEventListener("abort", kill);
    try {
      await this.#watchdog.guard(tree.leader);
      child.stdin?.end(stop.aborted ? "" : `${text}\0`);
      const [code, signal] = await exited;
      if (stop.aborted) await tree.ended(force);
      return { code, signal, leftovers: await this.#afterExit(tree, pipe) };
    } catch (error) {
      kill();
      this.#forget(tree, pipe);
      throw error;
    } finally {
      stop.removeEventListener("abort", terminate);
      force.removeEventListener("abort", kill);
    }
  }

  async #afterExit(tree: ProcessTree, pipe: OutputPipe): Promise<CommandEnd["leftovers"]> {
    pipe.finish();
    const leftovers = await leftoversOf(tree);
    if (leftovers.length === 0) {
      this.#forget(tree, pipe);
    } else {
      this.#leftovers.set(tree, pipe);
      this.#leftoverCheck ??= setInterval(() => this.#forgetEnded(), LEFTOVER_CHECK_MS).unref();
    }
    return leftovers;
  }

  #forget(tree: ProcessTree, pipe: OutputPipe): void {
    this.#leftovers.delete(tree);
    this.#watchdog.unguard(tree.leader);
    pipe.close();
  }

  #forgetEnded(): void {
    for (const [tree, pipe] of this.#leftovers) if (tree.members().length === 0) this.#forget(tree, pipe);
  }

  /** Sends TERM to the leftovers, and KILL to those that outlast `force`. */
  async endLeftovers(force: AbortSignal): Promise<void> {
    clearInterval(this.#leftoverCheck);
    this.#leftoverCheck = undefined;
    const endings = [...this.#leftovers].map(async ([tree, pipe]) => {
      tree.signal("SIGTERM");
      await tree.ended(force);
      this.#forget(tree, pipe);
    });
    await Promise.all(endings);
  }
}
