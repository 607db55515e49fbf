// What particular models and servers refuse, beyond the rules of their wire format.
import { demand } from "./request.ts";

interface ClaudeParameters {
  max_tokens: number;
  thinking: string | undefined;
  effort: string | undefined;
}

export function checkClaude(model: string, { max_tokens, thinking, effort }: ClaudeParameters): void {
  const refused: [RegExp, boolean][] = [
    [/-(4-[015]|3-7)(-|$)/, thinking === "adaptive"],
    [/-4-[01](-|$)/, max_tokens > 32_000],
    [/-4-5(-|$)/, max_tokens > 64_000],
    [/-4-6(-|$)/, effort === "xhigh"],
    [/(-4-[78]|[a-z]-5)(-|$)/, thinking === "enabled"],
    [/(fable|mythos)-5|(opus|sonnet)-5-5/, thinking === "disabled"],
    [/^(?!.*sonnet-5-5)/, thinking === "between_tools"],
  ];
  const isRefused = refused.some(([models, applies]) => applies && models.test(model));
  demand(!isRefused, `${model} does not take ${JSON.stringify({ max_tokens, thinking, effort })}`);
}

const GPT_EFFORTS: Record<string, string[]> = {
  o3: ["low", "medium", "high"],
  "gpt-5": ["minimal", "low", "medium", "high"],
  "gpt-5.1": ["none", "low", "medium", "high"],
  "gpt-5.2": ["none", "low", "medium", "high", "xhigh"],
};

export function checkGpt(model: string, effort: string | undefined): void {
  demand(
    effort === undefined || (GPT_EFFORTS[model]?.includes(effort) ?? true),
    `${model} has no effort ${effort}`,
  );
}

/** llama.cpp compiles each tool's schema to a grammar. */
export function checkGrammar(schema: object): void {
  JSON.stringify(schema, (key, value) => {
    demand(key !== "$ref" || value !== "#", "Unsupported ref: #");
    if (key === "properties" && value)
      demand(!Object.values(value).includes(true), "Unrecognized schema: true");
    if (/^(min|max)(Length|Items)$/.test(key) && typeof value === "number")
      demand(value < 2000, "number of repetitions exceeds sane defaults");
    if (key !== "pattern" || typeof value !== "string") return value;
    demand(value.startsWith("^") && value.endsWith("$"), "Pattern must start with '^' and end with '$'");
    demand(!/\(\?[=!<]/.test(value), "Unsupported pattern syntax");
    demand(!/\\[-/dsw]/.test(value), "error parsing grammar: unknown escape");
    return value;
  });
}
