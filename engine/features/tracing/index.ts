// Traces an engine's sessions. It is loaded only if a collector is named, and no failure in it reaches a run.
import { messageOf } from "../../base/errors.ts";
import type { CommittedEvent } from "../../core/record.ts";
import { Collector } from "./collector.ts";
import { OtlpEncoder } from "./otlp.ts";
import { SpanQueue } from "./queue.ts";
import { SessionSpans, type SpanSource } from "./spans.ts";

/** A server whose collector stays down says so this often. */
const WARN_EVERY_MS = 600_000;

export interface SessionTrace {
  /** Takes the events from before this opening. Their spans were an earlier owner's to send. */
  restore(events: readonly CommittedEvent[]): void;
  see(events: readonly CommittedEvent[]): void;
  /** To be called before `see`. */
  maskWith(hide: (text: string) => string): void;
  ofSubagent(sessionId: string): SessionTrace;
}

export class Tracer {
  readonly #encoder: OtlpEncoder;
  readonly #queue: SpanQueue;
  readonly #warn: (message: string) => void;
  #warnedAt = Number.NEGATIVE_INFINITY;

  constructor(encoder: OtlpEncoder, collector: Collector, warn: (message: string) => void) {
    this.#encoder = encoder;
    this.#warn = warn;
    this.#queue = new SpanQueue(collector, encoder, (cause) => this.#reportLoss(cause));
  }

  #reportLoss(cause: string): void {
    if (performance.now() - this.#warnedAt < WARN_EVERY_MS) return;
    this.#warnedAt = performance.now();
    this.#warn(
      `some spans did not reach the OpenTelemetry collector (${cause}); "lawful export --format otlp" has them`,
    );
  }

  #trace(source: SpanSource, maskWith: SessionTrace["maskWith"]): SessionTrace {
    const spans = new SessionSpans(source);
    const fold = (events: readonly CommittedEvent[]) => {
      try {
        return spans.see(events);
      } catch (error) {
        this.#reportLoss(messageOf(error));
        return [];
      }
    };
    return {
      restore: (events) => void fold(events),
      see: (events) => {
        const ended = fold(events);
        this.#queue.add(ended);
        if (ended.some(({ name }) => name.startsWith("invoke_agent"))) this.#queue.flush();
      },
      maskWith,
      // A tree has one set of secrets.
      ofSubagent: (sessionId) => this.#trace(spans.sourceOf(sessionId), () => {}),
    };
  }

  ofSession(sessionId: string): SessionTrace {
    // A stored session's secrets are known only once it is restored, so what a crash left open is sent without its texts.
    let hide = (_text: string): string => "";
    const source = this.#encoder.sourceOf(sessionId, (text) => hide(text));
    return this.#trace(source, (given) => {
      hide = given;
    });
  }

  close(): Promise<void> {
    return this.#queue.close();
  }
}

/** Null if nothing is to be sent. */
export function openTracer(env: NodeJS.ProcessEnv, warn: (message: string) => void): Tracer | null {
  try {
    const encoder = new OtlpEncoder(env);
    return encoder.isSampled ? new Tracer(encoder, new Collector(env), warn) : null;
  } catch (error) {
    warn(`no spans are sent: ${messageOf(error)}`);
    return null;
  }
}
