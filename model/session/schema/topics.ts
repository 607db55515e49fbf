// Every topic, merged. rules.ts, config.ts, state.ts, inputs.ts and events.ts build their schemas from these.
import { BUDGETS } from "./budgets.ts";
import { CALLS } from "./calls.ts";
import { CHANGES } from "./changes.ts";
import { COMPACTION } from "./compaction.ts";
import { JOBS } from "./jobs.ts";
import { MEMORIES } from "./memories.ts";
import { PROGRESS } from "./progress.ts";
import { PROTECTION } from "./protection.ts";
import { REQUESTS } from "./requests.ts";
import { SUBAGENTS } from "./subagents.ts";
import { TASKS } from "./tasks.ts";
import type { Topic } from "./topic.ts";
import { TURNS } from "./turns.ts";
import { VERIFY } from "./verify.ts";

const TOPICS = [
  TURNS,
  REQUESTS,
  COMPACTION,
  BUDGETS,
  PROGRESS,
  CALLS,
  JOBS,
  TASKS,
  MEMORIES,
  CHANGES,
  VERIFY,
  SUBAGENTS,
  PROTECTION,
] as const;

type Merged<Topics, Part extends keyof Topic> = Topics extends readonly [infer First, ...infer Rest]
  ? (First extends Record<Part, infer Fields> ? Fields : unknown) & Merged<Rest, Part>
  : unknown;

type OfAllTopics<Part extends keyof Topic> = Merged<typeof TOPICS, Part>;

export function ofAllTopics<Part extends keyof Topic>(part: Part): OfAllTopics<Part> {
  return Object.assign({}, ...TOPICS.map((topic: Topic) => topic[part]));
}
