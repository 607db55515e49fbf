// The interface between the loop and a feature. session/features.ts lists them all.

import type { Report } from "../../model/session/schema/facts.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { Observation } from "./observation.ts";
import type { CommittedEvent } from "./record.ts";
import type { PutText } from "./texts.ts";
import type { Tool } from "./tool.ts";

export interface Feature {
  /** Already bound to the feature's services: see `withServices`. */
  tools?: readonly Tool[];
  /** Starts or stops an effect for an event that is durable. `state` is the state after the event's whole record. */
  onEvent?(event: CommittedEvent, state: SessionState): void;
  /** What a running call or job has produced so far, if it is this feature's. */
  report?(workId: string, put: PutText): Report | undefined;
  /** Shuts down cleanly, once all work has ended. It must stop waiting when `force` aborts. */
  close?(force: AbortSignal): Promise<void>;
  /** Ends everything at once, as a crash would. Nothing more can be recorded. */
  abandon?(): Promise<void> | void;
}

/** How a feature hands its results back to the loop. */
export interface LoopInputs {
  observe(observation: Observation): void;
  /** Halts the session, for an unexpected error that no input can describe. */
  fail(error: unknown): void;
}

/** Adds `services` to the context of every call of these tools. */
export function withServices<Services extends object>(
  tools: readonly Tool<Services>[],
  services: Services,
): Tool[] {
  return tools.map((tool) => ({
    ...tool,
    run: (input, context) => tool.run(input, { ...services, ...context }),
  }));
}
