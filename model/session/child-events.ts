// What a parent's journal says of its children.
import * as z from "zod";
import { ChildStatus, SpawnRefusal } from "../child.ts";
import { Millis } from "../count.ts";
import { MergeStep } from "../merge.ts";
import { Spend } from "../spend-limit.ts";
import { Usage } from "../usage.ts";
import { Birth, ofAssignment, ofHandBack, ofUnfinished } from "./child-facts.ts";
import { event } from "./event-parts.ts";
import { Id, Sha256, TextRef } from "./facts.ts";

export const CHILD_EVENTS = [
  event("child.spawned", { ...ofAssignment, prompt: TextRef, ...Birth.shape }),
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
    status: ChildStatus,
    usage: Usage,
    spend: Spend.optional(),
    journal_head: Sha256.nullable(),
  }),
] as const;
