// Which service is behind a Chat Completions address. A gateway hides the host, so the model's name counts too.
import type { Dialect } from "../../../../model/turn/wire.ts";

const BY_HOST: readonly [RegExp, Dialect][] = [
  [/(^|\.)openrouter\.ai$/, "openrouter"],
  [/(^|\.)api\.openai\.com$/, "openai"],
  [/(^generativelanguage|aiplatform)\.googleapis\.com$/, "gemini"],
  [/^api\.deepseek\.com$/, "deepseek"],
  [/(^|\.)mistral\.ai$/, "mistral"],
];

const BY_NAME: readonly [RegExp, Dialect][] = [
  [/^~?anthropic\/claude/, "openrouter"],
  [/^(models\/)?gemini-/, "gemini"],
  [/^deepseek-(chat|reasoner|v\d[^:]*)$/, "deepseek"],
  [/^\w+stral-([a-z]+-)?latest$/, "mistral"],
];

export function dialectOf(name: string, host: string): Dialect | undefined {
  return (BY_HOST.find(([known]) => known.test(host)) ?? BY_NAME.find(([known]) => known.test(name)))?.[1];
}
