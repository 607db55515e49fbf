// The values that the inputs and events of budgets, compaction and verification are made of.
import * as z from "zod";
import { Count, Millis } from "../../common/count.ts";
import { Budget } from "../../limits/budget.ts";
import { Spend, SpendLimit } from "../../limits/spend-limit.ts";
import { SuiteVerdict, TestFinding, TestState } from "../../workspace/verify.ts";
import { Id, Sha256, TextRef } from "./facts.ts";

export const SubjectType = z.enum(["session", "agent", "user", "organization"]);
export type SubjectType = z.infer<typeof SubjectType>;

export const SharedBudget = Budget.extend({ id: Id, subject: SubjectType });
export type SharedBudget = z.infer<typeof SharedBudget>;

/** The budgets over a session, as the store had them when an input's turn came. */
export const Funds = z.strictObject({
  budgets: z.array(SharedBudget),
  /** Those of the session's models that have no price. */
  unpriced: z.array(z.string()),
});
export type Funds = z.infer<typeof Funds>;

/** What the other sessions of a tree have spent, beyond what this one's state holds. A subagent also gets `root`. */
export const TreeSpend = z.strictObject({
  others: Spend,
  root: z.strictObject({ limit: SpendLimit, grantedAt: Spend }).optional(),
});
export type TreeSpend = z.infer<typeof TreeSpend>;

/** The tokens in 1,000 bytes of the context, as the provider has been counting them. */
export const Density = z.int().min(1).max(1000);

export const Stage = z.enum(["before", "after"]);
export type Stage = z.infer<typeof Stage>;

export const SnapshotSummary = z.strictObject({ digest: Sha256, files: Count, partial: z.boolean() });
export type SnapshotSummary = z.infer<typeof SnapshotSummary>;

/** `names` is a JSON list, of the first of them if they are many. */
const someTests = { count: Count, names: TextRef };
export const StoredTestGroup = z.strictObject({ before: TestState, after: TestState, ...someTests });

export const SuiteRun = z.strictObject({
  /** As it was run, which for "auto" is the runner that was found. */
  command: TextRef,
  /** Null if it did not end by itself. */
  exit_code: z.int().nullable(),
  timed_out: z.boolean(),
  /** How many tests its output named. */
  tests: Count,
  /** The end of what it printed, and the file that holds all of it. */
  output_end: TextRef,
  log: z.string().optional(),
});

export const SuiteReport = SuiteRun.extend({
  verdict: SuiteVerdict,
  findings: z.array(z.strictObject({ kind: TestFinding, ...someTests })),
  limit_ms: Millis,
});
export type SuiteReport = z.infer<typeof SuiteReport>;
