// Events as users get them: from --json, from `watch` and from `show`.

import type { Usage } from "../../model/common/usage.ts";
import type { Spend } from "../../model/limits/spend-limit.ts";
import type { Question } from "../../model/session/schema/approvals.ts";
import type { Meter } from "../../model/session/schema/reasons.ts";
import type { Rule } from "../../model/session/schema/rules.ts";
import { inUnits, meterInUnits } from "../base/amounts.ts";
import { eventId } from "../base/ids.ts";
import { isTextTooDeep } from "../base/nesting.ts";
import type { CommittedEvent, CommittedEventOf } from "../core/record.ts";
import type { WithTexts } from "../core/texts.ts";
import { parseArguments } from "../core/tool.ts";
import { type ChangedFile, changesIn } from "./changed-files.ts";
import { type PlannedPath, plannedIn, type UndoFailure } from "./changes/undo-text.ts";
import { explainEnd } from "./end-reasons.ts";
import { mergedIn, unfinishedIn } from "./subagent-index.ts";
import type { HandBackInfo } from "./subagent-info.ts";
import type { TestFindingGroup } from "./transcript/test-run-text.ts";

type Json = Record<string, unknown>;
type DataOf<Type extends CommittedEvent["type"]> = CommittedEventOf<Type>["data"];
type With<Data, Changes> = Omit<Data, keyof Changes> & Changes;

interface Call {
  id: string;
  name: string;
  arguments: Json;
  /** What the model wrote, where that is not a JSON object. */
  raw_arguments?: string;
}

/** A call that waits for a person's answer. `law` names the policy that asks, and `says` is its sentence. */
export type QuestionJson = With<WithTexts<Question>, { tool_call: Call }>;
type WithQuestions<Data> = With<Data, { approvals: QuestionJson[] }>;

type Part = { type: "text" | "thinking"; text: string } | ({ type: "tool_call" } & Call);

interface Message {
  id: string;
  role: "user" | "agent";
  content: Part[];
  created_at: string;
}

type Details = { details?: unknown };
type SetupJson = { tools: Json[]; settings: Json };

/** The types whose data differs from the journal's: JSON texts are parsed, and what only the engine reads is left out. */
interface Reshaped {
  "session.created": With<DataOf<"session.created">, SetupJson>;
  "session.configured": With<DataOf<"session.configured">, SetupJson>;
  "input.message": With<DataOf<"input.message">, { message: Message }>;
  "output.message.completed": With<DataOf<"output.message.completed">, { message: Message }>;
  "tool.started": With<DataOf<"tool.started">, { tool_call: Call }>;
  "tool.call_requested": { tool_calls: Call[] };
  "tool.completed": With<DataOf<"tool.completed">, Details & { arguments?: Json }>;
  "approval.requested": With<DataOf<"approval.requested">, { tool_call: Call }>;
  "child.asking": WithQuestions<DataOf<"child.asking">>;
  "turn.suspended": WithQuestions<DataOf<"turn.suspended">>;
  "job.detached": With<DataOf<"job.detached">, Details>;
  "job.ended": With<DataOf<"job.ended">, Details>;
  "turn.failed": DataOf<"turn.failed"> & { error: string };
  "tree.read": Omit<DataOf<"tree.read">, "paths" | "changes"> & { changed_files: ChangedFile[] };
  "child.spawned": With<DataOf<"child.spawned">, { config?: Json }>;
  "child.merged": Pick<DataOf<"child.merged">, "child_id" | "job_id"> & HandBackInfo;
  "child.kept_aside": With<DataOf<"child.kept_aside">, { paths: string[] }>;
  "undo.refused": With<Omit<DataOf<"undo.refused">, "steps">, { paths: PlannedPath[] }>;
  "undo.started": With<Omit<DataOf<"undo.started">, "steps">, { paths: PlannedPath[] }>;
  "undo.completed": { failures: UndoFailure[] };
  "verify.started": Omit<DataOf<"verify.started">, "roster">;
  "verify.completed": With<DataOf<"verify.completed">, { findings: TestFindingGroup[] }>;
  "input.findings": With<DataOf<"input.findings">, { findings: TestFindingGroup[] }>;
}

type JournaledData = {
  [Type in CommittedEvent["type"]]: Type extends keyof Reshaped ? Reshaped[Type] : DataOf<Type>;
};

export interface LiveData {
  "session.snapshot": { sequence: number; calls: LiveProgress[] };
  "output.message.delta": { turn_id: string; delta: string };
  "reason.thinking.delta": { turn_id: string; delta: string };
  "tool.progress": LiveProgress;
  /** A request waits for its turn on a key that was rate limited. It may start sooner. */
  "provider.waiting": { model: string; wait_ms: number };
  /** An event from a subagent's journal. One from a nested subagent is wrapped once for each level. */
  "child.event": { child_id: string; event: SessionEvent };
}

type Envelope<Table, Extra> = {
  [Type in keyof Table]: {
    id: string;
    type: Type;
    ts: string;
    session_id: string;
    data: Table[Type];
  } & Extra;
}[keyof Table];

export type JournaledEvent = Envelope<JournaledData, { sequence: number; rule: Rule }>;
export type SessionEvent = JournaledEvent | Envelope<LiveData, { sequence?: undefined }>;

function callOf({ id, name, arguments: text }: DataOf<"tool.started">["tool_call"]): Call {
  const input = isTextTooDeep(text) ? null : parseArguments(text);
  return input === null ? { id, name, arguments: {}, raw_arguments: text } : { id, name, arguments: input };
}

export function questionJson(question: WithTexts<Question>): QuestionJson {
  return { ...question, tool_call: callOf(question.tool_call) };
}

function messageOf({ data, ts }: CommittedEventOf<"input.message" | "output.message.completed">): Message {
  const content = data.message.content.map(
    (part): Part =>
      part.type === "tool_call" ? { type: part.type, ...callOf(part) } : { type: part.type, text: part.text },
  );
  return { ...data.message, content, created_at: ts };
}

function budgetInUnits(budget: DataOf<"budget.warning">): DataOf<"budget.warning"> {
  const { currency, balance, limit, soft_limit } = budget;
  return {
    ...budget,
    balance: inUnits(currency, balance),
    limit: inUnits(currency, limit),
    soft_limit: soft_limit === null ? null : inUnits(currency, soft_limit),
  };
}

function withMeterInUnits<Data extends { meter?: Meter | undefined }>(data: Data): Data {
  return data.meter === undefined ? data : { ...data, meter: meterInUnits(data.meter) };
}

function spendInUnits(spend: Spend): Spend {
  return { ...spend, usd: inUnits("usd", spend.usd) };
}

function withSpendInUnits<Data extends { spend?: Spend | undefined; unreported_spend?: Spend | undefined }>(
  data: Data,
): Data {
  const { spend, unreported_spend: unreported } = data;
  if (spend === undefined) return data;
  return {
    ...data,
    spend: spendInUnits(spend),
    ...(unreported && { unreported_spend: spendInUnits(unreported) }),
  };
}

function dataOf(committed: CommittedEvent): JournaledEvent["data"] {
  const { type, data } = committed;
  switch (type) {
    case "session.created":
    case "session.configured":
      return { ...data, tools: JSON.parse(data.tools), settings: JSON.parse(data.settings) };
    case "input.message":
    case "output.message.completed":
      return { ...data, message: messageOf(committed) };
    case "child.asking":
      return { ...data, approvals: data.approvals.map(questionJson) };
    case "turn.suspended":
      return { ...withSpendInUnits(data), approvals: data.approvals.map(questionJson) };
    case "approval.requested":
    case "tool.started":
      return { ...data, tool_call: callOf(data.tool_call) };
    case "tool.call_requested":
      return { tool_calls: data.tool_calls.map(callOf) };
    case "tool.completed":
      return {
        ...data,
        // Older records call a detached call a success.
        ...(data.status === "detached" && { success: null }),
        ...(data.arguments !== undefined && { arguments: JSON.parse(data.arguments) }),
        ...(data.details !== undefined && { details: JSON.parse(data.details) }),
      };
    case "job.detached":
    case "job.ended":
      return data.details === undefined ? data : { ...data, details: JSON.parse(data.details) };
    case "turn.failed":
      return { ...withSpendInUnits(withMeterInUnits(data)), error: explainEnd(committed) };
    case "turn.limited":
      return withSpendInUnits(withMeterInUnits(data));
    case "turn.completed":
    case "turn.cancelled":
    case "child.reported":
      return withSpendInUnits(data);
    case "input.advice":
      return withMeterInUnits(data);
    case "budget.debited":
      return {
        entries: data.entries.map((entry) => ({
          ...budgetInUnits(entry),
          amount: inUnits(entry.currency, entry.amount),
        })),
      };
    case "budget.warning":
    case "budget.paused":
    case "budget.exhausted":
    case "budget.resumed":
      return budgetInUnits(data);
    case "tree.read": {
      const { paths: _paths, changes: _changes, ...snapshot } = data;
      return { ...snapshot, changed_files: changesIn(data) };
    }
    case "child.spawned":
      return { ...data, config: data.config === undefined ? undefined : JSON.parse(data.config) };
    case "child.merged":
      return { child_id: data.child_id, job_id: data.job_id, ...mergedIn(data) };
    case "child.kept_aside":
      return { ...data, ...unfinishedIn(data) };
    case "undo.refused":
    case "undo.started": {
      const { steps: _steps, ...undo } = data;
      return { ...undo, paths: plannedIn(data) };
    }
    case "undo.completed":
      return { failures: JSON.parse(data.failures) };
    case "verify.started": {
      const { roster: _roster, ...start } = data;
      return start;
    }
    case "verify.completed":
    case "input.findings":
      return {
        ...data,
        findings: data.findings.map((group) => ({ ...group, names: JSON.parse(group.names) })),
      };
    default:
      return data;
  }
}

export function journaledEvent(sessionId: string, committed: CommittedEvent): JournaledEvent {
  const { type, ts, sequence, rule } = committed;
  const id = eventId(sessionId, sequence);
  return { id, type, ts, session_id: sessionId, sequence, rule, data: dataOf(committed) } as JournaledEvent;
}

export interface WorkIdentity {
  tool_name: string;
  /** Absent for a user's own command. */
  tool_call_id?: string;
  /** Present once it is a job. */
  job_id?: string;
}

/** In a snapshot, all that is kept so far. In an update, what is new, and the latest details and usage. */
export interface LiveProgress extends WorkIdentity {
  produced_bytes: number;
  /** The bytes that were produced before `output` and are not shown. */
  skipped_bytes: number;
  output: string;
  diagnostics: string[];
  details?: unknown;
  usage?: Usage;
}
