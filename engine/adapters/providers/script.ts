// A scripted model, whose replies are read from a file.
import * as z from "zod";
import { NO_USAGE } from "../../../model/common/usage.ts";
import type { FailureKind } from "../../../model/turn/retry.ts";
import { badInput } from "../../base/errors.ts";
import { readJsonc } from "../../base/jsonc.ts";
import type { Attempt, AttemptOutcome, Provider, ReplyBlock } from "../../core/provider.ts";
import { isBlank } from "./encoding.ts";
import { sanitizeMessage } from "./failures.ts";
import { asArguments } from "./fields.ts";

interface ScriptedReply {
  text: string;
  calls: { name: string; arguments: Record<string, unknown> }[];
}

const SHAPE = '[{"text": "...", "calls": [{"name": "bash", "arguments": {...}}]}, ...]';

function readScript(path: string): ScriptedReply[] {
  const call = z.strictObject({
    name: z.string().regex(/^[A-Za-z0-9_-]{1,64}$/),
    arguments: z.record(z.string(), z.unknown()),
  });
  const reply = z.strictObject({ text: z.string().default(""), calls: z.array(call).default([]) });
  const parsed = z.array(reply).safeParse(readJsonc(path));
  if (parsed.success) return parsed.data;

  const [issue] = parsed.error.issues;
  const place = issue?.path.length ? ` at ${z.core.toDotPath(issue.path)}` : "";
  throw badInput(
    sanitizeMessage(`${path} is not a script${place} (${issue?.message}): write ${SHAPE}`, null),
  );
}

function failed(kind: FailureKind, message: string): AttemptOutcome {
  const failure = { kind, retryAfterMs: null, silentMs: 0 };
  return { kind: "failure", failure, status: null, message: sanitizeMessage(message, null), usage: NO_USAGE };
}

function play(reply: ScriptedReply, attempt: Attempt): AttemptOutcome {
  const parts: ReplyBlock[] = [];
  if (!isBlank(reply.text)) {
    const text = reply.text.toWellFormed();
    attempt.onDelta({ kind: "text", text });
    parts.push({ type: "text", text });
  }
  for (const call of reply.calls) {
    parts.push({ type: "tool_call", name: call.name, arguments: asArguments(call.arguments) });
  }
  return { kind: "reply", parts, finish: "stop", usage: NO_USAGE };
}

export function scriptProvider(path: string): Provider {
  const replies = readScript(path);
  return {
    async send(attempt) {
      if (attempt.signal.aborted) return failed("aborted", "the request was cancelled");
      const reply = replies[attempt.repliesSoFar];
      if (reply !== undefined) return play(reply, attempt);
      return failed("rejected", `the script has run out: add reply ${attempt.repliesSoFar + 1} to ${path}`);
    },
    close() {},
  };
}
