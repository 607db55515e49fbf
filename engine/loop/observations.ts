// Turns what an effect saw into an input, with each text put in the journal and replaced by its hash.
import type { Intent, Report, RequestDigest } from "../../model/session/facts.ts";
import type { InputOf } from "../../model/session/inputs.ts";
import { newId } from "../ids.ts";
import type { PutText } from "../journal/texts.ts";
import type { CallPart, Outcome, ReplyPart } from "../providers/types.ts";
import { parseArguments } from "../tools/tool.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import type { WorkEnding, WorkReport } from "../tools/work.ts";
import type { Observation } from "./loop.ts";

function intentOf(call: CallPart, toolbox: Toolbox): Intent {
  const input = parseArguments(call.arguments);
  if (input === null) return { kind: "malformed" };
  return toolbox.get(call.name)?.intent?.(input) ?? { kind: "run", narrowTo: null };
}

function partOf(part: ReplyPart, toolbox: Toolbox, put: PutText): InputOf<"reply">["parts"][number] {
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
      return { type: "tool_call", ...call, intent: intentOf(part, toolbox) };
    }
  }
}

export interface Sent {
  digest: RequestDigest;
  promptBytes: number;
}

export function observeOutcome(outcome: Outcome, sent: Sent, toolbox: Toolbox): Observation {
  return (put) => {
    const common = { usage: outcome.usage, request: sent.digest };
    if (outcome.kind === "failure") {
      const { failure, status, message } = outcome;
      return { type: "failure", failure, status, error: put(message), ...common };
    }
    return {
      type: "reply",
      id: newId("message"),
      parts: outcome.parts.map((part) => partOf(part, toolbox, put)),
      blank: !outcome.parts.some((part) => part.type === "text" && /[^\s\0]/.test(part.text)),
      finish: outcome.finish,
      promptBytes: sent.promptBytes,
      ...common,
    };
  };
}

export function reportFrom(work: WorkReport, put: PutText): Report {
  return {
    output: work.output,
    text: put(work.text),
    ...(work.artifact !== null && { artifact: work.artifact }),
    ...(work.warningCount > 0 && { warnings: { count: work.warningCount, texts: work.warnings.map(put) } }),
    ...(work.details !== null && { details: put(work.details) }),
    ...(work.usage !== null && { usage: work.usage }),
  };
}

export function observeEnd(work: string, ending: WorkEnding, report: WorkReport): Observation {
  return (put) => ({
    type: "end",
    work,
    end: ending.kind === "threw" ? { kind: "threw", error: put(ending.error) } : ending,
    report: reportFrom(report, put),
  });
}

/** With `startsTurn`, the message starts a turn unless one is open. */
export function observeMessage(text: string, startsTurn: boolean): Observation {
  return (put) => ({
    type: "message",
    message: { id: newId("message"), text: put(text) },
    turnId: startsTurn ? newId("turn") : null,
  });
}
