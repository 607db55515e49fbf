// Runs a session's commands as children of this process, on the host or inside the sandbox, and ends whatever they left behind when the session closes.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import { type Command, type CommandEnd, READ_AND_RUN, UNATTENDED, UNNAMED } from "./command.ts";
import { markInBash, newLimitMark } from "./limit-mark.ts";
import type { OutputPipe } from "./output-pipe.ts";
import { commandLineOf, ProcessTree } from "./process-tree.ts";
import type { ShellPlace } from "./transport.ts";
import { MARKER } from "./watchdog.ts";

/** How often leftovers are looked at, so that a process id is forgotten before it can be reused. */
const LEFTOVER_CHECK_MS = 2000;

const NAME_LOOKS = 10;
const NAME_LOOK_MS = 10;

let commandsStarted = 0;

/** A process that the shell has just forked still bears the shell's name, so it gets a moment to take its own. */
async function leftoversOf(family: ProcessTree): Promise<CommandEnd["leftovers"]> {
  const isNamed = (commandLine: string): boolean => commandLine !== "" && !commandLine.includes(READ_AND_RUN);
  for (let look = 1; ; look++) {
    const found = family.members().map(({ pid }) => ({ pid, commandLine: commandLineOf(pid) }));
    if (look === NAME_LOOKS || found.every(({ commandLine }) => isNamed(commandLine))) {
      return found.map((it) => (isNamed(it.commandLine) ? it : { ...it, commandLine: UNNAMED }));
    }
    await sleep(NAME_LOOK_MS);
  }
}

type Place = Pick<ShellPlace, "cwd" | "env">;

/** Sees to it that a command's processes die with the engine. */
interface Watchdog {
  guard(leader: number): Promise<void>;
  unguard(leader: number): void;
}

export class HostShell {
  readonly #place: Place;
  readonly #watchdog: Watchdog;
  readonly #leftovers = new Map<ProcessTree, OutputPipe>();
  #leftoverCheck: NodeJS.Timeout | undefined;

  constructor(place: Place, watchdog: Watchdog) {
    this.#place = place;
    this.#watchdog = watchdog;
  }

  async #spawn(pipe: OutputPipe): Promise<[ChildProcess, ProcessTree]> {
    const { cwd, env } = this.#place;
    const number = String(++commandsStarted);
    const limitMark = newLimitMark();
    try {
      // Without --norc, bash takes a socket on stdin for a remote login and reads ~/.bashrc.
      const child = spawn("bash", ["--norc", "-c", `${markInBash(limitMark)}; ${READ_AND_RUN}`], {
        cwd,
        env: { ...env, ...UNATTENDED, PWD: cwd, [MARKER]: number },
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

  async run({ text, stop, force }: Omit<Command, "onOutput">, pipe: OutputPipe): Promise<CommandEnd> {
    const [child, family] = await this.#spawn(pipe);
    const exited = once(child, "exit") as Promise<[number | null, NodeJS.Signals | null]>;
    const terminate = (): void => family.signal("SIGTERM");
    const kill = (): void => family.signal("SIGKILL");
    stop.addEventListener("abort", terminate);
    force.addEventListener("abort", kill);
    try {
      await this.#watchdog.guard(family.leader);
      child.stdin?.end(stop.aborted ? "" : `${text}\0`);
      const [code, signal] = await exited;
      if (stop.aborted) await family.ended(force);
      return { code, signal, leftovers: await this.#afterExit(family, pipe) };
    } catch (error) {
      kill();
      this.#forget(family, pipe);
      throw error;
    } finally {
      stop.removeEventListener("abort", terminate);
      force.removeEventListener("abort", kill);
    }
  }

  async #afterExit(family: ProcessTree, pipe: OutputPipe): Promise<CommandEnd["leftovers"]> {
    pipe.finish();
    const leftovers = await leftoversOf(family);
    if (leftovers.length === 0) {
      this.#forget(family, pipe);
    } else {
      this.#leftovers.set(family, pipe);
      this.#leftoverCheck ??= setInterval(() => this.#forgetEnded(), LEFTOVER_CHECK_MS).unref();
    }
    return leftovers;
  }

  #forget(family: ProcessTree, pipe: OutputPipe): void {
    this.#leftovers.delete(family);
    this.#watchdog.unguard(family.leader);
    pipe.close();
  }

  #forgetEnded(): void {
    for (const [family, pipe] of this.#leftovers)
      if (family.members().length === 0) this.#forget(family, pipe);
  }

  /** Sends TERM to the leftovers, and KILL to those that outlast `force`. */
  async endLeftovers(force: AbortSignal): Promise<void> {
    clearInterval(this.#leftoverCheck);
    this.#leftoverCheck = undefined;
    const endings = [...this.#leftovers].map(async ([family, pipe]) => {
      family.signal("SIGTERM");
      await family.ended(force);
      this.#forget(family, pipe);
    });
    await Promise.all(endings);
  }
}
