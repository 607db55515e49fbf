// A user's promise about real runs, which `lawful replay --laws` asks of each journaled event.

import type { DataOf, Event } from "../model/session/schema/events.ts";
import type { TextRef } from "../model/session/schema/facts.ts";
import type { Rule } from "../model/session/schema/rules.ts";
import type { Change } from "../model/workspace/changes.ts";
import type { UndoStep } from "../model/workspace/undo.ts";
import type { TestFinding } from "../model/workspace/verify.ts";

type Json = Record<string, unknown>;

type WithTexts<Value> = Value extends TextRef
  ? string
  : Value extends object
    ? { [Key in keyof Value]: WithTexts<Value[Key]> }
    : Value;

interface Call {
  id: string;
  name: string;
  arguments: Json;
  /** What the model wrote, where that is not a JSON object. */
  raw_arguments?: string;
}

interface Message {
  id: string;
  role: "user" | "agent";
  content: ({ type: "text" | "thinking"; text: string } | ({ type: "tool_call" } & Call))[];
  created_at: string;
}

interface Question {
  id: string;
  law: string;
  says: string;
  writes?: string | undefined;
  tool_call: Call;
}

interface Finding {
  kind: TestFinding;
  count: number;
  names: string[];
}

/** Where a user's view differs from the journal's. The compiler holds this to the events that replay passes. */
interface Reshaped {
  "session.created": { tools: Json[]; settings: Json };
  "session.configured": { tools: Json[]; settings: Json };
  "input.message": { message: Message };
  "output.message.completed": { message: Message };
  "tool.started": { tool_call: Call };
  "approval.requested": { tool_call: Call };
  "child.asking": { approvals: Question[] };
  "turn.suspended": { approvals: Question[] };
  "tool.call_requested": { tool_calls: Call[] };
  "tool.completed": { details?: unknown; arguments?: Record<string, unknown> };
  "job.detached": { details?: unknown };
  "job.ended": { details?: unknown };
  "turn.failed": { error: string };
  "child.spawned": { config?: Json };
  "child.merged": { taken: string[]; conflicts: string[]; dropped?: string[] };
  "child.kept_aside": { paths: string[] };
  "undo.refused": { paths: { path: string; step: UndoStep }[] };
  "undo.started": { paths: { path: string; step: UndoStep }[] };
  "undo.completed": { failures: { path: string; error: string }[] };
  "verify.started": Record<never, never>;
  "tree.read": { changed_files: { path: string; change: Change }[] };
  "verify.completed": { findings: Finding[] };
  "input.findings": { findings: Finding[] };
}

/** What only the engine reads. */
type Withheld = "paths" | "changes" | "steps" | "roster";

type PublicData<Type extends Event["type"]> = Type extends keyof Reshaped
  ? Omit<WithTexts<DataOf<Type>>, keyof Reshaped[Type] | Withheld> & Reshaped[Type]
  : WithTexts<DataOf<Type>>;

/** A journaled event, as `--json` prints it. Testing its `type` narrows its `data`. */
export type TraceEvent = {
  [Type in Event["type"]]: {
    id: string;
    type: Type;
    ts: string;
    session_id: string;
    sequence: number;
    rule: Rule;
    data: PublicData<Type>;
  };
}[Event["type"]];

export interface TraceLaw {
  kind: "lawful.trace-law";
  /** The promise, in plain words. */
  says: string;
  /** `earlier` has every event before this one, oldest first. Leave it out unless you need it: it takes memory. */
  holds(event: TraceEvent, earlier: readonly TraceEvent[]): boolean;
}

/** A promise about every event of a journal. */
export function traceLaw(parts: Omit<TraceLaw, "kind">): TraceLaw {
  // A user's file is run without a type checker.
  if (typeof parts?.says !== "string" || typeof parts.holds !== "function") {
    throw new Error('traceLaw takes {says: "the promise in words", holds: (event) => true or false}');
  }
  return Object.freeze({ says: parts.says, holds: parts.holds, kind: "lawful.trace-law" });
}
