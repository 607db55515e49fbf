// Explains a recorded event: its input, the state that mattered, the rule, the outcome and the laws.
import { RULES_VERSION } from "../../../model/session/decide.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import { badInput } from "../../base/errors.ts";
import type { JournalSource } from "../../core/source.ts";
import type { Account, Accounts, Tone } from "./account.ts";
import { BUDGET_ACCOUNTS } from "./budgets.ts";
import { CALL_ACCOUNTS } from "./calls.ts";
import { CHILD_ACCOUNTS } from "./children.ts";
import { COMPACTION_ACCOUNTS } from "./compaction.ts";
import { EARLY_END_ACCOUNTS } from "./early-ends.ts";
import { GUARD_ACCOUNTS } from "./guards.ts";
import { HAND_BACK_ACCOUNTS } from "./hand-back.ts";
import { describeInput } from "./inputs.ts";
import { JOB_ACCOUNTS } from "./jobs.ts";
import { MEMORY_ACCOUNTS } from "./memories.ts";
import { type Moment, type MomentOf, momentsOf } from "./moments.ts";
import { PROTECTION_ACCOUNTS } from "./protection.ts";
import { REQUEST_ACCOUNTS } from "./requests.ts";
import { describeRule, type RuleNote } from "./rules.ts";
import { SESSION_ACCOUNTS } from "./sessions.ts";
import { SUMMARY_ACCOUNTS } from "./summaries.ts";
import { TREE_ACCOUNTS } from "./trees.ts";
import { TURN_ACCOUNTS } from "./turns.ts";
import { VERIFY_ACCOUNTS } from "./verification.ts";

export interface Explanation {
  type: "explanation";
  sequence: number;
  event: Event["type"];
  ts: string;
  title: string;
  tone: Tone;
  input: string;
  state: { name: string; value: string }[];
  rule: RuleNote;
  outcome: string;
  laws: { name: string; says: string }[];
}

/** A new type of event does not compile until it has an account. */
const ACCOUNTS: Accounts<Event["type"]> = {
  ...SESSION_ACCOUNTS,
  ...TURN_ACCOUNTS,
  ...EARLY_END_ACCOUNTS,
  ...REQUEST_ACCOUNTS,
  ...CALL_ACCOUNTS,
  ...JOB_ACCOUNTS,
  ...COMPACTION_ACCOUNTS,
  ...SUMMARY_ACCOUNTS,
  ...BUDGET_ACCOUNTS,
  ...MEMORY_ACCOUNTS,
  ...PROTECTION_ACCOUNTS,
  ...GUARD_ACCOUNTS,
  ...TREE_ACCOUNTS,
  ...VERIFY_ACCOUNTS,
  ...CHILD_ACCOUNTS,
  ...HAND_BACK_ACCOUNTS,
};

function accountOf<Type extends Event["type"]>(type: Type, moment: MomentOf<Type>): Account {
  return ACCOUNTS[type](moment);
}

function caveatOf({ record }: Moment): string {
  if (record.rules === RULES_VERSION) return "";
  return ` (Version ${record.rules} of the rules decided this. The reasons and laws given are those of version ${RULES_VERSION}.)`;
}

export function explain(moment: Moment): Explanation {
  const { sequence, event, record } = moment;
  const { title, tone, state, outcome, laws } = accountOf(event.type, moment);
  return {
    type: "explanation",
    sequence,
    event: event.type,
    ts: record.ts,
    title,
    tone,
    input: describeInput(moment),
    state: state.filter((fact) => fact !== false).map(([name, value]) => ({ name, value })),
    rule: describeRule(event.rule),
    outcome: outcome + caveatOf(moment),
    laws: Object.entries(laws).map(([name, { says }]) => ({ name, says })),
  };
}

/** Reads no further than the event, so what follows it may be damaged. */
export async function findMoment(source: JournalSource, sequence: string): Promise<Moment> {
  if (!/^[1-9]\d*$/.test(sequence)) {
    throw badInput(
      `${JSON.stringify(sequence)} is not an event's sequence; give a number from 1, as "lawful show" lists them`,
    );
  }
  let last = 0;
  for await (const moment of momentsOf(source.links())) {
    if (moment.sequence === Number(sequence)) return moment;
    last = moment.sequence;
  }
  throw badInput(`${source.sessionId} has no event ${sequence}; give a sequence from 1 to ${last}`);
}
