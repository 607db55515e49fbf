// Turns the result of a call into an input, with each text put in the journal and replaced by its hash.

import type { Intent, Report, WorkEnd } from "../../../model/session/schema/facts.ts";
import { isTextTooDeep, MAX_NESTING } from "../../base/nesting.ts";
import type { AnswerCheck } from "../../base/output-schema.ts";
import type { CommandPolicy } from "../../base/settings/policy.ts";
import type { Observation } from "../../core/observation.ts";
import type { PolicyReader } from "../../core/policy-reader.ts";
import type { CallBlock } from "../../core/provider.ts";
import type { PutText } from "../../core/texts.ts";
import type { Toolbox } from "../../core/tool.ts";
import { parseArguments } from "../../core/tool.ts";
import { readArguments } from "./arguments.ts";
import { resultFingerprint } from "./fingerprint.ts";
import type { WorkEnding, WorkReport } from "./reporter.ts";

/** What the engine needs to read a reply for the rules. */
export interface ReplyContext {
  toolbox: Toolbox;
  policy: CommandPolicy;
  policies?: PolicyReader | undefined;
  checkAnswer: AnswerCheck | null;
}

const PLAIN_RUN: Intent = { kind: "run", narrowTo: null };

function argumentsIntent(
  call: Pick<CallBlock, "name" | "arguments">,
  replyContext: Pick<ReplyContext, "toolbox" | "policy">,
  put: PutText,
): Intent {
  if (isTextTooDeep(call.arguments)) return { kind: "malformed", maxNesting: MAX_NESTING };
  const given = parseArguments(call.arguments);
  if (given === null) return { kind: "malformed" };
  const tool = replyContext.toolbox.get(call.name);
  const { input, unknown } = readArguments(tool?.spec.parameters ?? {}, given);
  const read = tool?.intent?.(input) ?? PLAIN_RUN;
  // The rules run a call of `jobs` themselves, and only the tool can refuse an unknown argument.
  const intent = read.kind === "jobs" && unknown.length > 0 ? PLAIN_RUN : read;
  const command = tool?.command?.(input);
  const pattern = typeof command === "string" ? replyContext.policy.denyingPattern(command) : undefined;
  return intent.kind === "run" && pattern !== undefined ? { ...intent, deniedBy: put(pattern) } : intent;
}

export function intentOf(
  call: Pick<CallBlock, "name" | "arguments">,
  replyContext: Pick<ReplyContext, "toolbox" | "policy" | "policies">,
  put: PutText,
): Intent {
  const intent = argumentsIntent(call, replyContext, put);
  if (intent.kind === "malformed") return intent;
  const facts = replyContext.policies?.factsOf(call, put) ?? {};
  return Object.keys(facts).length > 0 ? { ...intent, facts } : intent;
}

export function reportFrom(work: WorkReport, put: PutText): Report {
  const errorLines = work.errorLines();
  const images = work.images.map((image) => ({ ...image, base64: put(image.base64) }));
  const instructions =
    work.instructions?.().map(({ path, text }) => ({ path: put(path), text: put(text) })) ?? [];
  return {
    output: work.output,
    text: put(work.text),
    ...(work.artifact !== null && { artifact: work.artifact }),
    ...(work.warningCount > 0 && { warnings: { count: work.warningCount, texts: work.warnings.map(put) } }),
    ...(work.details !== null && { details: put(work.details) }),
    ...(work.usage !== null && { usage: work.usage }),
    ...(errorLines !== null && { errorLines: put(errorLines) }),
    ...(images.length > 0 && { images }),
    ...(instructions.length > 0 && { instructions }),
    ...(work.frames && { frames: work.frames }),
    ...(work.collected.length > 0 && { collected: [...work.collected] }),
  };
}

export function endFrom(ending: WorkEnding, put: PutText): WorkEnd {
  return ending.kind === "threw" ? { ...ending, error: put(ending.error) } : ending;
}

export function observeEnd(work: string, ending: WorkEnding, report: WorkReport): Observation {
  const fingerprint = resultFingerprint({
    ...report,
    error: ending.kind === "threw" ? ending.error : undefined,
  });
  return (put) => ({
    type: "end",
    work,
    end: endFrom(ending, put),
    report: reportFrom(report, put),
    fingerprint,
  });
}
