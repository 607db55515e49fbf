// Gives each way an attempt can fail its kind and its words. Statuses and codes decide.
// Prose counts only for an overflow, which most servers give no code.
import type { IncomingHttpHeaders } from "node:http";
import { MAX_COUNT } from "../../model/count.ts";
import type { FailureKind } from "../../model/retry.ts";
import { codeOf, messageOf } from "../errors.ts";
import { MAX_MESSAGE_CHARACTERS } from "./bounds.ts";
import type { Endpoint } from "./endpoint.ts";
import { asCount, asFields, asText, type Fields, parseJson } from "./fields.ts";
import { excessIn } from "./overflow.ts";

/** Ends an attempt. Decoders throw it; `send` turns it into a value. */
export class Fault extends Error {
  readonly kind: FailureKind;
  readonly statedWindow: number | undefined;

  constructor(kind: FailureKind, message: string, statedWindow?: number) {
    super(message);
    this.kind = kind;
    this.statedWindow = statedWindow;
  }
}

const KIND_OF_CODE: ReadonlyMap<unknown, FailureKind> = new Map([
  ["insufficient_quota", "quota"],
  ["quota_exceeded", "quota"],
  ["usage_limit_reached", "quota"],
  ["billing_hard_limit_reached", "quota"],
  ["exceeded_current_quota_error", "quota"],
  ["rate_limit_error", "rate_limit"],
  ["rate_limit_exceeded", "rate_limit"],
  ["overloaded_error", "overloaded"],
  ["server_is_overloaded", "overloaded"],
  ["authentication_error", "auth"],
  ["permission_error", "auth"],
  ["billing_error", "auth"],
  ["invalid_request_error", "rejected"],
  ["invalid_prompt", "rejected"],
]);

function kindOfCode(error: Fields): FailureKind | undefined {
  return KIND_OF_CODE.get(error.code) ?? KIND_OF_CODE.get(error.type);
}

function kindOfStatus(status: number, error: Fields): FailureKind {
  if (status === 401 || status === 402 || status === 403) return "auth";
  if (status === 429) return kindOfCode(error) === "quota" ? "quota" : "rate_limit";
  if (status === 503 || status === 529) return "overloaded";
  return status >= 500 || status === 408 ? "server" : "rejected";
}

/** Servers nest the error under "error", give a bare string there, or use the top level. */
function errorIn(body: unknown): Fields {
  const outer = asFields(Array.isArray(body) ? body[0] : body);
  return typeof outer.error === "string" ? { message: outer.error } : asFields(outer.error ?? outer);
}

/** These say only that something went wrong, so an overflow may be behind them. */
const VAGUE_KINDS: readonly FailureKind[] = ["rejected", "server", "stream"];

const FIX_FOR_OVERFLOW =
  'the request is too long; if compaction is "off", turn it on or use a model with a larger window';
const FIX_FOR_OUTPUT_LIMIT = "set maxOutputTokens well below the model's window";

interface Report {
  /** As far as the status and the code tell. */
  kind: FailureKind;
  status: number;
  error: Fields;
  source: string;
  fix: string | null;
  said: string;
}

/** The fix comes before the server's words, which may be cut. */
function faultOf({ kind, status, error, source, fix, said }: Report): Fault {
  const worded = (advice: string | null): string => `${source}${advice ? ` (${advice})` : ""}: ${said}`;
  const excess = VAGUE_KINDS.includes(kind) ? excessIn(status, { ...error, message: said }) : null;
  if (excess === null) return new Fault(kind, worded(fix));
  if (excess.of === "output") return new Fault("rejected", worded(FIX_FOR_OUTPUT_LIMIT));
  return new Fault("overflow", worded(FIX_FOR_OVERFLOW), excess.window);
}

/** An error that came with HTTP 200. Gateways put the status that they met in its code. */
export function faultOfEvent(event: unknown): Fault {
  const error = errorIn(event);
  const status = asCount(error.code) ?? 0;
  const kind = status >= 400 && status < 600 ? kindOfStatus(status, error) : (kindOfCode(error) ?? "stream");
  const said = asText(error.message) || JSON.stringify(event);
  return faultOf({ kind, status, error, source: "the provider reported an error", fix: null, said });
}

function fixForStatus(status: number, kind: FailureKind, endpoint: Endpoint): string | null {
  if (kind === "quota" || status === 402) return "check the account's plan and balance";
  if (kind === "auth") return `check ${endpoint.keyVariable}`;
  if (status === 404 || status === 405) return `check the model's name and ${endpoint.urlVariable}`;
  if (status === 407) return "check the credentials in HTTPS_PROXY or HTTP_PROXY";
  if (status >= 300 && status < 400) return `redirects are not followed, so correct ${endpoint.urlVariable}`;
  return null;
}

/** A response that is not an event stream. */
export function faultOfResponse(status: number, body: string, endpoint: Endpoint): Fault {
  const json = parseJson(body);
  if (status >= 200 && status < 300) {
    if (asFields(json).error) return faultOfEvent(json);
    const fix = `check that ${endpoint.urlVariable} is the API's address`;
    return new Fault("rejected", `${endpoint.label} did not answer with an event stream (${fix}): ${body}`);
  }
  const error = errorIn(json);
  const kind = kindOfStatus(status, error);
  const fix = fixForStatus(status, kind, endpoint);
  const said = asText(error.message) || body.trim() || "no reason given";
  return faultOf({ kind, status, error, source: `HTTP ${status} from ${endpoint.label}`, fix, said });
}

const CERTIFICATE_CODE = /CERT|^UNABLE_TO_|^INVALID_(CA|PURPOSE)$/;
const NOT_TLS_CODE = /^ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG)$/;

export function faultOfSocket(error: unknown, endpoint: Endpoint, proxy: URL | null): Fault {
  const code = codeOf(error) ?? "";
  const cause = messageOf(error) || code;
  const target = proxy === null ? endpoint.label : `${endpoint.label} through the proxy ${proxy.origin}`;
  if (CERTIFICATE_CODE.test(code)) {
    const fix = "to trust a private authority, set NODE_EXTRA_CA_CERTS";
    return new Fault("rejected", `the certificate of ${target} was refused (${fix}): ${cause}`);
  }
  if (code === "EPROTO" || NOT_TLS_CODE.test(code)) {
    const fix = `check whether ${endpoint.urlVariable} should start with http://`;
    return new Fault("rejected", `no TLS connection to ${target} (${fix}): ${cause}`);
  }
  const absent = code === "ECONNREFUSED" || code === "ENOTFOUND";
  const fix = absent ? ` (check ${endpoint.urlVariable} and that the server runs)` : "";
  return new Fault("connection", `the connection to ${target} failed${fix}: ${cause}`);
}

const DECIMAL = /^\d+(\.\d+)?$/;

export function retryAfterMs(headers: IncomingHttpHeaders): number | null {
  const bounded = (ms: number): number => Math.min(Math.max(0, Math.ceil(ms)), MAX_COUNT);
  const millis = asText(headers["retry-after-ms"]);
  if (DECIMAL.test(millis)) return bounded(Number(millis));
  const after = headers["retry-after"] ?? "";
  if (DECIMAL.test(after)) return bounded(Number(after) * 1000);
  if (!after.endsWith("GMT") || Number.isNaN(Date.parse(after))) return null;
  // The server's own clock, where it gives it, so that a wrong clock here does not matter.
  const now = Date.parse(headers.date ?? "") || Date.now();
  return bounded(Date.parse(after) - now);
}

/** A shorter key is a placeholder for a local server, and blanking it would garble ordinary words. */
const SHORTEST_SECRET = 8;

/** One bounded line that is safe to print and to journal, even if the server echoed the key. */
export function presentable(message: string, key: string | null): string {
  const masked = key !== null && key.length >= SHORTEST_SECRET ? message.replaceAll(key, "[key]") : message;
  const line = masked.replace(/[\s\p{Cc}]+/gu, " ").trim();
  const fits = line.length <= MAX_MESSAGE_CHARACTERS;
  return (fits ? line : `${line.slice(0, MAX_MESSAGE_CHARACTERS - 1)}…`).toWellFormed();
}
