// Turns what an effect saw into an input, with each text put in the journal and replaced by its hash.

import { billedUsage, type Usage } from "../../../model/common/usage.ts";
import type { Bill } from "../../../model/limits/budget.ts";
import type { Intent, Report, RequestDigest, WorkEnd } from "../../../model/session/schema/facts.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import type { OptionalPart } from "../../../model/turn/omission.ts";
import { cutCallsIn, isCallAsText } from "../../adapters/providers/call-forms.ts";
import { newId } from "../../base/ids.ts";
import { isTextTooDeep, MAX_NESTING } from "../../base/nesting.ts";
import type { AnswerCheck } from "../../base/output-schema.ts";
import { denyingPattern, type PolicyLayer } from "../../base/settings/policy.ts";
import type { Observation } from "../../core/loop.ts";
import type { CallPart, Outcome, ReplyPart } from "../../core/provider.ts";
import type { PutText } from "../../core/texts.ts";
import { parseArguments } from "../../core/tool.ts";
import type { Toolbox } from "../../session/toolbox.ts";
import { readArguments } from "./arguments.ts";
import { fingerprintOf } from "./fingerprint.ts";
import type { WorkReport } from "./reports.ts";
import type { WorkEnding } from "./work.ts";

/** What the engine needs to read a reply for the rules. */
export interface Reader {
  toolbox: Toolbox;
  policy: readonly PolicyLayer[];
  checkAnswer: AnswerCheck | null;
}

const PLAIN_RUN: Intent = { kind: "run", narrowTo: null };

export function intentOf(
  call: Pick<CallPart, "name" | "arguments">,
  reader: Pick<Reader, "toolbox" | "policy">,
  put: PutText,
): Intent {
  if (isTextTooDeep(call.arguments)) return { kind: "malformed", maxNesting: MAX_NESTING };
  const given = parseArguments(call.arguments);
  if (given === null) return { kind: "malformed" };
  const tool = reader.toolbox.get(call.name);
  const { input, unknown } = readArguments(tool?.spec.parameters ?? {}, given);
  const read = tool?.intent?.(input) ?? PLAIN_RUN;
  // The rules run a call of `jobs` themselves, and only the tool can refuse an unknown argument.
  const intent = read.kind === "jobs" && unknown.length > 0 ? PLAIN_RUN : read;
  const command = tool?.command?.(input);
  const pattern = typeof command === "string" ? denyingPattern(reader.policy, command) : undefined;
  return intent.kind === "run" && pattern !== undefined ? { ...intent, deniedBy: put(pattern) } : intent;
}

function conformityOf(
  parts: readonly ReplyPart[],
  { checkAnswer }: Reader,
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
function formOf(
  { parts, finish }: Extract<Outcome, { kind: "reply" }>,
  reader: Reader,
  put: PutText,
): Pick<InputOf<"reply">, "conformity" | "cutCalls" | "callAsText"> {
  const cutCalls = cutCallsIn(parts, finish);
  if (parts.some((part) => part.type === "tool_call")) return cutCalls > 0 ? { cutCalls } : {};
  const checked = conformityOf(parts, reader, put);
  const text = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  const isCall = !checked.conformity?.conforms && isCallAsText(text, (name) => reader.toolbox.has(name));
  return isCall ? { ...checked, callAsText: true } : checked;
}

function partOf(part: ReplyPart, reader: Reader, put: PutText): InputOf<"reply">["parts"][number] {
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
      const intent = intentOf(part, reader, put);
      return { type: "tool_call", ...call, ...("maxNesting" in intent && { too_deep: true }), intent };
    }
  }
}

export interface Sent {
  /** That of its reply. */
  messageId: string;
  digest: RequestDigest;
  promptBytes: number;
  holds: readonly OptionalPart[];
  /** The estimate of its size, and whether the rules want to know it. */
  tokens: number;
  isMeasured: boolean;
  billOf: Biller;
}

export type Biller = (usage: Usage) => Bill | undefined;

/** A server that reports no usage would never use up a budget, so its reply is billed at an estimate. */
export function chargesOf(
  outcome: Outcome,
  sentTokens: number,
  billOf: Biller,
): { usage: Usage; bill?: Bill } {
  const { usage } = outcome;
  const outputOf = (parts: ReplyPart[]): number => Math.ceil(Buffer.byteLength(JSON.stringify(parts)) / 4);
  const bill = billOf(
    outcome.kind === "reply"
      ? billedUsage(usage, { prompt: sentTokens, output: outputOf(outcome.parts) })
      : usage,
  );
  return { usage, ...(bill && { bill }) };
}

export function observeOutcome(outcome: Outcome, sent: Sent, reader: Reader): Observation {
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
      parts: outcome.parts.map((part) => partOf(part, reader, putAsWritten)),
      blank: !outcome.parts.some((part) => part.type === "text" && /[^\s\0]/.test(part.text)),
      finish: outcome.finish,
      ...(outcome.explanation !== undefined && { explanation: put(outcome.explanation) }),
      promptBytes: sent.promptBytes,
      ...formOf(outcome, reader, putAsWritten),
      ...common,
    };
  };
}

export function reportFrom(work: WorkReport, put: PutText): Report {
  const errorLines = work.errorLines();
  const images = work.images.map((image) => ({ ...image, base64: put(image.base64) }));
  return {
    output: work.output,
    text: put(work.text),
    ...(work.artifact !== null && { artifact: work.artifact }),
    ...(work.warningCount > 0 && { warnings: { count: work.warningCount, texts: work.warnings.map(put) } }),
    ...(work.details !== null && { details: put(work.details) }),
    ...(work.usage !== null && { usage: work.usage }),
    ...(errorLines !== null && { errorLines: put(errorLines) }),
    ...(images.length > 0 && { images }),
    ...(work.frames && { frames: work.frames }),
    ...(work.collected.length > 0 && { collected: [...work.collected] }),
  };
}

export function endFrom(ending: WorkEnding, put: PutText): WorkEnd {
  return ending.kind === "threw" ? { ...ending, error: put(ending.error) } : ending;
}

export function observeEnd(work: string, ending: WorkEnding, report: WorkReport): Observation {
  const fingerprint = fingerprintOf({ ...report, error: ending.kind === "threw" ? ending.error : undefined });
  return (put) => ({
    type: "end",
    work,
    end: endFrom(ending, put),
    report: reportFrom(report, put),
    fingerprint,
  });
}

/** With `startsTurn`, the message starts a turn unless one is open. */
export function observeMessage(text: string, startsTurn: boolean, id = newId("message")): Observation {
  return (put) => ({
    type: "message",
    message: { id, text: put(text) },
    turnId: startsTurn ? newId("turn") : null,
  });
}
