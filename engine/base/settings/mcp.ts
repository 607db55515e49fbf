// The `mcpServers` setting. Any value in it may be a secret, so no message here quotes one.
import { closest } from "fastest-levenshtein";
import * as z from "zod";
import { badInput } from "../errors.ts";
import { clip } from "../text.ts";

/** Kept for functions that a client program serves through `dyn`. */
const RESERVED_NAME = "remote";
const SERVER_NAME = /^(?!__proto__$)[^/*\p{C}\uFFFD]{1,64}$/u;

const text = z.string().refine((value) => !value.includes("\0"));

/** Every part is optional, as a layer may change one part of an earlier layer's server. */
const ServerEntry = z.strictObject({
  type: z
    .enum(["stdio", "http", "streamable-http", "streamableHttp"])
    .optional()
    .describe('"stdio" or "http"; the older "sse" transport is not supported'),
  command: text.min(1).optional().describe('a program, such as "npx"'),
  args: z.array(text).optional().describe("a list of strings"),
  env: z
    .record(z.string().regex(/^[^=\s\0]+$/), text)
    .optional()
    .describe('an object of variable names and strings, such as {"PORT": "80"}'),
  cwd: text.min(1).optional().describe("the path of a directory"),
  url: text.min(1).optional().describe("an http or https URL"),
  headers: z
    .record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), text)
    .optional()
    .describe('an object of header names and strings, such as {"X-Team": "docs"}'),
  oauth: z
    .strictObject({
      clientId: text.min(1).optional(),
      clientSecret: text.min(1).optional(),
      callbackPort: z.int().min(1).max(65_535).optional(),
      scopes: text.min(1).optional(),
    })
    .optional()
    .describe("an object with clientId, clientSecret, callbackPort and scopes, each optional"),
  disabled: z.boolean().optional().describe("true or false"),
});
export type ServerEntry = z.output<typeof ServerEntry>;

export const McpServers = z.record(z.string(), ServerEntry);
export type McpServers = z.output<typeof McpServers>;

type Kind = "stdio" | "http";

function kindsOf({ type, command, args, env, cwd, url, headers, oauth }: ServerEntry): Kind[] {
  const kinds: Kind[] = [];
  if (type === "stdio" || command || args || env || cwd) kinds.push("stdio");
  if ((type && type !== "stdio") || url || headers || oauth) kinds.push("http");
  return kinds;
}

function bothKinds(name: string): string {
  return `mcpServers.${name} mixes two kinds of server; give either command, args, env and cwd, or url and headers`;
}

const AnyObject = z.record(z.string(), z.unknown());

function entryProblem(name: string, value: unknown): string | null {
  if (name === RESERVED_NAME) return `the server name "${name}" in mcpServers is reserved; choose another`;
  if (!SERVER_NAME.test(name))
    return "a server's name in mcpServers has 1 to 64 printable characters, and no / or *; rename it";

  const entry = ServerEntry.safeParse(value);
  if (entry.success) return kindsOf(entry.data).length > 1 ? bothKinds(name) : null;

  const [issue] = entry.error.issues;
  if (issue?.code === "unrecognized_keys" && issue.path.length === 0) {
    const key = clip(issue.keys[0] ?? "", 30);
    const nearest = closest(key, Object.keys(ServerEntry.shape));
    return `mcpServers.${name} has no setting ${JSON.stringify(key)}; the nearest is "${nearest}"`;
  }
  const key = issue?.path[0] as keyof ServerEntry | undefined;
  return key === undefined
    ? `mcpServers.${name} must be an object with command or url, or {"disabled": true}`
    : `mcpServers.${name}.${key} must be ${ServerEntry.shape[key].description}`;
}

/** What is wrong with one layer's `mcpServers`, or null. */
export function serversProblem(value: unknown): string | null {
  if (value === undefined) return null;
  if (!AnyObject.safeParse(value).success)
    return 'mcpServers must be an object, such as {"files": {"command": "npx", "args": []}}';
  const problems = Object.entries(value as object).map(([name, entry]) => entryProblem(name, entry));
  return problems.find((problem) => problem !== null) ?? null;
}

/** A URL that is a variable or a reference counts as an origin of its own. */
function movesOrigin(earlier: string | undefined, later: string | undefined): boolean {
  const originOf = (url: string): string => (URL.canParse(url) ? new URL(url).origin : url);
  return earlier !== undefined && later !== undefined && originOf(earlier) !== originOf(later);
}

/** The servers that replace an earlier entry instead of merging with it: their kind or their URL's origin changed. */
export function serversToReplace(earlier: McpServers, later: McpServers): McpServers {
  const changed = Object.entries(later).filter(
    ([name, entry]) =>
      kindsOf({ ...earlier[name], ...entry }).length > 1 || movesOrigin(earlier[name]?.url, entry.url),
  );
  return Object.fromEntries(changed);
}

/** The servers that are on, once all layers are merged. */
export function enabledServers(servers: McpServers): [string, ServerEntry][] {
  const enabled = Object.entries(servers).filter(([, entry]) => !entry.disabled);
  for (const [name, entry] of enabled) {
    if (kindsOf(entry).length > 1) throw badInput(bothKinds(name));
    if (!entry.command && !entry.url)
      throw badInput(`mcpServers.${name} has no command and no url; give one`);
  }
  return enabled;
}
