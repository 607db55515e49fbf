// Replies in the Chat Completions format. A finish reason completes one; usage and [DONE] follow it.
import { parseEvent, updateUsage } from "../decoding.ts";
import type { Decoder, Draft } from "../draft.ts";
import { faultOfEvent } from "../failures.ts";
import { asCount, asFields, asList, asText, type Fields, isFields } from "../fields.ts";
import { readFinish } from "../finishes.ts";
import { ThinkTags } from "../think-tags.ts";
import { addFragment, type StreamedCall } from "./calls.ts";
import { contentText, Reasoning } from "./reasoning.ts";

/** Gemini leaves thinking out of `completion_tokens`, but it is billed and is in the total. */
function outputTokens(usage: Fields): number | null {
  const completion = asCount(usage.completion_tokens);
  const prompt = asCount(usage.prompt_tokens);
  const total = asCount(usage.total_tokens);
  if (completion === null || prompt === null || total === null) return completion;
  return Math.max(completion, total - prompt);
}

function readUsage(draft: Draft, usage: Fields): void {
  const details = asFields(usage.prompt_tokens_details);
  draft.usage = updateUsage(draft.usage, {
    prompt: usage.prompt_tokens,
    output: outputTokens(usage),
    cacheRead: details.cached_tokens ?? usage.prompt_cache_hit_tokens,
    cacheWrite: details.cache_write_tokens,
  });
}

export function chatDecoder(draft: Draft): Decoder {
  const reasoning = new Reasoning(draft);
  const text = draft.startText();
  const content = new ThinkTags((kind, piece) =>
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
      if (event.error || event.object === "error") throw faultOfEvent(event);
      const choice = asFields(asList(event.choices)[0]);
      if (choice.error) throw faultOfEvent(choice);
      readChoice(choice);
    },
    parts() {
      content.end();
      if (refused) draft.finishAs("refusal");
      reasoning.reclaim(text);
      const kept = calls.filter(({ part }) => draft.keeps(part));
      // Reasoning is known to be whole only when something followed it.
      if (kept.length > 0 || draft.keeps(text)) reasoning.seal(kept.map(({ extras }) => extras));
      return draft.parts();
    },
  };
}
