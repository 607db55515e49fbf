// Keeps the secrets of the `providers` setting out of the journal, the output and commands.

import { credentialsOf } from "../../base/secrets/credentials.ts";
import { credentialsInArguments, credentialsInPath, mapValues, sealServer } from "../../base/secrets/seal.ts";
import { Secrets } from "../../base/secrets/secrets.ts";
import { deposit, isReference, type Vault } from "../../base/secrets/vault.ts";
import type { Providers } from "../../base/settings/providers.ts";
import type { Environment } from "../../core/provider.ts";
import { VARIABLE_REFERENCE } from "./custom-providers.ts";
import { customHeaders, type Headers, isSecretHeader } from "./headers.ts";
import { BUILT_IN_SERVICES } from "./services.ts";

/** The setting as it is journaled, with its secrets replaced by references, and the vault that holds them. */
export function sealProviders(
  providers: Providers,
  { cwd, env, vault: earlier }: { cwd: string; env: Environment; vault: Vault },
): { journaled: Providers; vault: Vault } {
  const vault = new Map(earlier);
  const refer = (value: string): string => (isReference(value) ? value : deposit(vault, value));
  const holdsSecret = (value: string): boolean => new Secrets(env, cwd).watch(cwd).hide(value) !== value;
  const journaled = mapValues(providers, (entry) => {
    const { url, headers } = sealServer(
      { url: entry.baseUrl, headers: entry.headers },
      { cwd, holdsSecret, refer },
    );
    return {
      ...entry,
      ...(url && { baseUrl: url }),
      ...(headers && { headers }),
      ...(entry.keyCommand && { keyCommand: refer(entry.keyCommand) }),
    };
  });
  return { journaled, vault };
}

/** A reference that the vault lacks stays, and is an error only if its provider is used. */
export function unsealProviders(providers: Providers, vault: Vault): Providers {
  const opened = (text: string): string => vault.get(text) ?? text;
  return mapValues(providers, ({ baseUrl, keyCommand, headers, ...rest }) => ({
    ...rest,
    ...(baseUrl && { baseUrl: opened(baseUrl) }),
    ...(keyCommand && { keyCommand: opened(keyCommand) }),
    ...(headers && { headers: mapValues(headers, opened) }),
  }));
}

function addHeaders(secrets: Secrets, headers: Headers, env: Environment): void {
  for (const [name, template] of Object.entries(headers)) {
    if (isReference(template)) continue;
    const value = template.replace(VARIABLE_REFERENCE, (_, variable: string) => {
      const found = env[variable] ?? "";
      if (isSecretHeader(name, found)) secrets.addProviderKey(variable);
      return found;
    });
    secrets.addCredentials(credentialsOf(name, value, isSecretHeader(name, value)));
  }
}

/** For every provider of the setting, since a subagent may use one that its parent does not. */
export function addProviderSecrets(
  secrets: Secrets,
  providers: Providers,
  models: Iterable<string>,
  env: Environment,
): void {
  for (const model of models) {
    const variable = BUILT_IN_SERVICES.get(model.split("/")[0] ?? "")?.keyVariable;
    if (variable) secrets.addProviderKey(variable);
  }
  addHeaders(secrets, customHeaders(env), env);
  for (const { baseUrl = "", keyEnv, keyCommand, headers = {} } of Object.values(providers)) {
    if (keyEnv) secrets.addProviderKey(keyEnv);
    addHeaders(secrets, headers, env);
    const url = baseUrl.replace(VARIABLE_REFERENCE, (_, variable: string) => env[variable] ?? "");
    secrets.addCredentials([
      ...credentialsOf("", url),
      ...credentialsInPath(url),
      ...credentialsInArguments(keyCommand?.split(/\s+/) ?? []),
    ]);
  }
}
