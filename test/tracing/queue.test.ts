import { expect, test } from "vitest";
import { OtlpEncoder } from "../../engine/features/tracing/otlp.ts";
import { SpanQueue } from "../../engine/features/tracing/queue.ts";
import { gate } from "../support/library.ts";

const SPAN = {
  traceId: "1".repeat(32),
  spanId: "2".repeat(16),
  name: "s",
  start: 0,
  end: 1,
  attributes: {},
  events: [],
};

test("behind a collector that does not answer, the queue keeps 2,048 spans and says that it drops the rest", async () => {
  const [answers, posted] = [gate<null>(), gate()];
  const [batches, losses] = [[], []];
  const post = (body: Buffer) => {
    batches.push(JSON.parse(body.toString()).resourceSpans[0].scopeSpans[0].spans.length);
    posted.open();
    return answers.opened;
  };
  const collector = { post, close() {}, protocol: "http/json", timeoutMs: 60_000 } as const;
  const queue = new SpanQueue(collector, new OtlpEncoder({}), (cause) => losses.push(cause));
  queue.add(Array(64).fill(SPAN));
  await posted.opened;
  queue.add(Array(5000).fill(SPAN));
  expect([batches, losses]).toEqual([[64], ["2048 are waiting for the collector"]]);
  answers.open(null);
  await queue.close();
  expect(batches).toEqual(Array(33).fill(64));
});
