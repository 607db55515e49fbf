// One line of a transcript.
import { promptTokens, type Usage } from "../../../model/common/usage.ts";

export interface TranscriptLine {
  tone: "plain" | "quiet" | "good" | "bad" | "warning";
  text: string;
}

export function tokens(usage: Usage): string {
  const cached = usage.cache_read_tokens > 0 ? ` (${usage.cache_read_tokens} cached)` : "";
  return `${promptTokens(usage)} tokens in${cached}, ${usage.output_tokens} out`;
}
