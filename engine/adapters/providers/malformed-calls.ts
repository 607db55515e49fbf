// Detects tool calls that were truncated or written as text. The reply rule decides what to do about them.
import type { Finish } from "../../../model/turn/reply.ts";
import { parseJson } from "../../base/parse-json.ts";
import type { ReplyBlock } from "../../core/provider.ts";
import { asFields, asText, isFields } from "./fields.ts";

/** The text with its open string and brackets closed. */
function closeJson(json: string): string {
  const open: string[] = [];
  for (let at = 0; at < json.length; at++) {
    const character = json.charAt(at);
    if (character === open.at(-1)) open.pop();
    else if (open.at(-1) === '"') at += character === "\\" ? 1 : 0;
    else if ('"{['.includes(character)) open.push('"}]'.charAt('"{['.indexOf(character)));
  }
  return json + open.reverse().join("");
}

/** Arguments often contain code, so truncated JSON can still end in a brace. */
function isUnclosedObject(text: string): boolean {
  if (!text.startsWith("{")) return false;
  return !text.endsWith("}") || (parseJson(text) === undefined && parseJson(closeJson(text)) !== undefined);
}

/** Some servers report an ordinary stop for a reply that the output limit cut, so an open object counts too. */
export function countTruncatedCalls(parts: readonly ReplyBlock[], finish: Finish): number {
  return parts.filter((part) => {
    const text = part.type === "tool_call" ? part.arguments.trim() : "";
    if (text === "") return false;
    return finish === "stop" ? isUnclosedObject(text) : parseJson(text) === undefined;
  }).length;
}

/** How a call begins in the chat templates of common models. */
const CALL_MARKUP_PATTERNS = [
  /<(?:\w+:)?(?:tool_calls?|toolcall|function_calls?|tool_use)>\s*(?:[{[<]|[\w-]+\s*[<{(\n])/, // Qwen, GLM, MiniMax
  /<tools>\s*\{/, // Qwen 2.5 Coder
  /<function=[\w-]+>|<invoke name="/, // Qwen Coder, Llama, Claude
  /\[TOOL_CALLS\]\s*(?:[{[]|[\w-]+[[{])/, // Mistral
  /<\|(?:python_tag|tool_call\w*)\|?>\s*\S/, // Llama, Kimi, Gemma
  /<｜(?:tool▁calls?▁begin|DSML)｜/, // DeepSeek
  /(?:<\|start\|>assistant)?<\|channel\|>\w+ to=/, // gpt-oss
]
  .map(({ source }) => source)
  .join("|");

const CALL_MARKUP = new RegExp(CALL_MARKUP_PATTERNS, "g");
const FENCED = /^```\w*\n(.*)\n```$/s;
const QUOTED = /```.*?```|~~~.*?~~~|`[^`\n]*`|^> [^\n]*/gms;
/** How far a tool's name may be from the start of the markup, and how much of the text before it is read. */
const CONTEXT_CHARACTERS = 120;

function isBareCall(value: unknown, isTool: (name: string) => boolean): boolean {
  const outer = asFields(Array.isArray(value) ? value[0] : value);
  const call = isFields(outer.function) ? outer.function : outer;
  return isTool(asText(call.name)) && ("arguments" in call || "parameters" in call);
}

function namesTool(markup: string, isTool: (name: string) => boolean): boolean {
  return (markup.slice(0, CONTEXT_CHARACTERS).match(/[\w-]+/g) ?? []).some(isTool);
}

/**
 * Text that only mentions a call does not count: in code, in a quotation, in the middle of a sentence,
 * or with an example of a tool that the session does not have.
 */
export function isCallAsText(reply: string, isTool: (name: string) => boolean): boolean {
  const text = reply.trim();
  const unfenced = FENCED.exec(text)?.[1] ?? text;
  if (/^[{[]/.test(unfenced) && isBareCall(parseJson(unfenced), isTool)) return true;
  if (unfenced.search(CALL_MARKUP) === 0 && namesTool(unfenced, isTool)) return true;
  const prose = text.replace(QUOTED, "code");
  const endsInMarkup = /[>}\]]$/.test(prose);
  return [...prose.matchAll(CALL_MARKUP)].some(({ index }) => {
    const before = prose.slice(Math.max(0, index - CONTEXT_CHARACTERS), index);
    const startsLine = /(^|\n)[ \t]*$/.test(before);
    if (namesTool(prose.slice(index), isTool)) return startsLine || endsInMarkup;
    // A call to an invented tool counts only at the start or the end of the reply.
    return index === 0 || (endsInMarkup && (startsLine || /[.!?] *$/.test(before)));
  });
}
