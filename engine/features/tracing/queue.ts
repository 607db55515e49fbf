// Sends spans in batches, one at a time, from a bounded queue. No run waits for it, and nothing in it keeps the
// process alive but `flush`.
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import { TIMED_OUT, waitAtMost } from "../../base/timeout.ts";
import type { Collector, Failure } from "./collector.ts";
import type { OtlpEncoder } from "./otlp.ts";
import type { Span } from "./spans.ts";

const MAX_QUEUED_SPANS = 2048;
/** Even with prompts and outputs, a batch stays within what collectors accept. */
export const BATCH_SPANS = 64;
const BATCH_DELAY_MS = 1000;
const FIRST_RETRY_MS = 500;
/** How long the last spans may delay an exit. */
const FLUSH_MS = 1000;

type Destination = Pick<Collector, "post" | "close" | "protocol" | "timeoutMs">;

export class SpanQueue {
  readonly #collector: Destination;
  readonly #encoder: OtlpEncoder;
  readonly #onLoss: (cause: string) => void;
  readonly #spans: Span[] = [];
  readonly #closing = new AbortController();
  #isClosed = false;
  #timer: NodeJS.Timeout | undefined;
  #sending: Promise<void> | undefined;

  constructor(collector: Destination, encoder: OtlpEncoder, onLoss: (cause: string) => void) {
    this.#collector = collector;
    this.#encoder = encoder;
    this.#onLoss = onLoss;
  }

  add(spans: readonly Span[]): void {
    if (spans.length === 0) return;
    const room = MAX_QUEUED_SPANS - this.#spans.length;
    if (spans.length > room) this.#onLoss(`${MAX_QUEUED_SPANS} are waiting for the collector`);
    this.#spans.push(...spans.slice(0, room));
    if (this.#spans.length >= BATCH_SPANS) void this.#send();
    else this.#timer ??= setTimeout(() => void this.#send(), BATCH_DELAY_MS).unref();
  }

  async #deliver(batch: readonly Span[]): Promise<Failure | null> {
    const { protocol, timeoutMs } = this.#collector;
    const body = this.#encoder.encode(batch, protocol);
    const [timeout, deadline] = [AbortSignal.timeout(timeoutMs), performance.now() + timeoutMs];
    const { signal } = this.#closing;
    for (let backoffMs = FIRST_RETRY_MS; ; backoffMs *= 2) {
      const isLastTry = signal.aborted && backoffMs > FIRST_RETRY_MS;
      const failure = await this.#collector.post(body, timeout);
      const waitMs = Math.max(failure?.retryAfterMs ?? 0, backoffMs);
      if (!failure?.isTemporary || isLastTry || this.#isClosed || performance.now() + waitMs >= deadline)
        return failure;
      // Closing ends the wait, for one last try.
      await sleep(waitMs, undefined, { ref: false, signal }).catch(() => {});
    }
  }

  async #sendAll(): Promise<void> {
    // The commit that ended these spans goes first.
    await new Promise(setImmediate);
    while (this.#spans.length > 0) {
      const failure = await this.#deliver(this.#spans.splice(0, BATCH_SPANS)).catch((error: unknown) => ({
        cause: messageOf(error),
      }));
      if (failure !== null) this.#onLoss(failure.cause);
    }
    this.#sending = undefined;
  }

  #send(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#sending ??= this.#sendAll();
    return this.#sending;
  }

  /** Keeps the process alive for a moment, in case its program ends without closing the engine. */
  flush(): void {
    void waitAtMost(FLUSH_MS, this.#send());
  }

  async close(): Promise<void> {
    this.#closing.abort();
    if ((await waitAtMost(FLUSH_MS, this.#send())) === TIMED_OUT) this.#onLoss("no answer in time");
    this.#isClosed = true;
    this.#spans.length = 0;
    this.#collector.close();
  }
}
