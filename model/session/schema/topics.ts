// Every topic, merged. rules.ts, config.ts, state.ts, inputs.ts and events.ts build their schemas from these.
import { APPROVALS_TOPIC } from "./approvals.ts";
import { BUDGETS_TOPIC } from "./budgets.ts";
import { CALLS_TOPIC } from "./calls.ts";
import { CHANGES_TOPIC } from "./changes.ts";
import { CHECKPOINTS_TOPIC } from "./checkpoints.ts";
import { COMPACTION_TOPIC } from "./compaction.ts";
import { JOBS_TOPIC } from "./jobs.ts";
import { MEMORIES_TOPIC } from "./memories.ts";
import { POLICIES_TOPIC } from "./policies.ts";
import { PROGRAMS_TOPIC } from "./programs.ts";
import { PROGRESS_TOPIC } from "./progress.ts";
import { PROTECTION_TOPIC } from "./protection.ts";
import { REQUESTS_TOPIC } from "./requests.ts";
import { SUBAGENTS_TOPIC } from "./subagents.ts";
import { TASKS_TOPIC } from "./tasks.ts";
import type { Topic } from "./topic.ts";
import { TURNS_TOPIC } from "./turns.ts";
import { UNDO_TOPIC } from "./undo.ts";
import { VERIFY_TOPIC } from "./verify.ts";
import { WRITTEN_TOPIC } from "./written.ts";

const TOPICS = [
  TURNS_TOPIC,
  REQUESTS_TOPIC,
  COMPACTION_TOPIC,
  BUDGETS_TOPIC,
  PROGRESS_TOPIC,
  CALLS_TOPIC,
  JOBS_TOPIC,
  TASKS_TOPIC,
  MEMORIES_TOPIC,
  CHANGES_TOPIC,
  CHECKPOINTS_TOPIC,
  UNDO_TOPIC,
  VERIFY_TOPIC,
  SUBAGENTS_TOPIC,
  PROTECTION_TOPIC,
  POLICIES_TOPIC,
  APPROVALS_TOPIC,
  PROGRAMS_TOPIC,
  WRITTEN_TOPIC,
] as const;

type Merged<Topics, Part extends keyof Topic> = Topics extends readonly [infer First, ...infer Rest]
  ? (First extends Record<Part, infer Fields> ? Fields : unknown) & Merged<Rest, Part>
  : unknown;

type OfAllTopics<Part extends keyof Topic> = Merged<typeof TOPICS, Part>;

export function ofAllTopics<Part extends keyof Topic>(part: Part): OfAllTopics<Part> {
  return Object.assign({}, ...TOPICS.map((topic: Topic) => topic[part]));
}
