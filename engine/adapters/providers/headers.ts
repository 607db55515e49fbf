// Headers that the operator adds to a provider's requests.
import { badInput } from "../../base/errors.ts";
import { isCredentialName } from "../../base/secrets/credentials.ts";
import { HEADER_NAME } from "../../base/settings/providers.ts";
import type { Environment } from "../../core/provider.ts";

export type Headers = Record<string, string>;

export const CUSTOM_HEADERS = "ANTHROPIC_CUSTOM_HEADERS";

/** One "Name: value" a line. As in Anthropic's SDK, a line without a colon is skipped. */
export function customHeaders(env: Environment): Headers {
  const lines = (env[CUSTOM_HEADERS] ?? "").split("\n").filter((line) => line.includes(":"));
  return Object.fromEntries(
    lines.map((line) => [line.slice(0, line.indexOf(":")).trim(), line.slice(line.indexOf(":") + 1).trim()]),
  );
}

/** With names in lower case, so that one which is given twice is sent once. */
export function checkedHeaders(headers: Headers, source: string): Headers {
  const entries = Object.entries(headers).map(([name, value]) => {
    if (!HEADER_NAME.test(name))
      throw badInput(`${source} has a bad header name: write "Name: value" on each line`);
    if (/[^\t\x20-\x7e]/.test(value.trim()))
      throw badInput(`${name} in ${source} holds a line break or a character outside ASCII: correct it`);
    return [name.toLowerCase(), value.trim()];
  });
  return Object.fromEntries(entries);
}

/** Plain words under an ordinary name, such as a project's, would garble paths if they were masked everywhere. */
export function isSecretHeader(name: string, value: string): boolean {
  return isCredentialName(name) || (/\d/.test(value) && !/^anthropic-(beta|version)$/i.test(name));
}
