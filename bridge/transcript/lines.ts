// Puts a side's entries into the lines of a transcript.
import { resolveTexts } from "../../engine/core/texts.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Effect } from "../rig/actions.ts";
import type { Entry } from "./side.ts";

/** Random ids, hashes and paths, which differ between any two runs, and what only repeats a command. */
const LEFT_OUT = new Set([
  ...["turn_id", "input_message_id", "request", "summary_request", "artifact"],
  ...["model", "usage", "spend", "arguments", "role", "type"],
  ...["digest", "against", "roster", "budget_id"],
]);

const LONGEST_TEXT = 200;

/** Whatever is zero, false or empty is left out too. */
function fieldsOf(value: object): string[] {
  return Object.entries(value).flatMap(([key, part]) => {
    const isMessageId = typeof part === "string" && part.startsWith("message_");
    const isTree = (key === "from" || key === "to") && /^[0-9a-f]{64}$/.test(String(part));
    if (LEFT_OUT.has(key) || isMessageId || isTree || !part || /^(\[\]|\{\})$/.test(shown(part))) return [];
    return part === true ? key : `${key}=${shown(part)}`;
  });
}

/** A message is shown as its content. */
function shown(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(shown).join(" ")}]`;
  if (typeof value === "object" && value !== null) {
    return "content" in value ? shown(value.content) : `{${fieldsOf(value).join(" ")}}`;
  }
  if (typeof value === "string" && value.length > LONGEST_TEXT) return `(${value.length} characters)`;
  return /^\w+$/.test(String(value)) ? String(value) : JSON.stringify(value);
}

function eventLine({ type, rule, data, next }: Event, { texts }: Entry): string {
  const phase = next.phase === undefined ? [] : [`-> ${next.phase}`];
  return [`  ${type} (${rule})`, ...fieldsOf(resolveTexts(data, texts)), ...phase].join(" ");
}

function effectLine(effect: Effect): string {
  return `  ! ${effect.kind}${"work" in effect ? ` ${effect.work}` : ""}`;
}

export function linesOf(entry: Entry): string[] {
  return [
    `at ${entry.input.now}: ${entry.input.type}`,
    ...entry.events.map((event) => eventLine(event, entry)),
    ...entry.effects.map(effectLine),
  ];
}
