// What the console's routes give its page, as JSON. Both sides import this, so it needs neither Node nor a browser.
import type { ReportData } from "../../audit/page/data.ts";

export const RUN_STATUSES = [
  "running",
  "waiting",
  "answered",
  "failed",
  "limit",
  "interrupted",
  "cancelled",
  "idle",
] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

export interface Overview {
  /** The home's path, or that the journals are in a database. */
  place: string;
  /** If so, approving takes a key of its own. */
  isServer: boolean;
  waiting: number;
}

export interface RunRow {
  id: string;
  name: string | null;
  status: RunStatus;
  task: string | null;
  model: string;
  cwd: string;
  cost_usd: number | null;
  updated_at: string;
}

export interface RunList {
  runs: RunRow[];
  offset: number;
  limit: number;
  /** Of those that pass every filter. */
  total: number;
  /** Of those that pass every filter but the status. */
  counts: Partial<Record<RunStatus, number>>;
  /** Of all runs. */
  models: string[];
}

export interface TextMatches {
  /** `address` is within the run `root`. */
  matches: { root: string; title: string; address: string; kind: string; text: string }[];
  more: boolean;
  damaged: number;
}

export interface RunState {
  /** It changes whenever `report` would. */
  version: string;
  /** Left out if the page has this version. */
  report?: ReportData;
  status: RunStatus;
  parentId: string | null;
  /** How many of its calls wait for approval. */
  waiting: number;
  /** Messages that it has not recorded yet. */
  unread: string[];
}

/** What came of a resume or a message. If the console could not run it, `command` can. */
export type Continued =
  { state: "running" | "queued" } | { state: "blocked"; problem: string; command: string };

export interface WaitingCall {
  id: string;
  law: string;
  says: string;
  tool_call: { name: string; arguments: Record<string, unknown> };
  writes?: string;
  session_id: string;
  root_session_id: string;
  cwd: string;
  requested_at: string;
  expires_at: string;
}

/** Of one model on one day, in UTC. */
export interface DailySpend {
  day: string;
  model: string;
  usd: number;
  tokens: number;
  requests: number;
  /** The requests whose cost is unknown. */
  unpriced: number;
}

export interface BudgetLine {
  id: string;
  subject_type: string;
  subject_id: string;
  /** A session's name or task, or else the subject's id. */
  title: string;
  currency: string;
  limit: number | null;
  soft_limit: number | null;
  spent: number;
  topped_up: number;
  status: "active" | "paused" | "exhausted" | "disabled";
}

export interface SpendingReport {
  /** Oldest first. */
  days: string[];
  spent: DailySpend[];
  /** Journals that are yet to be read, and those that cannot be read to their end. */
  unread: number;
  damaged: number;
  /** The most used, of `budgetCount`. */
  budgets: BudgetLine[];
  budgetCount: number;
}
