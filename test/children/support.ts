import type { Reply, Request } from "../support/strict-provider.ts";

type Part = Reply | ((request: Request) => Reply | Promise<Reply>);

/** The task of the sessions that `project` starts. */
export const ROOT_TASK = "the task";

/**
 * A script for a tree of sessions: the replies of each, by its first message. A reply is picked by how many the
 * conversation holds, so a request that is sent again after a crash gets the same. The last one repeats.
 */
export function cast(parts: Record<string, Part[]>) {
  return async (request: Request) => {
    const replies = parts[request.userTexts[0] ?? ""] ?? [];
    const given = JSON.parse(request.raw).messages.filter(({ role }) => role === "assistant").length;
    const part = replies[Math.min(given, replies.length - 1)];
    return typeof part === "function" ? part(request) : part;
  };
}

/** The requests of the session that has this task. */
export function requestsOf(requests: readonly Request[], task: string) {
  return requests.filter(({ userTexts }) => userTexts[0] === task);
}
