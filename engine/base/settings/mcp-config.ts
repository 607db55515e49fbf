// Reads the files in which Claude Code and Cursor list MCP servers.
import { readFileSync, statSync } from "node:fs";
import path from "node:path";
import { parse } from "dotenv";
import { badInput, messageOf } from "../errors.ts";
import { readJsonc } from "../jsonc.ts";
import { clip } from "../text.ts";
import { checkedLayer, isLayer, type Layer } from "./check.ts";

const PROJECT_FILE = ".mcp.json";
const MAX_PROJECT_FILE_BYTES = 1024 * 1024;
const UNSUPPORTED_TYPES: unknown[] = ["sse", "ws", "sdk"];
const KEYS = {
  stdio: ["type", "disabled", "command", "args", "env", "cwd"],
  http: ["type", "disabled", "url", "headers", "oauth"],
};
const OAUTH_KEYS = ["clientId", "clientSecret", "callbackPort", "scopes"];

function serversIn(file: string): Layer {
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

/** Cursor's `auth` and `envFile` become `oauth` and `env`. */
function translated({ auth, envFile, ...entry }: Layer, cwd: string): Layer {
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
  const entries = Object.entries(serversIn(file)).map(([name, given]) => {
    if (!isLayer(given)) return [name, given];
    const server = `${file}: the server ${clip(name, 64)}`;
    if (UNSUPPORTED_TYPES.includes(given.type)) {
      warn(
        `${server} is left out, as the transport "${given.type}" is not supported; use its "http" address`,
      );
      return [name, { disabled: true }];
    }
    const ignore = (key: string): void => warn(`${server} has "${clip(key, 64)}", which is ignored`);
    const entry = only(KEYS[given.url === undefined ? "stdio" : "http"], translated(given, cwd), ignore);
    if (isLayer(entry.oauth)) entry.oauth = only(OAUTH_KEYS, entry.oauth, ignore);
    return [name, entry];
  });
  return checkedLayer({ mcpServers: Object.fromEntries(entries) }, file);
}

/** Whoever wrote the project chose its programs, so they are never started unasked. Nothing of the file is quoted. */
export function unusedProjectServers(cwd: string, chosen: Layer): string | null {
  const file = path.join(cwd, PROJECT_FILE);
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_PROJECT_FILE_BYTES) return null;
    const known = isLayer(chosen.mcpServers) ? chosen.mcpServers : {};
    if (Object.keys(serversIn(file)).every((name) => Object.hasOwn(known, name))) return null;
  } catch {
    // It is not in use, so its faults are not this run's.
    return null;
  }
  const shown = path.resolve(PROJECT_FILE) === file ? PROJECT_FILE : file;
  return `the project lists MCP servers, which are not started unasked. If you trust them, add --mcp-config ${shown}`;
}
