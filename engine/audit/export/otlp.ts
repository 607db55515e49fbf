// A stored session's spans, with its subagents', as lines of OTLP/JSON.
import type { JournalDamage } from "../../core/chain.ts";
import { committedEventsOf } from "../../core/record.ts";
import type { JournalSource } from "../../core/source.ts";
import { OtlpEncoder } from "../../features/tracing/otlp.ts";
import { BATCH_SPANS } from "../../features/tracing/queue.ts";
import { SessionSpans, type Span } from "../../features/tracing/spans.ts";
import { type SecretSources, secretsOf } from "../../session/changes/masking.ts";
import { withChanges } from "../../session/changes/read.ts";
import { interleaved } from "../../views/interleave.ts";

async function* spansOf(source: JournalSource, root: SessionSpans): AsyncGenerator<Span> {
  const folds = new Map([[source.sessionId, root]]);
  const damage: JournalDamage[] = [];
  for await (const { ancestry, link } of interleaved(source, (_, error) => damage.push(error))) {
    const id = ancestry.at(-1) ?? source.sessionId;
    const fold = folds.get(id) ?? new SessionSpans((folds.get(ancestry.at(-2) ?? "") ?? root).sourceOf(id));
    folds.set(id, fold);
    const ended = fold.see(committedEventsOf(link.record, link.after.sequence, link.texts));
    // A fork's earlier spans are its source's.
    if (link.record.session === id) yield* ended;
  }
  for (const fold of folds.values()) yield* fold.finish();
  if (damage.length > 0) throw damage[0];
}

/** Each line is one request that a collector accepts. With `redact`, no variable adds texts. */
export async function* otlpLines(
  source: JournalSource,
  host: SecretSources,
  redact: boolean,
): AsyncGenerator<string> {
  const { home, env } = host;
  const encoder = new OtlpEncoder(
    redact ? { ...env, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "" } : env,
  );
  const hide = encoder.capturesContent
    ? await withChanges(source, home, ({ objects, history }) => secretsOf(objects, history, host).hide)
    : () => "";
  const batch: Span[] = [];
  const line = (): string => encoder.encode(batch.splice(0), "http/json").toString();
  for await (const span of spansOf(source, new SessionSpans(encoder.sourceOf(source.sessionId, hide)))) {
    if (batch.push(span) === BATCH_SPANS) yield line();
  }
  if (batch.length > 0) yield line();
}
