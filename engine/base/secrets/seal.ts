// Finds the secrets in an MCP server's settings, and replaces them with references before they are journaled.
import { existsSync } from "node:fs";
import path from "node:path";
import type { ServerEntry } from "../settings/mcp.ts";
import { type Credential, credentialsOf, isCredentialName, looksRandom } from "./credentials.ts";
import { isReference } from "./vault.ts";

const ONLY_VARIABLES = /^((bearer|basic|token) +)?(\$\{(env:)?[A-Za-z_]\w*\})*$/i;
const FLAG = /^(-[a-zA-Z]|--[a-z][a-z-]*)$/;
const PACKAGE = /^(@[a-z0-9-]+\/[a-z0-9.-]+|[a-z-]*mcp[a-z-]*)(@(latest|[\d.]+))?$/;
const PLAIN_URL = /^https?:\/\/[\w.:-]+(\/(api|v\d+|mcp|sse))*\/?$/;
/** As in --token=VALUE, TOKEN=VALUE or "Authorization: VALUE". */
const NAMED_ARGUMENT = /^([\w.-]+)(?:=|: *(?!\/\/))(.+)$/s;

function followsCredentialFlag(args: readonly string[], index: number): boolean {
  const flag = args[index - 1] ?? "";
  return FLAG.test(flag) && isCredentialName(flag) && !FLAG.test(args[index] ?? "");
}

/** Some services put the key in the path. */
export function credentialsInPath(url: string): Credential[] {
  const segments = URL.canParse(url) ? new URL(url).pathname.split("/") : [];
  return segments.filter(looksRandom).flatMap((segment) => credentialsOf("", segment, true));
}

function credentialsInArgument(argument: string): Credential[] {
  const [, name, value] = NAMED_ARGUMENT.exec(argument) ?? [];
  if (name !== undefined && value !== undefined)
    return [...credentialsOf(name, value), ...credentialsInArgument(value)];
  const isToken = /^[\w+=.-]+$/.test(argument) && looksRandom(argument);
  return [...credentialsOf("", argument, isToken), ...credentialsInPath(argument)];
}

export function credentialsInArguments(args: readonly string[]): Credential[] {
  return args.flatMap((argument, index) =>
    followsCredentialFlag(args, index)
      ? credentialsOf(args[index - 1] ?? "", argument)
      : credentialsInArgument(argument),
  );
}

export function mapValues<Value>(
  record: Record<string, Value>,
  change: (value: Value, name: string) => Value,
): Record<string, Value> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value, name)]));
}

interface SealOptions {
  cwd: string;
  holdsSecret(value: string): boolean;
  refer(value: string): string;
}

/** The entry as it is journaled. Any literal may be a secret, so only what is plainly none is left as written. */
export function sealServer(entry: ServerEntry, { cwd, holdsSecret, refer }: SealOptions): ServerEntry {
  const { command, args, env, url, headers, oauth } = entry;
  // The journal would mask a known secret, and the server could not be started from it again.
  const seal = (value: string, isPlain = false): string =>
    isReference(value) || ONLY_VARIABLES.test(value) || (isPlain && !holdsSecret(value))
      ? value
      : refer(value);
  const isPlainUrl = (value: string): boolean => PLAIN_URL.test(value) && !looksRandom(value);
  const isPlainArgument = (value: string): boolean =>
    FLAG.test(value) || PACKAGE.test(value) || isPlainUrl(value) || existsSync(path.resolve(cwd, value));

  return {
    ...entry,
    ...(command && { command: seal(command, !/\s/.test(command) || existsSync(path.resolve(cwd, command))) }),
    ...(args && {
      args: args.map((it, index) => seal(it, !followsCredentialFlag(args, index) && isPlainArgument(it))),
    }),
    ...(env && { env: mapValues(env, (value) => seal(value)) }),
    ...(url && { url: seal(url, isPlainUrl(url)) }),
    ...(headers && { headers: mapValues(headers, (value) => seal(value)) }),
    ...(oauth?.clientSecret && { oauth: { ...oauth, clientSecret: seal(oauth.clientSecret) } }),
  };
}
