import {
  ConnectionProblem,
  classifyConnectionProblem,
  classifyError,
  ErrorFacts,
  isKeyRefused,
} from "../../model/turn/failure.ts";
import { isTransient } from "../../model/turn/retry.ts";
import { law } from "../law.ts";

const isSpecific = ({ cause }: ErrorFacts): boolean =>
  ["quota", "policy", "bad_call", "unsupported"].includes(cause);

function isRetried(error: ErrorFacts): boolean {
  const kind = classifyError(error);
  return kind !== "bad_call" && isTransient(kind);
}

export const no_money_is_a_quota = law({
  says: "an empty balance or a spending cap is a spent quota under any status, as a 402 is, and nothing else is",
  restates: true,
  forAll: { error: ErrorFacts },
  holds: ({ error }) =>
    (classifyError(error) === "quota") ===
    (error.cause === "quota" || (error.status === 402 && !isSpecific(error))),
});

export const policy_block_is_not_sent_again = law({
  says: "a request that a policy blocked is not retried, compacted or blamed on the key, whatever the status",
  restates: true,
  forAll: { error: ErrorFacts },
  given: ({ error }) => error.cause === "policy",
  holds: ({ error }) => classifyError(error) === "rejected",
});

export const unsupported_request_is_not_retried = law({
  says: "a request that the server's set-up or chat template cannot take is not retried, even after a 5xx",
  forAll: { error: ErrorFacts },
  given: ({ error }) => error.cause === "unsupported",
  holds: ({ error }) => !isRetried(error),
});

export const unparsed_call_is_a_reply = law({
  says: "an error counts as the model's reply exactly when the server could not parse the model's call",
  restates: true,
  forAll: { error: ErrorFacts },
  holds: ({ error }) => (classifyError(error) === "bad_call") === (error.cause === "bad_call"),
});

export const only_passing_errors_are_retried = law({
  says: "an error that names no lasting cause is retried exactly when it is a 408, a 429, a 5xx, or a stream's error that blames neither the key nor the request",
  forAll: { error: ErrorFacts },
  given: ({ error }) => !isSpecific(error) && error.tooLong === null,
  holds: ({ error }) => {
    const { status, cause } = error;
    if (status === null) return isRetried(error) === (cause !== "auth" && cause !== "invalid");
    return isRetried(error) === (status === 408 || status === 429 || status >= 500);
  },
});

export const clear_errors_keep_their_kind = law({
  says: "a refused key, a rate limit and an overload are reported as such, whatever the error says of length",
  restates: true,
  forAll: { error: ErrorFacts },
  given: ({ error }) => !isSpecific(error),
  holds: ({ error }) => {
    const { status, cause } = error;
    const kind = classifyError(error);
    return (
      (kind === "auth") === (status === null ? cause === "auth" : status === 401 || status === 403) &&
      (kind === "rate_limit") === (status === null ? cause === "rate_limit" : status === 429) &&
      (kind === "overloaded") ===
        (status === null ? cause === "overloaded" : status === 503 || status === 529)
    );
  },
});

export const too_long_is_never_sent_as_it_was = law({
  says: "any other error about length is never retried, and leads to compaction exactly when the input was too long",
  forAll: { error: ErrorFacts },
  holds: ({ error }) => {
    const kind = classifyError(error);
    if (isSpecific(error) || ["auth", "quota", "rate_limit", "overloaded"].includes(kind)) return true;
    return (
      (kind === "overflow") === (error.tooLong === "input") && (error.tooLong === null || !isRetried(error))
    );
  },
});

export const wrong_endpoint_is_not_retried = law({
  says: "a network failure is retried, and an untrusted certificate or an address that is not the API never is",
  forAll: { problem: ConnectionProblem },
  holds: ({ problem }) => isTransient(classifyConnectionProblem(problem)) === (problem === "network"),
});

export const refused_key_is_not_retried = law({
  says: "an error for which a key command is asked for a new token is not also retried with the old one",
  forAll: { error: ErrorFacts },
  given: ({ error }) => isKeyRefused(error.status),
  holds: ({ error }) => !isRetried(error),
});
