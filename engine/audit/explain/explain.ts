// Explains a recorded event: its input, the state that mattered, the rule, the outcome and the laws.

import { RULES_VERSION } from "../../../model/session/decide.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import { badInput } from "../../base/errors.ts";
import type { JournalSource } from "../../core/source.ts";
import { APPROVAL_EXPLAINERS } from "./approvals.ts";
import { BUDGET_EXPLAINERS } from "./budgets.ts";
import { CALL_EXPLAINERS } from "./calls.ts";
import { CHECKPOINT_EXPLAINERS } from "./checkpoints.ts";
import { COMPACTION_EXPLAINERS } from "./compaction.ts";
import { DEADLINE_EXPLAINERS } from "./deadlines.ts";
import { EARLY_END_EXPLAINERS } from "./early-ends.ts";
import { type EventContext, type EventContextOf, eventContextsOf } from "./event-context.ts";
import type { Explainers, ExplanationParts, ExplanationTone } from "./explainer.ts";
import { GUARD_EXPLAINERS } from "./guards.ts";
import { describeInput } from "./inputs.ts";
import { JOB_EXPLAINERS } from "./jobs.ts";
import { MEMORY_EXPLAINERS } from "./memories.ts";
import { MERGE_EXPLAINERS } from "./merge.ts";
import { POLICY_EXPLAINERS } from "./policies.ts";
import { POLICY_EFFECT_EXPLAINERS } from "./policy-effects.ts";
import { PROTECTION_EXPLAINERS } from "./protection.ts";
import { REQUEST_EXPLAINERS } from "./requests.ts";
import { describeRule, type RuleNote } from "./rules.ts";
import { SESSION_EXPLAINERS } from "./sessions.ts";
import { SNAPSHOT_EXPLAINERS } from "./snapshots.ts";
import { SUBAGENT_EXPLAINERS } from "./subagents.ts";
import { SUMMARY_EXPLAINERS } from "./summaries.ts";
import { TURN_EXPLAINERS } from "./turns.ts";
import { UNDO_EXPLAINERS } from "./undo.ts";
import { VERIFY_EXPLAINERS } from "./verification.ts";

export interface Explanation {
  type: "explanation";
  sequence: number;
  event: Event["type"];
  ts: string;
  title: string;
  tone: ExplanationTone;
  input: string;
  state: { name: string; value: string }[];
  rule: RuleNote;
  outcome: string;
  laws: { name: string; says: string }[];
}

/** A new type of event does not compile until it has an explainer. */
const EXPLAINERS: Explainers<Event["type"]> = {
  ...SESSION_EXPLAINERS,
  ...TURN_EXPLAINERS,
  ...EARLY_END_EXPLAINERS,
  ...REQUEST_EXPLAINERS,
  ...CALL_EXPLAINERS,
  ...JOB_EXPLAINERS,
  ...DEADLINE_EXPLAINERS,
  ...COMPACTION_EXPLAINERS,
  ...SUMMARY_EXPLAINERS,
  ...BUDGET_EXPLAINERS,
  ...MEMORY_EXPLAINERS,
  ...PROTECTION_EXPLAINERS,
  ...UNDO_EXPLAINERS,
  ...POLICY_EXPLAINERS,
  ...POLICY_EFFECT_EXPLAINERS,
  ...GUARD_EXPLAINERS,
  ...SNAPSHOT_EXPLAINERS,
  ...CHECKPOINT_EXPLAINERS,
  ...VERIFY_EXPLAINERS,
  ...SUBAGENT_EXPLAINERS,
  ...MERGE_EXPLAINERS,
  ...APPROVAL_EXPLAINERS,
};

function partsOf<Type extends Event["type"]>(type: Type, context: EventContextOf<Type>): ExplanationParts {
  return EXPLAINERS[type](context);
}

function caveatOf({ record }: EventContext): string {
  if (record.rules === RULES_VERSION) return "";
  return ` (Version ${record.rules} of the rules decided this. The reasons and laws given are those of version ${RULES_VERSION}.)`;
}

export function explain(context: EventContext): Explanation {
  const { sequence, event, record } = context;
  const { title, tone, state, outcome, laws } = partsOf(event.type, context);
  return {
    type: "explanation",
    sequence,
    event: event.type,
    ts: record.ts,
    title,
    tone,
    input: describeInput(context),
    state: state.filter((fact) => fact !== false).map(([name, value]) => ({ name, value })),
    rule: describeRule(event.rule),
    outcome: outcome + caveatOf(context),
    laws: Object.entries(laws).map(([name, { says }]) => ({ name, says })),
  };
}

/** Reads no further than the event, so what follows it may be damaged. */
export async function findEvent(source: JournalSource, sequence: string): Promise<EventContext> {
  if (!/^[1-9]\d*$/.test(sequence)) {
    throw badInput(
      `${JSON.stringify(sequence)} is not an event's sequence; give a number from 1, as "lawful show" lists them`,
    );
  }
  let last = 0;
  for await (const context of eventContextsOf(source.links())) {
    if (context.sequence === Number(sequence)) return context;
    last = context.sequence;
  }
  throw badInput(`${source.sessionId} has no event ${sequence}; give a sequence from 1 to ${last}`);
}
