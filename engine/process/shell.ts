// Runs a session's commands where its transport says.
import type { Command, CommandEnd, ShellPlace } from "./command.ts";
import { HostShell } from "./host-shell.ts";
import { WrappedShell } from "./wrapped/shell.ts";

export class Shell {
  readonly #runner: HostShell | WrappedShell;

  constructor(place: ShellPlace) {
    this.#runner = place.transport.isWrapped ? new WrappedShell(place) : new HostShell(place);
  }

  run(command: Command): Promise<CommandEnd> {
    return this.#runner.run(command);
  }

  /** Sends TERM to what commands left behind, and KILL to what outlasts `force`. */
  endLeftovers(force: AbortSignal): Promise<void> {
    return this.#runner.endLeftovers(force);
  }
}
