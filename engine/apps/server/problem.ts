// Every failure of a request is answered as problem JSON (RFC 9457).
import { STATUS_CODES } from "node:http";
import { HTTPException } from "hono/http-exception";
import * as z from "zod";
import { type ErrorCode, LawfulError } from "../../base/errors.ts";
import { Overloaded } from "../hosting/session-pool.ts";

export const ProblemJson = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.string(),
    detail: z.string(),
    retry_after_seconds: z.int().optional(),
  })
  .meta({ id: "Problem" });

export class Problem extends Error {
  readonly status: number;
  readonly code: string;
  readonly retryAfterSeconds: number | undefined;

  /** `detail` names the cause and the fix. */
  constructor(status: number, code: string, detail: string, retryAfterSeconds?: number) {
    super(detail);
    this.status = status;
    this.code = code;
    this.retryAfterSeconds = retryAfterSeconds;
  }

  response(): Response {
    const { status, code, message: detail, retryAfterSeconds: seconds } = this;
    const body = {
      type: "about:blank",
      title: STATUS_CODES[status],
      status,
      code,
      detail,
      retry_after_seconds: seconds,
    };
    const headers = {
      "content-type": "application/problem+json",
      ...(seconds !== undefined && { "retry-after": String(seconds) }),
    };
    return new Response(JSON.stringify(body), { status, headers });
  }
}

export function notFound(what: string): Problem {
  return new Problem(404, "not_found", `there is no ${what}`);
}

/** The request is well formed, and asks for something that this server does not do. */
export function unsupported(detail: string): Problem {
  return new Problem(422, "unsupported", detail);
}

const STATUSES: Record<ErrorCode, number> = {
  bad_input: 400,
  conflict: 409,
  session_owned: 409,
  session_closed: 503,
  audit_failed: 409,
  journal_unreadable: 500,
  journal_unwritable: 503,
};

/** Null for an error that nobody foresaw. */
export function problemOf(error: unknown): Problem | null {
  if (error instanceof Problem) return error;
  if (error instanceof LawfulError) return new Problem(STATUSES[error.code], error.code, error.message);
  if (error instanceof Overloaded) return new Problem(429, "overloaded", error.message, 1);
  if (error instanceof HTTPException && error.status === 415)
    return new Problem(415, "bad_input", "the body must be JSON; send Content-Type: application/json");
  if (error instanceof HTTPException) return new Problem(error.status, "bad_input", error.message);
  return null;
}
