// The dependencies of the routes.

import type { Layer } from "../../base/settings/check.ts";
import type { Store } from "../../core/store.ts";
import type { LocalEngine } from "../../session/engine.ts";
import type { SessionControl } from "../hosting/control.ts";
import type { EventBus } from "../hosting/event-bus.ts";

export interface ServerDeps {
  /** For what needs no owner: creating, forking, reading, budgets and memories. */
  engine: LocalEngine;
  store: Store;
  control: SessionControl;
  bus: EventBus;
  /** The server's --model and --set, which a request's own choices are laid over. */
  defaults: { model: string | undefined; settings: Layer; systemPrompt?: string | undefined };
  /** Aborts when the server stops, which ends its streams. */
  stopping: AbortSignal;
  warn(message: string): void;
}
