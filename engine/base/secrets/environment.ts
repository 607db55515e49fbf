// Sorts the engine's variables into those that commands get and those that are withheld.
import { isWithheld, type VariableKind } from "../../../model/permissions/secret.ts";
import { credentialsInside, isCredentialName } from "./credentials.ts";

/** Those of `git rev-parse --local-env-vars` that describe one repository, and two that a server's hooks get. */
const REPOSITORY_VARIABLE =
  /^GIT_(ALTERNATE_OBJECT_DIRECTORIES|COMMON_DIR|CONFIG|DIR|GRAFT_FILE|IMPLICIT_WORK_TREE|INDEX_FILE|INTERNAL_SUPER_PREFIX|NAMESPACE|NO_REPLACE_OBJECTS|OBJECT_DIRECTORY|PREFIX|QUARANTINE_PATH|REPLACE_REF_BASE|SHALLOW_FILE|WORK_TREE)$/;
const PROXY_VARIABLE = /^(npm_config_)?((https?|all|ftp)_)?proxy$/i;
const GIT_CONFIG_VALUE = /^GIT_CONFIG_VALUE_(\d+)$/;

/** What the session knows beyond a variable's name and value. */
export interface KnownSecrets {
  isEngineVariable(name: string, value: string): boolean;
  isProviderVariable(name: string): boolean;
  holdsSecret(value: string): boolean;
}

export interface CommandEnvironment {
  env: NodeJS.ProcessEnv;
  /** The user's own credentials that were left out, sorted. Providers' keys are always withheld, and not listed. */
  withheld: string[];
}

export function withoutRepositoryVariables(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLE.test(name)));
}

/** GIT_CONFIG_VALUE_n is judged by the setting that GIT_CONFIG_KEY_n names. */
export function effectiveName(name: string, env: NodeJS.ProcessEnv): string {
  const number = GIT_CONFIG_VALUE.exec(name)?.[1];
  if (number === undefined) return name;
  return /\.extraheader$/i.test(env[`GIT_CONFIG_KEY_${number}`] ?? "") ? "Authorization" : name;
}

function kindOf(name: string, env: NodeJS.ProcessEnv, known: KnownSecrets): VariableKind {
  const value = env[name] ?? "";
  if (known.isEngineVariable(name, value)) return "engine";
  if (REPOSITORY_VARIABLE.test(name)) return "repository";
  if (PROXY_VARIABLE.test(name)) return "proxy";
  const isNamed = known.isProviderVariable(name) || isCredentialName(effectiveName(name, env));
  return isNamed || credentialsInside(value).length > 0 || known.holdsSecret(value)
    ? "credential"
    : "ordinary";
}

export function commandEnvironment(
  given: NodeJS.ProcessEnv,
  passEnv: readonly string[],
  known: KnownSecrets,
): CommandEnvironment {
  const [env, withheld]: [NodeJS.ProcessEnv, string[]] = [{}, []];
  for (const [name, value] of Object.entries(given)) {
    const kind = kindOf(name, given, known);
    if (!isWithheld(kind, passEnv.includes(name))) env[name] = value;
    else if (kind === "credential" && value && !known.isProviderVariable(name)) withheld.push(name);
  }
  // Git refuses to start if one of its numbered settings is missing, so a setting that it ignores fills the gap.
  for (const number of withheld.flatMap((name) => /^GIT_CONFIG_(?:KEY|VALUE)_(\d+)$/.exec(name)?.[1] ?? []))
    Object.assign(env, {
      [`GIT_CONFIG_KEY_${number}`]: "lawful.withheld",
      [`GIT_CONFIG_VALUE_${number}`]: "true",
    });
  return { env, withheld: withheld.sort() };
}
