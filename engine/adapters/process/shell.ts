// Runs a session's commands where its transport says.

import type { Command, CommandEnd, DenialWatcher } from "./command.ts";
import { HostShell } from "./host-shell.ts";
import { openOutputPipe } from "./output-pipe.ts";
import type { SandboxProcesses, ShellOptions } from "./transport.ts";
import { guard, unguard } from "./watchdog.ts";
import { SharedShell } from "./wrapped/shared-shell.ts";
import { WrappedShell } from "./wrapped/shell.ts";

type Runner = Pick<Shell, "run" | "endLeftovers">;

const NO_DENIALS: DenialWatcher = { see() {}, end: () => [] };

function onHost(options: ShellOptions): Runner {
  const shell = new HostShell(options, { guard, unguard });
  return {
    run: async (command) => shell.run(command, await openOutputPipe(options.folder, command.onOutput)),
    endLeftovers: (force) => shell.endLeftovers(force),
  };
}

export class Shell {
  /** Under a wrapper, a command may not see the host's folders. */
  readonly isWrapped: boolean;
  readonly #runner: Runner;
  readonly #sandbox: SandboxProcesses | undefined;
  readonly #shims: ShellOptions["shims"];
  #hasLeftovers = false;

  constructor(options: ShellOptions) {
    const { sandbox, isWrapped, isShared } = options.transport;
    const Wrapped = isShared ? SharedShell : WrappedShell;
    this.isWrapped = isWrapped;
    this.#sandbox = sandbox;
    this.#shims = options.shims;
    this.#runner = sandbox ?? (isWrapped ? new Wrapped(options) : onHost(options));
  }

  /** In the default sandbox, the one folder of the session's that a command can write a report to. */
  get reportFolder(): string | undefined {
    return this.#sandbox?.reports;
  }

  watchDenials(): DenialWatcher {
    return this.#sandbox?.watchDenials() ?? NO_DENIALS;
  }

  /** `call` is the one that it is the work of, or null for the user's tests. */
  async run(command: Command, call: string | null = null): Promise<CommandEnd> {
    const prelude = this.#shims && (await this.#shims.prelude(call));
    const end = await this.#runner.run({ ...command, prelude });
    this.#hasLeftovers ||= end.leftovers.length > 0;
    return end;
  }

  /** Whether a process that a command left behind may be alive. */
  get mayHaveLeftovers(): boolean {
    this.#hasLeftovers &&= this.#sandbox?.hasProcesses ?? true;
    return this.#hasLeftovers;
  }

  /** Sends TERM to what commands left behind, and KILL to what outlasts `force`. */
  endLeftovers(force: AbortSignal): Promise<void> {
    this.#hasLeftovers = false;
    return this.#runner.endLeftovers(force);
  }
}
