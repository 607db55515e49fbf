// Refuses a model that the user has not allowed, and lists those that are allowed.
import { mayNameModel } from "../../../model/permissions/model-choice.ts";
import { badInput } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";

interface AllowedModels {
  /** Each allows every model of its provider. */
  inUse: readonly string[];
  /** Each allows only itself. */
  listed: readonly string[];
}

const providerOf = (model: string): string => model.split("/")[0] ?? "";

export function checkModelAllowed(
  model: string,
  { inUse, listed }: AllowedModels,
  to: "session" | "server",
): void {
  const providers = [...new Set(inUse.map(providerOf))];
  if (mayNameModel({ providers, listed: [...listed] }, { name: model, provider: providerOf(model) })) return;
  const choices = [...providers.map((provider) => `${provider}/NAME`), ...listed];
  const alternatives = choices.length > 0 ? `, or give ${choices.join(" or ")}` : "";
  throw badInput(
    `the model ${JSON.stringify(clip(model, 200))} is not allowed in this ${to}; leave it out${alternatives}`,
  );
}
