// Tells a caller how its run is going, in the lines that `lawful run` prints.
import type { ServerContext } from "@modelcontextprotocol/server";
import { clip } from "../../base/text.ts";
import type { SessionEvent } from "../../views/events.ts";
import { TreeTranscript } from "../../views/transcript/tree-transcript.ts";

/** Clients give up on a request that is silent for a minute or so. */
const HEARTBEAT_MS = 10_000;
const MAX_MESSAGE_LENGTH = 500;

/** Resolves when the events end. It waits for a slow client, and the session does not wait for it. */
export async function reportProgress(
  sessionId: string,
  events: AsyncIterable<SessionEvent>,
  { mcpReq: request }: ServerContext,
): Promise<void> {
  const progressToken = request._meta?.progressToken;
  let [progress, unsent] = [0, 0];
  const send = async (text: string): Promise<void> => {
    if (progressToken === undefined || request.signal.aborted) return;
    const params = { progressToken, progress: ++progress, message: clip(text, MAX_MESSAGE_LENGTH) };
    unsent++;
    // A client that has gone cancels the run by other means.
    await request.notify({ method: "notifications/progress", params }).catch(() => {});
    unsent--;
  };

  const heartbeat = setInterval(() => unsent === 0 && void send("still working"), HEARTBEAT_MS);
  try {
    await send(`running ${sessionId}`);
    const transcript = new TreeTranscript();
    for await (const event of events)
      for (const { text } of transcript.linesOf(event)) await send(text.trim());
  } finally {
    clearInterval(heartbeat);
  }
}
