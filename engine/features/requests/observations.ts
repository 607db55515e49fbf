// Turns the outcome of a request into an input, with each text replaced by its hash.

import type { Usage } from "../../../model/common/usage.ts";
import { usageToBill } from "../../../model/limits/billing.ts";
import type { Bill } from "../../../model/limits/budget.ts";
import { isWholeSummary } from "../../../model/limits/summary.ts";
import type { RequestDigest } from "../../../model/session/schema/facts.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import type { OptionalPart } from "../../../model/turn/omission.ts";
import { countTruncatedCalls, isCallAsText } from "../../adapters/providers/malformed-calls.ts";
import { newId } from "../../base/ids.ts";
import type { Observation } from "../../core/observation.ts";
import type { AttemptOutcome, ReplyBlock } from "../../core/provider.ts";
import type { PutText } from "../../core/texts.ts";
import type { SummaryRequest } from "../../views/prompt/summary-request.ts";
import { intentOf, type ReplyContext } from "../calls/observations.ts";

function conformityOf(
  parts: readonly ReplyBlock[],
  { checkAnswer }: ReplyContext,
  put: PutText,
): Pick<InputOf<"reply">, "conformity"> {
  if (checkAnswer === null) return {};
  const found = checkAnswer(parts.map((part) => (part.type === "text" ? part.text : "")).join(""));
  return {
    conformity:
      "json" in found
        ? { conforms: true, json: put(found.json) }
        : { conforms: false, problems: put(found.problems) },
  };
}

/** A text that meets the output schema is what was asked for, whatever it looks like. */
function textAndCallFacts(
  { parts, finish }: Extract<AttemptOutcome, { kind: "reply" }>,
  replyContext: ReplyContext,
  put: PutText,
): Pick<InputOf<"reply">, "conformity" | "cutCalls" | "callAsText"> {
  const cutCalls = countTruncatedCalls(parts, finish);
  if (parts.some((part) => part.type === "tool_call")) return cutCalls > 0 ? { cutCalls } : {};
  const checked = conformityOf(parts, replyContext, put);
  const text = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  const isCall =
    !checked.conformity?.conforms && isCallAsText(text, (name) => replyContext.toolbox.has(name));
  return isCall ? { ...checked, callAsText: true } : checked;
}

export function partOf(
  part: ReplyBlock,
  replyContext: ReplyContext,
  put: PutText,
): InputOf<"reply">["parts"][number] {
  switch (part.type) {
    case "text":
      return { type: "text", text: put(part.text) };
    case "thinking":
      return {
        type: "thinking",
        text: put(part.text),
        opaque: part.opaque === null ? null : put(part.opaque),
      };
    case "tool_call": {
      const call = { id: newId("call"), name: part.name, arguments: put(part.arguments) };
      const intent = intentOf(part, replyContext, put);
      return { type: "tool_call", ...call, ...("maxNesting" in intent && { too_deep: true }), intent };
    }
  }
}

export interface SentRequest {
  /** The id that its reply will have. */
  messageId: string;
  digest: RequestDigest;
  promptBytes: number;
  /** The parts that it includes, which a provider may refuse. */
  holds: readonly OptionalPart[];
  /** An estimate. */
  tokens: number;
  /** Whether the rules want that estimate, as they do unless compaction is off. */
  isMeasured: boolean;
  billOf: Biller;
}

export type Biller = (usage: Usage) => Bill | undefined;

function chargesOf(
  outcome: AttemptOutcome,
  sentTokens: number,
  billOf: Biller,
): { usage: Usage; bill?: Bill } {
  const { usage } = outcome;
  const replyBytes = outcome.kind === "reply" ? Buffer.byteLength(JSON.stringify(outcome.parts)) : 0;
  const bill = billOf(usageToBill({ outcome: outcome.kind, reported: usage, sentTokens, replyBytes }));
  return { usage, ...(bill && { bill }) };
}

export function observeOutcome(
  outcome: AttemptOutcome,
  sent: SentRequest,
  replyContext: ReplyContext,
): Observation {
  return (put, _, putAsWritten) => {
    const common = {
      ...chargesOf(outcome, sent.tokens, sent.billOf),
      ...(sent.isMeasured && { contextTokens: sent.tokens }),
      request: sent.digest,
    };
    if (outcome.kind === "failure") {
      const { failure, status, message, statedWindow, blamed } = outcome;
      const blame = blamed && { blame: { part: blamed, wasSent: sent.holds.includes(blamed) } };
      return { type: "failure", failure, status, error: put(message), statedWindow, ...blame, ...common };
    }
    return {
      type: "reply",
      id: sent.messageId,
      parts: outcome.parts.map((part) => partOf(part, replyContext, putAsWritten)),
      blank: !outcome.parts.some((part) => part.type === "text" && /[^\s\0]/.test(part.text)),
      finish: outcome.finish,
      ...(outcome.explanation !== undefined && { explanation: put(outcome.explanation) }),
      promptBytes: sent.promptBytes,
      ...textAndCallFacts(outcome, replyContext, putAsWritten),
      ...common,
    };
  };
}

export function observeSummary(
  outcome: AttemptOutcome,
  request: SummaryRequest,
  billOf: Biller,
): Observation {
  return (put, _, putAsWritten) => {
    const common = {
      type: "summary",
      ...chargesOf(outcome, request.tokens, billOf),
      contextTokens: request.tokens,
      request: request.digest,
    } as const;
    if (outcome.kind === "failure") {
      const { failure, message, statedWindow } = outcome;
      return { ...common, statedWindow, outcome: { kind: "failed", failure, error: put(message) } };
    }
    const text = outcome.parts
      .map((part) => (part.type === "text" ? part.text : ""))
      .join("")
      .replaceAll("\0", "")
      .trim();
    const hasCalls = outcome.parts.some((part) => part.type === "tool_call");
    const isSummary = isWholeSummary({ hasText: text !== "", finish: outcome.finish, hasCalls });
    const { readTo, length } = request;
    return {
      ...common,
      outcome: isSummary ? { kind: "written", text: putAsWritten(text), readTo, length } : { kind: "blank" },
    };
  };
}
