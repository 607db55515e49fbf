import * as z from "zod";
import { mayApprove } from "../../model/hosting/access.ts";
import {
  approvalRefusal,
  ConsoleRequest,
  consoleCaller,
  consoleRefusal,
} from "../../model/hosting/console.ts";
import { law } from "../law.ts";

const forAll = { request: ConsoleRequest, isServer: z.boolean() };

function isFromOwnPage({ hostIsKnown, origin }: ConsoleRequest): boolean {
  return hostIsKnown && origin !== "foreign";
}

export const other_sites_get_nothing_from_the_console = law({
  says: "a request for an unknown host, or from another site's page, is refused even with the key",
  forAll,
  given: ({ request }) => !isFromOwnPage(request),
  holds: ({ request, isServer }) => consoleCaller(request, isServer) === "stranger",
});

export const console_data_needs_the_key_and_no_sandbox = law({
  says: "a caller without the key, or in a sandbox, gets the console's page and nothing else",
  forAll,
  given: ({ request }) => isFromOwnPage(request) && (!request.hasKey || request.isSandboxed),
  holds: ({ request, isServer }) =>
    consoleCaller(request, isServer) === (request.asksPage ? "prober" : "stranger"),
});

export const only_its_own_token_approves_in_the_console = law({
  says: "the token of lawful ui approves, while a server's key opens its console and does not",
  forAll,
  given: ({ request }) =>
    isFromOwnPage(request) && request.hasKey && !request.isSandboxed && !request.asksPage,
  holds: ({ request, isServer }) =>
    isServer ? consoleCaller(request, true) === "key_holder" : mayApprove(consoleCaller(request, false)),
});

export const console_refusal_is_true = law({
  says: "the console names a reason for a refusal only if it is so",
  forAll: { request: ConsoleRequest },
  holds: ({ request }) => {
    const refusal = consoleRefusal(request);
    return (
      refusal === null ||
      (refusal === "foreign_host" && !request.hostIsKnown) ||
      (refusal === "foreign_origin" && request.origin === "foreign") ||
      (refusal === "needs_key" && !request.hasKey) ||
      (refusal === "sandboxed" && request.isSandboxed)
    );
  },
});

export const approvals_are_closed_to_other_sites_and_sandboxes = law({
  says: "whatever the key, a server's approvals are open only to its own page and to programs outside a sandbox",
  forAll: { request: ConsoleRequest },
  holds: ({ request }) =>
    (approvalRefusal(request) === null) ===
    (!request.isSandboxed && (request.origin === "none" || isFromOwnPage(request))),
});
