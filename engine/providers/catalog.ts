// What the price library knows of a model. Its data is bundled, and it fetches nothing unless given a way to.
import { calcPrice } from "@pydantic/genai-prices";
import { parseModelName } from "./model-name.ts";

export function contextWindowOf(model: string): number | undefined {
  const { prefix, name } = parseModelName(model);
  const options =
    prefix === "compat" ? (name.includes("/") ? { providerId: "openrouter" } : {}) : { providerId: prefix };
  return calcPrice({}, name, options)?.model.context_window;
}
