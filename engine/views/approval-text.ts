// A question as a person reads it before answering. Nothing of the call is left out, and nothing in it is hidden.
import type { QuestionJson } from "./events.ts";
import { withHiddenShown } from "./hidden-characters.ts";

/** Each line of a long value gets a bar, so that no line of it can pass for another field. */
function field(name: string, value: unknown): string[] {
  const lines = (typeof value === "string" ? value : JSON.stringify(value)).split("\n").map(withHiddenShown);
  const label = `    ${withHiddenShown(name)}:`;
  return lines.length === 1 ? [`${label} ${lines[0]}`] : [label, ...lines.map((line) => `      | ${line}`)];
}

export function describeQuestion({
  id,
  law,
  says,
  tool_call: call,
  writes,
  cwd,
}: QuestionJson & { cwd?: string }): string {
  return [
    withHiddenShown(`${id}  ${law}: ${says}`),
    withHiddenShown(`  ${call.name}${cwd === undefined ? "" : ` in ${cwd}`}`),
    ...Object.entries(call.arguments).flatMap(([name, value]) => field(name, value)),
    ...(writes === undefined
      ? []
      : ["  It has run, and what it wrote was put back", ...field("changes", writes)]),
  ].join("\n");
}
