// Runs a session's commands where its transport says.

import type { BlockWatch, Command, CommandEnd } from "./command.ts";
import { HostShell } from "./host-shell.ts";
import { openOutputPipe } from "./output-pipe.ts";
import type { SandboxProcesses, ShellPlace } from "./transport.ts";
import { guard, unguard } from "./watchdog.ts";
import { SharedShell } from "./wrapped/shared-shell.ts";
import { WrappedShell } from "./wrapped/shell.ts";

type Runner = Pick<Shell, "run" | "endLeftovers">;

const NOTHING_BLOCKED: BlockWatch = { see() {}, end: () => [] };

function onHost(place: ShellPlace): Runner {
  const shell = new HostShell(place, { guard, unguard });
  return {
    run: async (command) => shell.run(command, await openOutputPipe(place.folder, command.onOutput)),
    endLeftovers: (force) => shell.endLeftovers(force),
  };
}

export class Shell {
  /** Under a wrapper, a command may not see the host's folders. */
  readonly isWrapped: boolean;
  readonly #runner: Runner;
  readonly #sandbox: SandboxProcesses | undefined;

  constructor(place: ShellPlace) {
    const { sandbox, isWrapped, isShared } = place.transport;
    const Wrapped = isShared ? SharedShell : WrappedShell;
    this.isWrapped = isWrapped;
    this.#sandbox = sandbox;
    this.#runner = sandbox ?? (isWrapped ? new Wrapped(place) : onHost(place));
  }

  /** In the default sandbox, the one folder of the session's that a command can write a report to. */
  get reportFolder(): string | undefined {
    return this.#sandbox?.reports;
  }

  watchBlocks(): BlockWatch {
    return this.#sandbox?.watchBlocks() ?? NOTHING_BLOCKED;
  }

  run(command: Command): Promise<CommandEnd> {
    return this.#runner.run(command);
  }

  /** Sends TERM to what commands left behind, and KILL to what outlasts `force`. */
  endLeftovers(force: AbortSignal): Promise<void> {
    return this.#runner.endLeftovers(force);
  }
}
