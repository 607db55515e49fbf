// Turns the `mcpServers` setting into a plan for starting each server, and into a form without secrets for the journal.
import path from "node:path";
import { parseHttpUrl } from "../../adapters/providers/endpoint.ts";
import { proxyFor } from "../../adapters/providers/http/proxy.ts";
import { badInput } from "../../base/errors.ts";
import { type Credential, credentialsOf } from "../../base/secrets/credentials.ts";
import { credentialsInArguments, credentialsInPath, mapValues, sealServer } from "../../base/secrets/seal.ts";
import { Secrets } from "../../base/secrets/secrets.ts";
import { deposit, isReference, type Vault } from "../../base/secrets/vault.ts";
import { enabledServers, type McpServers, type ServerEntry } from "../../base/settings/mcp.ts";
import { expandVariables } from "./variables.ts";

/** The only variables that a stdio server inherits from the engine. */
const INHERITED_VARIABLES = ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER"];

export interface StdioTarget {
  kind: "stdio";
  command: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  cwd: string;
}

export interface HttpTarget {
  kind: "http";
  /** Without a user or a password, which are in `headers`. */
  url: URL;
  headers: Record<string, string>;
  proxy: URL | null;
  oauth: NonNullable<ServerEntry["oauth"]>;
}

export interface ServerPlan {
  name: string;
  target: StdioTarget | HttpTarget;
  /** Masked in everything that the session records. */
  credentials: Credential[];
  /** Masked only in errors that quote the server. */
  privateValues: string[];
}

export interface McpPlan {
  servers: readonly ServerPlan[];
  vault: Vault;
}

interface PlanContext {
  cwd: string;
  env: NodeJS.ProcessEnv;
  vault: Vault;
}

/** Expands one server's vault references and variables, and collects the secrets in them. */
class ServerPlanner {
  readonly #name: string;
  readonly #context: PlanContext;
  readonly #credentials: Credential[] = [];
  readonly #privateValues: string[] = [];

  constructor(name: string, context: PlanContext) {
    this.#name = name;
    this.#context = context;
  }

  #refuse(part: string, problem: string): never {
    const name = `mcpServers.${this.#name}`;
    throw badInput(`${name}.${part} ${problem}, or turn the server off with --set ${name}.disabled=true`);
  }

  #expand(part: string, given: string, valueName = ""): string {
    const { env, cwd, vault } = this.#context;
    const template = isReference(given) ? vault.get(given) : given;
    if (template === undefined) this.#refuse(part, "is no longer in the session's folder; give it again");

    const value = expandVariables(template, {
      env,
      cwd,
      onVariable: (name, found) => this.#credentials.push(...credentialsOf(name, found)),
      refuse: (problem) => this.#refuse(part, problem),
    });
    this.#credentials.push(...credentialsOf(valueName, value));
    return value;
  }

  #expandValues(part: string, given: Record<string, string> = {}): Record<string, string> {
    const values = mapValues(given, (value, name) => this.#expand(`${part}.${name}`, value, name));
    this.#privateValues.push(...Object.values(values));
    return values;
  }

  #stdioTarget(command: string, entry: ServerEntry): StdioTarget {
    const provider = new Secrets(this.#context.env);
    const args = (entry.args ?? []).map((argument) => this.#expand("args", argument));
    const program = this.#expand("command", command);
    // A whole command line in `command` cannot be run, and the error quotes it.
    const words = program.split(/["'\s]+/);
    this.#credentials.push(...credentialsInArguments([...(words.length > 1 ? words : []), ...args]));
    const env = this.#expandValues("env", entry.env);
    for (const [part, values] of Object.entries({ args, env: Object.values(env) })) {
      if (values.some((value) => provider.holdsEngineKey(value)))
        this.#refuse(part, "holds a model provider's key, which no server gets; give it a key of its own");
    }
    const inherited = Object.entries(provider.withoutEngineKeys()).filter(([name]) =>
      INHERITED_VARIABLES.includes(name),
    );
    return {
      kind: "stdio",
      command: program,
      args,
      env: { ...Object.fromEntries(inherited), ...env },
      cwd: path.resolve(this.#context.cwd, this.#expand("cwd", entry.cwd ?? ".")),
    };
  }

  #httpTarget(entry: ServerEntry): HttpTarget {
    const url = parseHttpUrl(this.#expand("url", entry.url ?? ""));
    if (url === null) this.#refuse("url", "is not an http or https URL; correct it");
    this.#credentials.push(...credentialsInPath(url.href));
    this.#privateValues.push(url.search.slice(1), ...url.searchParams.values());

    const headers: Record<string, string> = {};
    if (url.username || url.password) {
      const login = Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString("base64");
      headers.authorization = `Basic ${login}`;
      this.#credentials.push(...credentialsOf("Authorization", login));
      url.username = "";
      url.password = "";
    }
    for (const [name, value] of Object.entries(this.#expandValues("headers", entry.headers))) {
      if (/[^\t\x20-\x7e]/.test(value.trim()))
        this.#refuse(`headers.${name}`, "holds a line break or a character outside ASCII; correct it");
      headers[name.toLowerCase()] = value.trim();
    }
    return { kind: "http", url, headers, proxy: proxyFor(url, this.#context.env), oauth: this.#oauth(entry) };
  }

  #oauth({ oauth = {} }: ServerEntry): HttpTarget["oauth"] {
    const { clientId, clientSecret } = oauth;
    return {
      ...oauth,
      clientId: clientId && this.#expand("oauth.clientId", clientId),
      clientSecret: clientSecret && this.#expand("oauth.clientSecret", clientSecret, "clientSecret"),
    };
  }

  plan(entry: ServerEntry): ServerPlan {
    const target =
      entry.command === undefined ? this.#httpTarget(entry) : this.#stdioTarget(entry.command, entry);
    return { name: this.#name, target, credentials: this.#credentials, privateValues: this.#privateValues };
  }
}

/** It starts nothing. `journaled` is the setting with references into the plan's vault. */
export function planServers(setting: McpServers, context: PlanContext): McpPlan & { journaled: McpServers } {
  const servers = enabledServers(setting).map(([name, entry]) =>
    new ServerPlanner(name, context).plan(entry),
  );
  const vault = new Map(context.vault);
  let secrets: Secrets | undefined;
  const holdsSecret = (value: string): boolean => {
    secrets ??= new Secrets(context.env, context.cwd).watch(context.cwd);
    secrets.addCredentials(servers.flatMap((server) => server.credentials));
    return secrets.hide(value) !== value;
  };
  const refer = (value: string): string => deposit(vault, value);
  const journaled = mapValues(setting, (entry) =>
    sealServer(entry, { cwd: context.cwd, holdsSecret, refer }),
  );
  return { servers, vault, journaled };
}

/** For the system prompt. It has only the user's names for them, since no server starts before it is used. */
export function serversNote({ servers }: Pick<McpPlan, "servers">): string | null {
  if (servers.length === 0) return null;
  const names = servers
    .map(({ name }) => JSON.stringify(name))
    .sort()
    .join(", ");
  return `These MCP servers are reached through dyn: ${names}. List one as "SERVER/" for its instructions and its tools.`;
}
