// An upper estimate of the next request's size. It only says when to measure, so too high is safe.

import { plus } from "../../common/count.ts";
import { UNMEASURED } from "../schema/compaction.ts";
import type { Event } from "../schema/events.ts";
import type { SessionSetup, TextRef, WorkResult } from "../schema/facts.ts";
import type { SessionState } from "../schema/state.ts";
import { MAX_PATHS_TOLD } from "../schema/undo.ts";

/** For the engine's own words around a text, and the wire format's. */
const WRAPPING_TOKENS = 200;
const IMAGE_TOKENS = 5000;

/** A token a byte: encoded data comes near that, and so do control characters, which are shown as three bytes. */
function tokensOf(texts: readonly (TextRef | null | undefined)[]): number {
  return texts.reduce((sum, text) => sum + (text?.bytes ?? 0), WRAPPING_TOKENS);
}

function tokensOfResult(result: WorkResult): number {
  const { text, error, error_lines, diagnostics = [], images = [], instructions = [] } = result;
  const ofInstructions = instructions.reduce((sum, file) => sum + tokensOf([file.path, file.text]), 0);
  return tokensOf([text, error, error_lines, ...diagnostics]) + images.length * IMAGE_TOKENS + ofInstructions;
}

export function tokensOfSetup({ system, tools, settings }: SessionSetup): number {
  return tokensOf([system, tools, settings]);
}

function tokensAddedBy({ type, data }: Event): number {
  switch (type) {
    case "session.configured":
      return tokensOfSetup(data) + (data.note ? tokensOf([data.note]) : 0);
    case "input.message":
      return (
        tokensOf(data.message.content.map((part) => part.text)) + (data.images?.length ?? 0) * IMAGE_TOKENS
      );
    case "input.reminder":
    case "input.advice":
      return WRAPPING_TOKENS;
    case "protected.restored":
      return (
        tokensOf(data.changes.flatMap(({ path, settings, error }) => [path, settings, error])) +
        data.changes.length * 50
      );
    case "undo.started":
      return data.mailed ? tokensOf([data.paths]) + MAX_PATHS_TOLD * 20 : 0;
    case "writes.handled":
      return data.mailed ? tokensOf([data.note]) : 0;
    case "input.correction":
      return tokensOf([data.problems]);
    case "input.findings":
      return tokensOf([data.output_end, ...data.findings.map(({ names }) => names)]);
    case "output.message.completed":
      return tokensOf(
        data.message.content.flatMap((part) => {
          if (part.type === "tool_call") return [part.arguments];
          return part.type === "thinking" ? [part.text, part.opaque] : [part.text];
        }),
      );
    case "tool.completed":
      return data.parent_call_id === undefined ? tokensOfResult(data) : 0;
    case "job.ended":
      return tokensOfResult(data);
    case "job.recalled":
      return tokensOfResult(data.result);
    default:
      return 0;
  }
}

/** A reply resets the count to its request's, which lacks the messages that came meanwhile. The old estimate has them. */
function unsentIn({ mail, contextTokens = UNMEASURED }: SessionState, { type }: Event): number {
  return type === "output.message.completed" && Object.keys(mail).length > 0 ? contextTokens : 0;
}

/** Adds what an event brings to the count that it assigns, or else to the state's. */
export function updateTokenEstimate(state: SessionState, event: Event): void {
  const growth = plus(tokensAddedBy(event), unsentIn(state, event));
  if (growth === 0) return;
  event.next.contextTokens = plus(event.next.contextTokens ?? state.contextTokens ?? UNMEASURED, growth);
}
