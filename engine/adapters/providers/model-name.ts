import { badInput } from "../../base/errors.ts";
import {
  type ParsedModelName,
  PROVIDER_NAME,
  type Providers,
  splitModelName,
} from "../../base/settings/providers.ts";
import { BUILT_IN_SERVICES } from "./services.ts";

export function isKnownPrefix(prefix: string, providers: Providers): boolean {
  return prefix === "script" || BUILT_IN_SERVICES.has(prefix) || Object.hasOwn(providers, prefix);
}

export function parseModelName(model: string, providers: Providers = {}): ParsedModelName {
  const { prefix, name } = splitModelName(model);
  const isKnown = isKnownPrefix(prefix, providers);
  if (isKnown && name.trim() !== "" && !/\p{Cc}/u.test(name)) return { prefix, name };
  const known = new Set([...BUILT_IN_SERVICES.keys(), ...Object.keys(providers)]);
  const choices = [...known].map((provider) => `${provider}/NAME`).join(", ");
  const define =
    !isKnown && PROVIDER_NAME.test(prefix) ? `, or define the provider with --set providers.${prefix}=…` : "";
  throw badInput(`${JSON.stringify(model)} does not name a model: write ${choices} or script/FILE${define}`);
}
