// Holds a recorded journal to the laws that read records.

import { NEW_SESSION } from "../../model/session/evolve.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { RecordLaw, SessionRecord } from "../session-law.ts";
import * as approvals from "./approvals.ts";
import * as budgets from "./budgets.ts";
import * as calls from "./calls.ts";
import * as checkpoints from "./checkpoints.ts";
import { Broken, brokenInState, fold, followRecord } from "./follow.ts";
import * as jobs from "./jobs.ts";
import * as policies from "./policies.ts";
import * as policyEffects from "./policy-effects.ts";
import * as subagents from "./subagents.ts";
import * as tasks from "./tasks.ts";
import * as timers from "./timers.ts";
import * as turns from "./turns.ts";

export interface NamedRecordLaw {
  name: string;
  law: RecordLaw;
}

export const BUILT_IN_LAWS: readonly NamedRecordLaw[] = [
  turns,
  calls,
  jobs,
  budgets,
  tasks,
  checkpoints,
  timers,
  subagents,
  approvals,
  policies,
  policyEffects,
]
  .flatMap((file) => Object.entries(file))
  .flatMap(([name, law]) =>
    "reads" in law && law.reads === "records" && !law.modelOnly ? [{ name, law: law as RecordLaw }] : [],
  );

export interface Break {
  law: string;
  says: string;
  sequence: number;
}

export class Trace {
  state: SessionState = NEW_SESSION;
  #following: (NamedRecordLaw & { memory: unknown })[];

  constructor(userLaws: readonly NamedRecordLaw[] = []) {
    this.#following = [...BUILT_IN_LAWS, ...userLaws].map((it) => ({ ...it, memory: it.law.start }));
  }

  /** Takes the journal's next record, and gives the laws that it breaks. */
  see({ input, events }: Pick<SessionRecord, "input" | "events">): Break[] {
    const record = fold(this.state, input, events);
    this.state = record.after;

    const breaks: Break[] = [];
    for (const followed of this.#following) {
      const { name, law } = followed;
      followed.memory = followRecord(law, followed.memory, record);
      const broken =
        followed.memory instanceof Broken ? followed.memory : brokenInState(law, record.after, input.now);
      if (broken === null) continue;
      const sequence = record.before.sequence + Math.min(broken.index + 1, events.length);
      breaks.push({ law: name, says: law.says, sequence });
      // Its memory no longer means anything.
      this.#following = this.#following.filter((other) => other !== followed);
    }
    return breaks;
  }
}
