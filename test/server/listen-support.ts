// The listeners in the test's own process, before an application that only notes what reaches it.
import path from "node:path";
import { onTestFinished } from "vitest";
import { type ListenOptions, listen } from "../../engine/apps/server/http/listen.ts";
import { DEFAULT_LIMITS } from "../../engine/apps/server/limits.ts";
import { scratchFolder } from "../support/project.ts";

export async function listening(options: Partial<ListenOptions> = {}) {
  const [warnings, bodies]: [string[], string[]] = [[], []];
  const { socket = path.join(scratchFolder(), "d.sock") } = options;
  const { url, close } = await listen({
    ...DEFAULT_LIMITS,
    socket,
    tcp: null,
    warn: (message) => warnings.push(message),
    fetch: async (request) => Response.json({ requests: bodies.push(await request.text()) }),
    ...options,
  });
  onTestFinished(close);
  return { socket, url, close, warnings, bodies };
}
