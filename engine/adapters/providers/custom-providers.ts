// The providers that the `providers` setting defines or adjusts.

import { badInput } from "../../base/errors.ts";
import { mapValues } from "../../base/secrets/seal.ts";
import { isReference } from "../../base/secrets/vault.ts";
import type { ProviderEntry, Providers } from "../../base/settings/providers.ts";
import { providerEntryOf } from "../../base/settings/providers.ts";
import type { Environment } from "../../core/provider.ts";
import type { Service } from "./endpoint.ts";
import { checkedHeaders, type Headers } from "./headers.ts";
import { BUILT_IN_SERVICES } from "./services.ts";

export const VARIABLE_REFERENCE = /\$\{([A-Za-z_]\w*)\}/g;

function requireUnsealed(value: string, setting: string): string {
  if (isReference(value))
    throw badInput(`${setting} is no longer in the session's folder: give it again with --set`);
  return value;
}

function expandVariables(template: string, setting: string, env: Environment): string {
  return requireUnsealed(template, setting).replace(VARIABLE_REFERENCE, (_, variable: string) => {
    const value = env[variable];
    if (!value?.trim()) throw badInput(`${setting} needs the variable ${variable}: set it`);
    return value.trim();
  });
}

/** An entry with a format stands alone, so that a built-in provider's key cannot reach its host. */
function baseOf(name: string, { format }: ProviderEntry): Service {
  if (format !== undefined) {
    const keyHeader = format === "anthropic" ? "x-api-key" : "authorization";
    const urlVariable = `providers.${name}.baseUrl`;
    return { format, keyVariable: null, keyRequired: false, keyHeader, urlVariable, baseUrl: () => null };
  }
  const builtIn = BUILT_IN_SERVICES.get(name);
  if (builtIn === undefined)
    throw badInput(`providers.${name} has no format: give "anthropic", "openai" or "compat"`);
  return builtIn;
}

/** An entry's own key replaces the built-in's credentials. The other headers stay, unless the host changes too. */
function inheritedHeaders(base: Service, entry: ProviderEntry, env: Environment): Headers {
  const hasOwnKey = entry.keyEnv !== undefined || Boolean(entry.keyCommand);
  if (hasOwnKey && entry.baseUrl) return {};
  const replaced = hasOwnKey ? ["authorization", base.keyHeader, entry.keyHeader?.toLowerCase()] : [];
  return Object.fromEntries(
    Object.entries(base.headers?.(env) ?? {}).filter(([name]) => !replaced.includes(name)),
  );
}

export function serviceOf(name: string, providers: Providers): Service {
  const entry = providerEntryOf(name, providers);
  const { baseUrl, keyEnv, keyCommand, keyHeader, headers = {} } = entry;
  const base = baseOf(name, entry);
  const setting = `providers.${name}`;
  return {
    ...base,
    ...(baseUrl && {
      urlVariable: `${setting}.baseUrl`,
      baseUrl: (env) => expandVariables(baseUrl, `${setting}.baseUrl`, env).trim(),
    }),
    ...(keyEnv !== undefined && { keyVariable: keyEnv, keyRequired: keyEnv !== null }),
    ...(keyCommand && {
      keyCommand: requireUnsealed(keyCommand, `${setting}.keyCommand`),
      keyVariable: null,
      keyRequired: false,
      keyHeader: "authorization",
    }),
    ...(keyHeader && { keyHeader: keyHeader.toLowerCase() }),
    headers: (env) => ({
      ...inheritedHeaders(base, entry, env),
      ...checkedHeaders(
        mapValues(headers, (value, header) => expandVariables(value, `${setting}.headers.${header}`, env)),
        `${setting}.headers`,
      ),
    }),
  };
}
