// Replies in the Chat Completions format. A finish reason completes one; usage and [DONE] follow it.
import { parseEvent, updateUsage } from "../decoding.ts";
import type { Decoder, ReplyDraft } from "../draft.ts";
import { errorFromEvent } from "../failures.ts";
import { asCount, asFields, asList, asText, type Fields, isFields } from "../fields.ts";
import { readFinish } from "../finish-reasons.ts";
import { ThinkTagSplitter } from "../think-tags.ts";
import { addFragment, type StreamedCall } from "./calls.ts";
import { contentText, ReasoningCollector } from "./reasoning.ts";

/** Gemini leaves thinking out of `completion_tokens`, but it is billed and is in the total. */
function outputTokens(usage: Fields): number | null {
  const completion = asCount(usage.completion_tokens);
  const prompt = asCount(usage.prompt_tokens);
  const total = asCount(usage.total_tokens);
  if (completion === null || prompt === null || total === null) return completion;
  return Math.max(completion, total - prompt);
}

function readUsage(draft: ReplyDraft, usage: Fields): void {
  const details = asFields(usage.prompt_tokens_details);
  draft.usage = updateUsage(draft.usage, {
    prompt: usage.prompt_tokens,
    output: outputTokens(usage),
    cacheRead: details.cached_tokens ?? usage.prompt_cache_hit_tokens,
    cacheWrite: details.cache_write_tokens,
  });
}

export function chatDecoder(draft: ReplyDraft): Decoder {
  const reasoning = new ReasoningCollector(draft);
  const text = draft.startText();
  const content = new ThinkTagSplitter((kind, piece) =>
    kind === "text" ? draft.write(text, piece) : reasoning.write(piece),
  );
  const calls: StreamedCall[] = [];
  let refused = false;

  function readChoice(choice: Fields): void {
    const delta = asFields(choice.delta);
    reasoning.read(delta);
    content.read(contentText(delta.content) + asText(delta.refusal));
    refused ||= asText(delta.refusal) !== "";
    for (const fragment of asList(delta.tool_calls)) addFragment(draft, calls, asFields(fragment));

    const reason = asText(choice.finish_reason);
    if (reason !== "") readFinish(draft, reason);
  }

  return {
    read(data) {
      if (data.trim() === "[DONE]") {
        draft.ended = true;
        return;
      }
      const event = parseEvent(data);
      if (isFields(event.usage)) readUsage(draft, event.usage);
      if (event.error || event.object === "error") throw errorFromEvent(event);
      const choice = asFields(asList(event.choices)[0]);
      if (choice.error) throw errorFromEvent(choice);
      readChoice(choice);
    },
    parts() {
      content.end();
      if (refused) draft.finishAs("refusal");
      reasoning.moveThinkingFromText(text);
      const kept = calls.filter(({ part }) => draft.keeps(part));
      // Reasoning is known to be whole only when something followed it.
      if (kept.length > 0 || draft.keeps(text)) reasoning.saveOpaque(kept.map(({ extras }) => extras));
      return draft.parts();
    },
  };
}
