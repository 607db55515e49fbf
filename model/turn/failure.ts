// Which kind of failure a provider's error is. The kind decides whether the request is ever sent again.
import { match } from "ts-pattern";
import * as z from "zod";
import type { FailureKind } from "./retry.ts";

/** What the error's code or words say, as the engine read them. */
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

function kindOfStatus(status: number): FailureKind {
  if (status === 401 || status === 403) return "auth";
  if (status === 402) return "quota";
  if (status === 429) return "rate_limit";
  if (status === 503 || status === 529) return "overloaded";
  return status >= 500 || status === 408 ? "server" : "rejected";
}

function kindInStream(cause: ErrorCause): FailureKind {
  return match(cause)
    .with("rate_limit", (): FailureKind => "rate_limit")
    .with("overloaded", (): FailureKind => "overloaded")
    .with("auth", (): FailureKind => "auth")
    .with("invalid", (): FailureKind => "rejected")
    .otherwise((): FailureKind => "stream");
}

/** These say only that something went wrong, so the error's words may tell more. */
export function isGenericFailure(kind: FailureKind): boolean {
  return kind === "rejected" || kind === "server" || kind === "stream";
}

/** "bad_call" is no failure of the request: the model replied, and is told what was wrong. */
export function classifyError({ status, cause, tooLong }: ErrorFacts): FailureKind | "bad_call" {
  // Providers give these under any status.
  if (cause === "quota") return "quota";
  if (cause === "policy" || cause === "unsupported") return "rejected";
  if (cause === "bad_call") return "bad_call";
  const kind = status === null ? kindInStream(cause) : kindOfStatus(status);
  if (tooLong === null || !isGenericFailure(kind)) return kind;
  return tooLong === "input" ? "overflow" : "rejected";
}
