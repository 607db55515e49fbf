// Reads, for the reply rule, whether a reply meant to call a tool and failed to.
import type { Finish } from "../../model/reply.ts";
import { asFields, asText, isFields, parseJson } from "./fields.ts";
import type { ReplyPart } from "./types.ts";

/** Some servers report an ordinary stop for a reply that the output limit cut, so an open object counts too. */
export function cutCallsIn(parts: readonly ReplyPart[], finish: Finish): number {
  return parts.filter((part) => {
    const text = part.type === "tool_call" ? part.arguments.trim() : "";
    if (text === "") return false;
    return finish === "stop" ? text.startsWith("{") && !text.endsWith("}") : parseJson(text) === undefined;
  }).length;
}

/** How a call begins in the chat templates of common models. */
const OPENINGS = [
  /<(?:\w+:)?(?:tool_calls?|toolcall|function_calls?|tool_use)>\s*(?:[{[<]|[\w-]+\s*[<{(\n])/, // Qwen, GLM, MiniMax
  /<function=[\w-]+>|<invoke name="/, // Qwen Coder, Llama, Claude
  /\[TOOL_CALLS\]\s*(?:[{[]|[\w-]+[[{])/, // Mistral
  /<\|(?:python_tag|tool_call\w*)\|?>\s*\S/, // Llama, Kimi, Gemma
  /<｜(?:tool▁calls?▁begin|DSML)｜/, // DeepSeek
  /(?:<\|start\|>assistant)?<\|channel\|>\w+ to=/, // gpt-oss
]
  .map(({ source }) => source)
  .join("|");

const AT_LINE_START = new RegExp(`^[ \\t]*(?:${OPENINGS})`, "m");
const ANYWHERE = new RegExp(OPENINGS);
const FENCED = /^```\w*\n(.*)\n```$/s;
const CODE = /```.*?```|`[^`\n]*`/gs;

function isBareCall(value: unknown, isTool: (name: string) => boolean): boolean {
  const outer = asFields(Array.isArray(value) ? value[0] : value);
  const call = isFields(outer.function) ? outer.function : outer;
  return isTool(asText(call.name)) && ("arguments" in call || "parameters" in call);
}

/** Markup in code or in the middle of a sentence is an answer that speaks of calls. */
export function isCallAsText(reply: string, isTool: (name: string) => boolean): boolean {
  const text = reply.trim();
  const unfenced = FENCED.exec(text)?.[1] ?? text;
  if (/^[{[]/.test(unfenced) && isBareCall(parseJson(unfenced), isTool)) return true;
  const prose = text.replace(CODE, "code");
  return AT_LINE_START.test(prose) || (/[>}\]]$/.test(prose) && ANYWHERE.test(prose));
}
