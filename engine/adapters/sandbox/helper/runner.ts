// Executes the engine's requests inside the sandbox, where commands run as they do on the host.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync } from "node:fs";
import { messageOf } from "../../../base/errors.ts";
import type { CommandEnd } from "../../process/command.ts";
import { HostShell } from "../../process/host-shell.ts";
import { newLimitMark, spawnMarked } from "../../process/limit-mark.ts";
import { ProcessTree } from "../../process/process-tree.ts";
import { MARKER } from "../../process/watchdog.ts";
import type { HelperReply, HelperRequest, HelperSetup } from "../protocol.ts";

type RequestOf<Type> = Extract<HelperRequest, { type: Type }>;
type Signals = Record<"stop" | "kill", AbortController>;

const NO_EXIT: CommandEnd = { code: null, signal: null, leftovers: [] };

/** The sandbox as a whole ends with the engine. */
const NO_WATCHDOG = { guard: async (): Promise<void> => {}, unguard: (): void => {} };

/** It never waits for the other end, which the engine may have closed. A child gets it in blocking mode. */
function openPipe(file: string, mode: number): number {
  return openSync(file, mode | constants.O_NONBLOCK);
}

export class RequestRunner {
  readonly #setup: HelperSetup;
  readonly #reply: (reply: HelperReply) => void;
  readonly #shell: HostShell;
  readonly #running = new Map<number, Signals>();

  constructor(setup: HelperSetup, reply: (reply: HelperReply) => void) {
    this.#setup = setup;
    this.#reply = reply;
    this.#shell = new HostShell(setup, NO_WATCHDOG);
  }

  handle(request: HelperRequest): void {
    const { id } = request;
    if (request.type === "stop" || request.type === "kill") {
      this.#running.get(id)?.[request.type].abort();
      return;
    }
    const signals = { stop: new AbortController(), kill: new AbortController() };
    this.#running.set(id, signals);
    this.#execute(request, signals)
      .then(
        (end) => this.#reply({ type: "ended", id, end }),
        (error) => this.#reply({ type: "failed", id, message: messageOf(error) }),
      )
      .finally(() => this.#running.delete(id));
  }

  async #execute(request: HelperRequest, { stop, kill }: Signals): Promise<CommandEnd> {
    if (request.type === "spawn") return this.#spawn(request, kill.signal);
    if (request.type === "run") {
      const pipe = { writeEnd: openPipe(request.output, constants.O_WRONLY), finish() {}, close() {} };
      const { text, prelude } = request;
      return this.#shell.run({ text, prelude, stop: stop.signal, force: kill.signal }, pipe);
    }
    await this.#shell.endLeftovers(kill.signal);
    return NO_EXIT;
  }

  /** Whatever the program started is killed when it ends. */
  async #spawn({ id, argv, env, stdio: pipes }: RequestOf<"spawn">, kill: AbortSignal): Promise<CommandEnd> {
    const { cwd } = this.#setup;
    const [program = "", ...args] = argv;
    const mark = `program-${id}`;
    const stdio = pipes.map((file, index) =>
      openPipe(file, index === 0 ? constants.O_RDONLY : constants.O_WRONLY),
    );
    const options = {
      cwd,
      env: { ...this.#setup.env, ...env, PWD: cwd, [MARKER]: mark },
      detached: true,
      stdio,
    };
    const limitMark = newLimitMark();
    const child = spawnMarked(limitMark, () => spawn(program, args, options));
    for (const descriptor of stdio) closeSync(descriptor);
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    const tree = new ProcessTree(child.pid, `${MARKER}=${mark}`, limitMark);
    kill.addEventListener("abort", () => tree.signal("SIGKILL"));
    const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals | null];
    await tree.ended(AbortSignal.abort());
    return { code, signal, leftovers: [] };
  }
}
