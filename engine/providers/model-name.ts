import { badInput } from "../errors.ts";

const PREFIXES = ["anthropic", "openai", "compat", "script"] as const;

type Prefix = (typeof PREFIXES)[number];

interface ModelName {
  prefix: Prefix;
  /** All that follows the first slash, which may hold more slashes. */
  name: string;
}

export function parseModelName(model: string): ModelName {
  const prefix = PREFIXES.find((known) => model.startsWith(`${known}/`));
  const name = model.slice(model.indexOf("/") + 1);
  if (prefix === undefined || name.trim() === "" || /\p{Cc}/u.test(name)) {
    throw badInput(
      `${JSON.stringify(model)} does not name a model: ` +
        "write anthropic/NAME, openai/NAME, compat/NAME or script/FILE",
    );
  }
  return { prefix, name };
}
