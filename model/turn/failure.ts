// Which kind of failure a provider's error is. The kind decides whether the request is ever sent again.
import { match, P } from "ts-pattern";
import * as z from "zod";
import type { FailureKind } from "./retry.ts";

/** What the error's code or message says, as the engine read them. */
export const ErrorCause = z.enum([
  "unstated",
  "quota", // an empty balance or a spending cap
  "policy", // a usage policy or a content filter
  "bad_call", // the server could not parse the model's tool call
  "unsupported", // the server's set-up or the model's chat template cannot take the request
  "rate_limit",
  "overloaded",
  "auth",
  "invalid",
]);
export type ErrorCause = z.infer<typeof ErrorCause>;

export const ErrorFacts = z.strictObject({
  /** Null for an error inside a stream that names no status. */
  status: z.int().min(300).max(599).nullable(),
  cause: ErrorCause,
  /** What it says is too long. Compaction cannot help if the output limit alone fills the window. */
  tooLong: z.enum(["input", "output"]).nullable(),
});
export type ErrorFacts = z.infer<typeof ErrorFacts>;

/** An attempt that got no answer from the provider's API. */
export const ConnectionProblem = z.enum([
  "network", // refused, reset, timed out, or the host was not found
  "bad_certificate",
  "not_tls", // https to a server that speaks plain HTTP
  "not_event_stream", // a 2xx from something that is not the API
]);
export type ConnectionProblem = z.infer<typeof ConnectionProblem>;

/** A key command is asked for a new token after these. */
export function isKeyRefused(status: number | null): boolean {
  return status === 401 || status === 403;
}

function kindOfStatus(status: number): FailureKind {
  return match(status)
    .when(isKeyRefused, (): FailureKind => "auth")
    .with(402, (): FailureKind => "quota")
    .with(429, (): FailureKind => "rate_limit")
    .with(P.union(503, 529), (): FailureKind => "overloaded")
    .with(408, (): FailureKind => "server")
    .otherwise((): FailureKind => (status >= 500 ? "server" : "rejected"));
}

function kindInStream(cause: ErrorCause): FailureKind {
  return match(cause)
    .with("rate_limit", (): FailureKind => "rate_limit")
    .with("overloaded", (): FailureKind => "overloaded")
    .with("auth", (): FailureKind => "auth")
    .with("invalid", (): FailureKind => "rejected")
    .otherwise((): FailureKind => "stream");
}

/** These say only that something went wrong, so the error's message may tell more. */
export function isGenericFailure(kind: FailureKind): boolean {
  return kind === "rejected" || kind === "server" || kind === "stream";
}

/** "bad_call" is not a failed request: the model replied, and is told what was wrong. */
export function classifyError({ status, cause, tooLong }: ErrorFacts): FailureKind | "bad_call" {
  const kind = status === null ? kindInStream(cause) : kindOfStatus(status);
  // The cause comes first, because providers report these causes under any status.
  return match({ cause, tooLong, isGeneric: isGenericFailure(kind) })
    .with({ cause: "quota" }, (): FailureKind => "quota")
    .with({ cause: P.union("policy", "unsupported") }, (): FailureKind => "rejected")
    .with({ cause: "bad_call" }, (): "bad_call" => "bad_call")
    .with({ tooLong: "input", isGeneric: true }, (): FailureKind => "overflow")
    .with({ tooLong: "output", isGeneric: true }, (): FailureKind => "rejected")
    .otherwise(() => kind);
}

export function classifyConnectionProblem(problem: ConnectionProblem): FailureKind {
  return match(problem)
    .with("network", (): FailureKind => "connection")
    .with("bad_certificate", "not_tls", "not_event_stream", (): FailureKind => "rejected")
    .exhaustive();
}
