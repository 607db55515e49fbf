// All that the routes work with.
import type { LocalEngine } from "../engine.ts";
import type { Bells } from "../hosting/bells.ts";
import type { Control } from "../hosting/control.ts";
import type { Store } from "../journal/store.ts";
import type { Layer } from "../settings/check.ts";

export interface Services {
  /** For what needs no owner: creating, forking, reading, budgets and memories. */
  engine: LocalEngine;
  store: Store;
  control: Control;
  bells: Bells;
  /** The server's --model and --set, which a request's own choices are laid over. */
  defaults: { model: string | undefined; settings: Layer };
  /** Aborts when the server stops, which ends its streams. */
  stopping: AbortSignal;
  warn(message: string): void;
}
