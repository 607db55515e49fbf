// What a parent's journal says of its children.
import * as z from "zod";
import { Millis } from "../../common/count.ts";
import { Usage } from "../../common/usage.ts";
import { Spend } from "../../limits/spend-limit.ts";
import { SpawnRefusal, SubagentStatus } from "../../subagents/child.ts";
import { MergeStep } from "../../subagents/merge.ts";
import { ofAssignment, ofHandBack, ofUnfinished, SpawnSpec } from "./child-facts.ts";
import { event } from "./event-parts.ts";
import { Id, Sha256, TextRef } from "./facts.ts";

export const CHILD_EVENTS = [
  event("child.spawned", { ...ofAssignment, prompt: TextRef, ...SpawnSpec.shape }),
  event("child.reassigned", { ...ofAssignment, prompt: TextRef }),
  event("child.refused", { child_id: Id, cause: SpawnRefusal }),
  event("child.interrupted", ofAssignment),
  event("child.resumed", ofAssignment),
  event("child.progressed", { ...ofAssignment, quiet_ms: Millis }),
  event("child.stalled", { ...ofAssignment, quiet_ms: Millis }),
  event("child.merged", { ...ofAssignment, ...ofHandBack, steps: z.array(MergeStep) }),
  event("child.kept_aside", { ...ofAssignment, ...ofUnfinished }),
  event("child.reported", {
    ...ofAssignment,
    status: SubagentStatus,
    usage: Usage,
    spend: Spend.optional(),
    journal_head: Sha256.nullable(),
  }),
] as const;
