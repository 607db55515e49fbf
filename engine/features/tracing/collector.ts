// Posts to the collector that the standard variables name. The SDK's own exporter reads only process.env, and its
// sockets and retries keep a process alive, so a collector that hangs would delay the exit.
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { gzipSync } from "node:zlib";
import { parseKeyPairsIntoRecord } from "@opentelemetry/core";
import manifest from "../../../package.json" with { type: "json" };
import { LONGEST_TIMER_MS } from "../../base/clock.ts";
import { codeOf } from "../../base/errors.ts";
import { PROTOCOLS, type Protocol } from "./otlp.ts";

const PREFIX = "OTEL_EXPORTER_OTLP_";
const DEFAULT_TIMEOUT_MS = 10_000;
const RETRIED_STATUSES = [429, 502, 503, 504];

export interface Failure {
  /** It quotes nothing of the collector's, and no header. */
  cause: string;
  isTemporary: boolean;
  retryAfterMs?: number;
}

/** The variable for traces wins over the general one. */
function setting(env: NodeJS.ProcessEnv, name: string): string | undefined {
  return env[`${PREFIX}TRACES_${name}`]?.trim() || env[PREFIX + name]?.trim() || undefined;
}

function urlOf(env: NodeJS.ProcessEnv): URL {
  const given = setting(env, "ENDPOINT") ?? "";
  if (!/^https?:\/\//i.test(given) || !URL.canParse(given))
    throw new Error(
      `the endpoint in ${PREFIX}* is not an http or https URL; write one such as http://localhost:4318`,
    );
  const url = new URL(given);
  if (!env[`${PREFIX}TRACES_ENDPOINT`]?.trim()) url.pathname = url.pathname.replace(/\/?$/, "/v1/traces");
  return url;
}

function headersOf(env: NodeJS.ProcessEnv): Record<string, string> {
  const pairs = ["HEADERS", "TRACES_HEADERS"].flatMap((name) =>
    Object.entries(parseKeyPairsIntoRecord(env[PREFIX + name])),
  );
  if (pairs.some(([name, value]) => !/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[^\t\x20-\x7e]/.test(value)))
    throw new Error(`a header in ${PREFIX}* has a character that HTTP does not allow; correct it`);
  return Object.fromEntries(pairs.map(([name, value]) => [name.toLowerCase(), value]));
}

function fileOf(env: NodeJS.ProcessEnv, name: string): Buffer | undefined {
  const file = setting(env, name);
  try {
    return file === undefined ? undefined : readFileSync(file);
  } catch (error) {
    throw new Error(`the file in ${PREFIX}${name} cannot be read (${codeOf(error)}); correct it`);
  }
}

export class Collector {
  readonly protocol: Protocol;
  /** For one batch, with its retries. */
  readonly timeoutMs: number;
  readonly #url: URL;
  readonly #headers: Record<string, string>;
  readonly #agent: http.Agent;

  /** Throws if a variable is wrong. */
  constructor(env: NodeJS.ProcessEnv) {
    const protocol = setting(env, "PROTOCOL") ?? "http/protobuf";
    if (protocol !== "http/protobuf" && protocol !== "http/json")
      throw new Error(
        `${PREFIX}PROTOCOL must be http/protobuf or http/json; use the collector's HTTP port, usually 4318`,
      );
    this.protocol = protocol;
    const timeout = Number(setting(env, "TIMEOUT"));
    this.timeoutMs = timeout >= 1 ? Math.min(Math.floor(timeout), LONGEST_TIMER_MS) : DEFAULT_TIMEOUT_MS;
    this.#url = urlOf(env);
    this.#headers = {
      "user-agent": `${manifest.name}/${manifest.version}`,
      ...headersOf(env),
      "content-type": PROTOCOLS[protocol].contentType,
      ...(setting(env, "COMPRESSION") === "gzip" && { "content-encoding": "gzip" }),
    };
    const [ca, cert, key] = ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"].map((name) =>
      fileOf(env, name),
    );
    this.#agent =
      this.#url.protocol === "https:"
        ? new https.Agent({ keepAlive: true, ca, cert, key })
        : new http.Agent({ keepAlive: true });
  }

  /** Null if it was accepted. */
  post(body: Buffer, signal: AbortSignal): Promise<Failure | null> {
    return new Promise((resolve) => {
      const options = { method: "POST", headers: this.#headers, agent: this.#agent, signal };
      const request = (this.#url.protocol === "https:" ? https : http).request(this.#url, options);
      request.on("socket", (socket) => socket.unref());
      request.on("error", (error) =>
        resolve({
          cause: signal.aborted ? "no answer in time" : (codeOf(error) ?? "no connection"),
          isTemporary: true,
        }),
      );
      request.on("response", (response) => {
        const { statusCode: status = 0, headers } = response.on("error", () => {}).resume();
        const retryAfterMs = Number(headers["retry-after"]) * 1000 || undefined;
        const failure = {
          cause: `HTTP ${status}`,
          isTemporary: RETRIED_STATUSES.includes(status),
          retryAfterMs,
        };
        resolve(status >= 200 && status < 300 ? null : failure);
      });
      request.end(this.#headers["content-encoding"] === "gzip" ? gzipSync(body) : body);
    });
  }

  close(): void {
    this.#agent.destroy();
  }
}
