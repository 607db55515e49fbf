// Reads the files in which Claude Code and Cursor list MCP servers.
import { existsSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { parse } from "dotenv";
import { badInput, messageOf } from "../errors.ts";
import { readJsonc } from "../jsonc.ts";
import { clip } from "../text.ts";
import { checkedLayer, isLayer, type Layer } from "./check.ts";
import type { McpServers } from "./mcp.ts";

const PROJECT_FILE = ".mcp.json";
const MAX_PROJECT_FILE_BYTES = 1024 * 1024;
const UNSUPPORTED_TYPES: unknown[] = ["sse", "ws", "sdk"];
const KEYS = {
  stdio: ["type", "disabled", "command", "args", "env", "cwd"],
  http: ["type", "disabled", "url", "headers", "oauth"],
};
const OAUTH_KEYS = ["clientId", "clientSecret", "callbackPort", "scopes"];
const WORD = /(?:\$\{[^}]*\}|"[^"]*"|'[^']*'|\S)+/g;

function serversIn(file: string): Layer {
  // The JSON may hold keys, so it must not be quoted as a file that is missing.
  if (/^\s*\{\s*"/.test(file))
    throw badInput("--mcp-config takes a file's path, and not JSON; save the JSON in a file");
  const json = readJsonc(file);
  if (isLayer(json) && isLayer(json.mcpServers)) return json.mcpServers;
  throw badInput(`${file} lists no servers; write {"mcpServers": {"NAME": {"command": "…"}}}`);
}

/** Its values are literal, so nothing in them may be expanded later. */
function variablesIn(envFile: string, cwd: string): Layer {
  const file = path.resolve(
    cwd,
    envFile
      .replace(/^\$\{workspaceFolder\}/, ".")
      .replace(/^(~|\$\{userHome\})(?=\/)/, () => process.env.HOME ?? ""),
  );
  try {
    const variables = Object.entries(parse(readFileSync(file)));
    return Object.fromEntries(variables.map(([name, value]) => [name, value.replaceAll("${", () => "$${")]));
  } catch (error) {
    throw badInput(
      `cannot read the envFile ${file} (${messageOf(error)}); check the path and its permissions`,
    );
  }
}

/** Some files have a whole command line in `command`. A path with spaces stays whole. */
function wordsOf(command: string, cwd: string): string[] {
  const exists = (file: string): boolean => existsSync(path.resolve(cwd, file));
  const words = (command.match(WORD) ?? []).map((word) => word.replace(/(["'])(.*?)\1/gs, "$2"));
  const [first = ""] = words;
  const isProgram =
    /^[\w.+-]+$/.test(first) || (exists(first) && statSync(path.resolve(cwd, first)).isFile());
  return isProgram && !exists(command) ? words : [command];
}

function isUnsupported(entry: unknown): boolean {
  return isLayer(entry) && UNSUPPORTED_TYPES.includes(entry.type);
}

/** Cursor's `auth` and `envFile` become `oauth` and `env`. */
function translated({ auth, envFile, ...entry }: Layer, cwd: string): Layer {
  const args = entry.args ?? [];
  if (typeof entry.command === "string" && Array.isArray(args)) {
    const [command, ...words] = wordsOf(entry.command, cwd);
    // Even if there are none, or it would get the arguments of another program of this name in the settings.
    Object.assign(entry, { command, args: [...words, ...args] });
  }
  if (isLayer(auth)) {
    const scopes = Array.isArray(auth.scopes) ? auth.scopes.join(" ") : auth.scopes;
    entry.oauth = { clientId: auth.CLIENT_ID, clientSecret: auth.CLIENT_SECRET, scopes: scopes || undefined };
  }
  if (typeof envFile === "string" && !entry.disabled)
    entry.env = { ...variablesIn(envFile, cwd), ...(isLayer(entry.env) && entry.env) };
  return entry;
}

function only(keys: readonly string[], layer: Layer, onOther: (key: string) => void): Layer {
  const isEmpty = (value: unknown): boolean =>
    typeof value === "object" && Object.keys(value ?? {}).length === 0;
  for (const [key, value] of Object.entries(layer)) if (!keys.includes(key) && !isEmpty(value)) onOther(key);
  return Object.fromEntries(
    Object.entries(layer).filter(([key, value]) => keys.includes(key) && value !== undefined),
  );
}

/** The file's servers as a layer of settings. What only another program understands is named, and left out. */
export function mcpConfigLayer(file: string, cwd: string, warn: (message: string) => void): Layer {
  const entries = Object.entries(serversIn(file)).flatMap(([name, given]) => {
    if (!isLayer(given)) return [[name, given]];
    const server = `${file}: the server ${clip(name, 64)}`;
    if (isUnsupported(given)) {
      warn(
        `${server} is left out, as the transport "${given.type}" is not supported; use its "http" address`,
      );
      return [];
    }
    const ignore = (key: string): void => warn(`${server} has "${clip(key, 64)}", which is ignored`);
    const entry = only(KEYS[given.url === undefined ? "stdio" : "http"], translated(given, cwd), ignore);
    if (isLayer(entry.oauth)) entry.oauth = only(OAUTH_KEYS, entry.oauth, ignore);
    return [[name, entry]];
  });
  return checkedLayer({ mcpServers: Object.fromEntries(entries) }, file);
}

/** The servers that `asked` lists, and that stay off because an earlier layer has turned them off. */
export function serversLeftOff(earlier: Layer, asked: Layer): string[] {
  const [before, now] = [earlier, asked].map(({ mcpServers }) => (mcpServers ?? {}) as McpServers);
  return Object.keys(now ?? {}).filter(
    (name) => before?.[name]?.disabled && now?.[name]?.disabled === undefined,
  );
}

/** Whoever wrote the project chose its programs, so they are never started unasked. Nothing of the file is quoted. */
export function unusedProjectServers(cwd: string, chosen: Layer): string | null {
  const file = path.join(cwd, PROJECT_FILE);
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_PROJECT_FILE_BYTES) return null;
    const known = isLayer(chosen.mcpServers) ? chosen.mcpServers : {};
    const servers = Object.entries(serversIn(file));
    if (servers.every(([name, entry]) => Object.hasOwn(known, name) || isUnsupported(entry))) return null;
  } catch {
    // It is not in use, so its faults are not this run's.
    return null;
  }
  const shown = path.resolve(PROJECT_FILE) === file ? PROJECT_FILE : file;
  return `the project lists MCP servers, which are not started unasked. If you trust them, add --mcp-config ${shown}`;
}
