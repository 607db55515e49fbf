// The features of which every pair must meet in some world, each known by an event that shows it at work.
import type { Event } from "../../../model/session/schema/events.ts";
import type { World } from "./state.ts";

export const FEATURES: Record<string, (event: Event, world: World) => boolean> = {
  calls: ({ type }) => type === "tool.started",
  jobs: ({ type, data }) =>
    type === "tool.completed" &&
    data.status === "detached" &&
    data.job_tool === undefined &&
    data.job_id !== undefined,
  retries: ({ type }) => type === "provider.retrying",
  cancel: ({ type, data }) => type === "turn.stopping" && data.reason === "cancel",
  crash: ({ type }) => type === "turn.interrupted",
  rewind: ({ type }) => type === "session.rewound",
  fork: ({ type }) => type === "session.forked",
  compaction: ({ type }) => type === "context.compacted",
  budgets: ({ type }) => type === "budget.exhausted",
  verification: ({ type, data }) => type === "verify.completed" && data.stage === "after",
  subagents: ({ type }) => type === "child.reported",
  "policy layers": ({ type, data }, { config }) =>
    type === "tool.completed" && data.cause === "tool_denied" && (config.rules.policy?.length ?? 0) > 1,
};

export function featuresIn(world: World, events: readonly Event[]): string[] {
  return Object.entries(FEATURES).flatMap(([name, isShown]) =>
    events.some((event) => isShown(event, world)) ? [name] : [],
  );
}
