// Carries out the engine's orders inside the sandbox, where commands run as they do on the host.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync } from "node:fs";
import { messageOf } from "../../../base/errors.ts";
import type { CommandEnd } from "../../process/command.ts";
import { HostShell } from "../../process/host-shell.ts";
import { newLimitMark, spawnMarked } from "../../process/limit-mark.ts";
import { ProcessTree } from "../../process/process-tree.ts";
import { MARKER } from "../../process/watchdog.ts";
import type { Order, Reply, Setup } from "../protocol.ts";

type OrderOf<Type> = Extract<Order, { type: Type }>;
type Signals = Record<"stop" | "kill", AbortController>;

const NO_END: CommandEnd = { code: null, signal: null, leftovers: [] };

/** The sandbox as a whole ends with the engine. */
const NO_WATCHDOG = { guard: async (): Promise<void> => {}, unguard: (): void => {} };

/** It never waits for the other end, which the engine may have closed. A child gets it in blocking mode. */
function openPipe(file: string, mode: number): number {
  return openSync(file, mode | constants.O_NONBLOCK);
}

export class Runner {
  readonly #setup: Setup;
  readonly #reply: (reply: Reply) => void;
  readonly #shell: HostShell;
  readonly #running = new Map<number, Signals>();

  constructor(setup: Setup, reply: (reply: Reply) => void) {
    this.#setup = setup;
    this.#reply = reply;
    this.#shell = new HostShell(setup, NO_WATCHDOG);
  }

  take(order: Order): void {
    const { id } = order;
    if (order.type === "stop" || order.type === "kill") {
      this.#running.get(id)?.[order.type].abort();
      return;
    }
    const signals = { stop: new AbortController(), kill: new AbortController() };
    this.#running.set(id, signals);
    this.#carryOut(order, signals)
      .then(
        (end) => this.#reply({ type: "ended", id, end }),
        (error) => this.#reply({ type: "failed", id, message: messageOf(error) }),
      )
      .finally(() => this.#running.delete(id));
  }

  async #carryOut(order: Order, { stop, kill }: Signals): Promise<CommandEnd> {
    if (order.type === "spawn") return this.#spawn(order, kill.signal);
    if (order.type === "run") {
      const pipe = { writeEnd: openPipe(order.output, constants.O_WRONLY), finish() {}, close() {} };
      return this.#shell.run({ text: order.text, stop: stop.signal, force: kill.signal }, pipe);
    }
    await this.#shell.endLeftovers(kill.signal);
    return NO_END;
  }

  /** Whatever the program started is killed when it ends. */
  async #spawn({ id, argv, env, stdio: pipes }: OrderOf<"spawn">, kill: AbortSignal): Promise<CommandEnd> {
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
    const family = new ProcessTree(child.pid, `${MARKER}=${mark}`, limitMark);
    kill.addEventListener("abort", () => family.signal("SIGKILL"));
    const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals | null];
    await family.ended(AbortSignal.abort());
    return { code, signal, leftovers: [] };
  }
}
