// A body that is made only as fast as it is read, so that a reader who stalls costs no more than a socket.
import { messageOf } from "../../base/errors.ts";
import type { ServerDeps } from "./deps.ts";

const HEARTBEAT_MS = 15_000;

interface Streamed {
  /** `signal` aborts when the reader leaves or the server stops. */
  texts(signal: AbortSignal): AsyncGenerator<string>;
  /** The keep-alive text of an endless stream. A stream without one fails if the server stops before its end. */
  heartbeat?: string;
}

export function streamOf({ stopping, warn }: ServerDeps, { texts, heartbeat }: Streamed): ReadableStream {
  const over = new AbortController();
  const source = texts(over.signal);
  let hasBegun = false;

  /** Not before the first read, as the body of a HEAD request is dropped unread. */
  function begin(controller: ReadableStreamDefaultController): void {
    hasBegun = true;
    const onStop = (): void => {
      over.abort();
      if (heartbeat === undefined) controller.error(new Error("the server is stopping"));
      else controller.close();
    };
    const beat = (): void => {
      if (controller.desiredSize === 0) controller.enqueue(Buffer.from(heartbeat ?? ""));
    };
    const timer = heartbeat === undefined ? undefined : setInterval(beat, HEARTBEAT_MS).unref();
    stopping.addEventListener("abort", onStop);
    over.signal.addEventListener("abort", () => {
      clearInterval(timer);
      stopping.removeEventListener("abort", onStop);
      source.return(undefined).catch(() => {});
    });
    if (stopping.aborted) onStop();
  }

  async function pull(controller: ReadableStreamDefaultController): Promise<void> {
    if (!hasBegun) begin(controller);
    try {
      const { done, value } = await source.next();
      if (over.signal.aborted) return;
      if (!done) return controller.enqueue(Buffer.from(value));
      controller.close();
    } catch (error) {
      if (over.signal.aborted) return;
      warn(`a stream failed: ${messageOf(error)}`);
      controller.error(error);
    }
    over.abort();
  }

  return new ReadableStream({ pull, cancel: () => over.abort() }, { highWaterMark: 0 });
}
