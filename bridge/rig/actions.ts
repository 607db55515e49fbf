// What can be done to a session from outside, and what the session does to the outside.

import type { AttemptOutcome, ReplyBlock } from "../../engine/core/provider.ts";
import type { SnapshotResult } from "../../engine/features/checkpoints/differences.ts";
import type { SuiteResult } from "../../engine/features/verify/suite.ts";
import { NO_USAGE } from "../../model/common/usage.ts";
import type { ProtectedPath } from "../../model/permissions/protection.ts";
import type { FrameFacts, LineFacts } from "../../model/python/frames.ts";
import type { RefusalFacts } from "../../model/session/schema/facts.ts";
import type { WorkspaceMode } from "../../model/session/schema/subagents.ts";
import type { PathFacts } from "../../model/subagents/merge.ts";
import type { OptionalPart } from "../../model/turn/omission.ts";
import type { Finish } from "../../model/turn/reply.ts";
import type { FailureKind } from "../../model/turn/retry.ts";
import type { PolicyEffect } from "./policy-effects.ts";

/** A piece of work has its job's id, even while it is still a call. */
export type Action =
  | { kind: "prompt" | "send"; text: string }
  | { kind: "resume" | "cancel" | "command" }
  | { kind: "stop"; work: string }
  /** A person answers the question about the call of this work. */
  | { kind: "approve" | "deny"; work: string }
  | { kind: "rewind"; to: number }
  | { kind: "undo" | "undone"; words: string[] }
  | PolicyEffect
  | { kind: "tamper"; facts: ProtectedPath }
  | { kind: "outcome"; outcome: AttemptOutcome }
  | { kind: "tree"; seen: SnapshotResult }
  | { kind: "tests"; seen: SuiteResult }
  /** A background process that ignores TERM appears, and ends. */
  | { kind: "leftover" | "processes_end" }
  /** A file appears in the directory. */
  | { kind: "create"; name: string }
  | { kind: "write"; work: string; text: string }
  | { kind: "frame"; work: string; facts: FrameFacts | LineFacts }
  /** The work's code asks to run a command, as a cell's does. */
  | { kind: "nest"; work: string; command: string }
  | { kind: "spawn"; workspace: WorkspaceMode }
  | { kind: "reassign"; child: string }
  | { kind: "dismiss"; child: string }
  /** What the subagent's merge will find. */
  | { kind: "changes"; work: string; facts: PathFacts[] }
  | { kind: "exit"; work: string; code: number }
  | { kind: "throw"; work: string; barrier?: RefusalFacts };

export type TaskSignal = `${"TERM" | "KILL"} ${"tests" | "processes"}`;

export type Effect =
  | { kind: "request"; body?: string }
  | { kind: "abort" | "tree" | "tests" | TaskSignal }
  | { kind: "run"; work: string; tool: string }
  | { kind: "TERM" | "KILL" | "stop_waiting"; work: string };

/** Stands for the tool in the effect that runs a subagent. */
export const CHILD = "child";

export const PERSON = "person";

export const THROWN = "It broke.";

export function reply(parts: ReplyBlock[], finish: Finish = "stop"): Action {
  return { kind: "outcome", outcome: { kind: "reply", parts, finish, usage: NO_USAGE } };
}

export function say(text: string, finish: Finish = "stop"): Action {
  return reply([{ type: "text", text }], finish);
}

export function call(name: string, input: object = {}): ReplyBlock {
  return { type: "tool_call", name, arguments: JSON.stringify(input) };
}

/** A rejection that objects to this part of the request. */
export function blame(part: OptionalPart): Action {
  const failure = { kind: "rejected", retryAfterMs: null, silentMs: 0 } as const;
  return {
    kind: "outcome",
    outcome: { kind: "failure", failure, status: 400, message: "No.", usage: NO_USAGE, blamed: part },
  };
}

export function fail(kind: FailureKind, retryAfterMs: number | null = null): Action {
  const failure = { kind, retryAfterMs, silentMs: 0 };
  return {
    kind: "outcome",
    outcome: { kind: "failure", failure, status: null, message: "No.", usage: NO_USAGE },
  };
}
