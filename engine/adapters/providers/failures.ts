// Builds the error for a failed attempt. model/turn/failure.ts decides its kind; this file writes the message.

import type { IncomingHttpHeaders } from "node:http";
import { MAX_COUNT } from "../../../model/common/count.ts";
import { NO_USAGE } from "../../../model/common/usage.ts";
import { classifyConnectionProblem, classifyError, type ErrorFacts } from "../../../model/turn/failure.ts";
import type { OptionalPart } from "../../../model/turn/omission.ts";
import type { FailureKind } from "../../../model/turn/retry.ts";
import { codeOf, messageOf } from "../../base/errors.ts";
import { parseJson } from "../../base/parse-json.ts";
import { Masker } from "../../base/secrets/masker.ts";
import type { AttemptOutcome } from "../../core/provider.ts";
import type { Endpoint } from "./endpoint.ts";
import { causeIn, errorIn, errorText, rejectedPartIn } from "./error-body.ts";
import { asCount, asFields, asText, type Fields } from "./fields.ts";
import { MAX_MESSAGE_CHARACTERS } from "./limits.ts";
import { overflowIn } from "./overflow.ts";

interface AttemptErrorDetails {
  statedWindow?: number | undefined;
  blamed?: OptionalPart | undefined;
  /** From the error's body. `withRequestId` prefers one from the headers. */
  requestId?: string;
}

/** Ends an attempt. Decoders throw it; `send` turns it into a value. */
export class AttemptError extends Error {
  readonly kind: FailureKind | "bad_call";
  readonly details: AttemptErrorDetails;

  constructor(kind: AttemptError["kind"], message: string, details: AttemptErrorDetails = {}) {
    super(message);
    this.kind = kind;
    this.details = details;
  }
}

/** The outcome of an attempt that never reached the provider. */
export function notSent(kind: FailureKind, message: string): AttemptOutcome {
  const failure = { kind, retryAfterMs: null, silentMs: 0 };
  return { kind: "failure", failure, status: null, message, usage: NO_USAGE };
}

export const CANCELLED = notSent("aborted", "the request was cancelled");

function suggestedFix(
  kind: FailureKind,
  { status, cause, tooLong }: ErrorFacts,
  endpoint: Endpoint | null,
): string | null {
  if (kind === "quota") return "check the account's plan and balance";
  if (cause === "policy")
    return "the provider's policy blocked it; rewind to before the cause, or use another model";
  if (kind === "overflow")
    return 'the request is too long; if compaction is "off", turn it on or use a model with a larger window';
  if (kind === "rejected" && tooLong === "output") return "set maxOutputTokens well below the model's window";
  if (endpoint === null || status === null) return null;
  if (kind === "auth") return `check ${endpoint.keyVariable}`;
  if (status === 404 || status === 405) return `check the model's name and ${endpoint.urlVariable}`;
  if (status === 407) return "check the credentials in HTTPS_PROXY or HTTP_PROXY";
  return status < 400 ? `redirects are not followed, so correct ${endpoint.urlVariable}` : null;
}

interface ProviderError {
  status: number | null;
  body: unknown;
  /** What to quote if the error has no message. */
  text: string;
  source: string;
  endpoint: Endpoint | null;
}

function toAttemptError({ status, body, text, source, endpoint }: ProviderError): AttemptError {
  const given = errorIn(body);
  const error: Fields = errorText(given) === "" ? { ...given, message: text } : given;
  const overflow = overflowIn(status, error);
  const facts = { status, cause: causeIn(error), tooLong: overflow?.of ?? null };
  const kind = classifyError(facts);
  // The model reads this one, so it has only the server's message.
  if (kind === "bad_call") return new AttemptError(kind, errorText(error));

  const fix = suggestedFix(kind, facts, endpoint);
  // The fix comes before the server's message, which may be truncated.
  return new AttemptError(kind, `${source}${fix ? ` (${fix})` : ""}: ${errorText(error)}`, {
    statedWindow: kind === "overflow" && overflow?.of === "input" ? overflow.window : undefined,
    blamed: facts.cause === "policy" ? undefined : rejectedPartIn(error),
    requestId: asText(asFields(body).request_id) || asText(asFields(body).id),
  });
}

/** An error that came with HTTP 200. Gateways put the upstream status in its code. */
export function errorFromEvent(event: unknown): AttemptError {
  const code = asCount(errorIn(event).code) ?? 0;
  const status = code >= 400 && code < 600 ? code : null;
  const source = "the provider reported an error";
  return toAttemptError({ status, body: event, text: JSON.stringify(event), source, endpoint: null });
}

/** A response that is not an event stream. */
export function errorFromResponse(status: number, text: string, endpoint: Endpoint): AttemptError {
  const body = parseJson(text);
  if (status >= 200 && status < 300) {
    if (asFields(body).error) return errorFromEvent(body);
    const fix = `check that ${endpoint.urlVariable} is the API's address`;
    return new AttemptError(
      classifyConnectionProblem("not_event_stream"),
      `${endpoint.label} did not answer with an event stream (${fix}): ${text}`,
    );
  }
  const source = `HTTP ${status} from ${endpoint.label}`;
  return toAttemptError({ status, body, text: text.trim() || "no reason given", source, endpoint });
}

const ID_HEADERS = ["request-id", "x-request-id", "x-generation-id", "x-amzn-requestid", "apim-request-id"];

/** Adds the id that the provider's support asks for, before the server's message, which may be truncated. */
export function withRequestId({ message, details }: AttemptError, headers: IncomingHttpHeaders = {}): string {
  const ids = [...ID_HEADERS.map((name) => asText(headers[name])), details.requestId ?? ""];
  const id = ids.find((text) => /^[\w.:-]{1,100}$/.test(text));
  return id === undefined ? message : message.replace(/: |$/, (colon) => ` [request ${id}]${colon}`);
}

const CERTIFICATE_CODE = /CERT|^UNABLE_TO_|^INVALID_(CA|PURPOSE)$/;
const NOT_TLS_CODE = /^ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG)$/;

export function errorFromSocket(error: unknown, endpoint: Endpoint, proxy: URL | null): AttemptError {
  const code = codeOf(error) ?? "";
  const cause = messageOf(error) || code;
  const target = proxy === null ? endpoint.label : `${endpoint.label} through the proxy ${proxy.origin}`;
  if (CERTIFICATE_CODE.test(code)) {
    const fix = "to trust a private authority, set NODE_EXTRA_CA_CERTS";
    return new AttemptError(
      classifyConnectionProblem("bad_certificate"),
      `the certificate of ${target} was refused (${fix}): ${cause}`,
    );
  }
  if (code === "EPROTO" || NOT_TLS_CODE.test(code)) {
    const fix = `check whether ${endpoint.urlVariable} should start with http://`;
    return new AttemptError(
      classifyConnectionProblem("not_tls"),
      `no TLS connection to ${target} (${fix}): ${cause}`,
    );
  }
  const absent = code === "ECONNREFUSED" || code === "ENOTFOUND";
  const fix = absent ? ` (check ${endpoint.urlVariable} and that the server runs)` : "";
  return new AttemptError(
    classifyConnectionProblem("network"),
    `the connection to ${target} failed${fix}: ${cause}`,
  );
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

/** A shorter key is a placeholder for a local server, and masking it would garble ordinary words. */
const MIN_SECRET_LENGTH = 8;

/** One bounded line that is safe to print and to journal, even if the server echoed the key or a header. */
export function sanitizeMessage(message: string, endpoint: Endpoint | null): string {
  const { "anthropic-beta": _, ...headers } = endpoint?.extraHeaders ?? {};
  const values = [
    endpoint?.key ?? "",
    ...Object.values(headers).map((value) => value.replace(/^(bearer|basic) +/i, "")),
  ];
  const masked = new Masker(values.filter((value) => value.length >= MIN_SECRET_LENGTH)).mask(message);
  const line = masked.replace(/[\s\p{Cc}]+/gu, " ").trim();
  const fits = line.length <= MAX_MESSAGE_CHARACTERS;
  return (fits ? line : `${line.slice(0, MAX_MESSAGE_CHARACTERS - 1)}…`).toWellFormed();
}
