import { expect, test } from "vitest";
import { library } from "../support/library.ts";
import { call, refuse, say } from "../support/strict-provider.ts";
import { forRounds, largest, longRun, printing } from "./support.ts";

const tooLongFor = (window: number) =>
  refuse(400, `This model's maximum context length is ${window} tokens.`);

test("earlier messages give way to a large system prompt, and never bar a later turn", async () => {
  const it = await library(() => say("Done."));
  it.write("AGENTS.md", "rule ".repeat(12_000));
  const session = await it.create({ settings: { contextWindow: 24_000 } });
  for (const turn of [1, 2, 3, 4, 5, 6]) {
    const task = `task${turn} `.repeat(700);
    expect((await session.run(task)).status).toBe("answered");
    expect(it.requests.at(-1).raw).toContain(task);
  }
  expect(largest(it.requests)).toBeLessThanOrEqual(20_400);
  expect((await it.audit()).findings).toEqual([]);
});

test("output that grows as it is shown is measured before it is sent", async () => {
  const it = await longRun(
    (round) => [printing(1, 1), call("read_file", { path: "log" })][round - 1] ?? say("Done."),
  );
  it.write("log", `${"some text\x1b\x1b\x1b\x1b\x1b".repeat(5)}\n`.repeat(280));
  expect((await it.session.run("THE-TASK")).status).toBe("answered");
  expect(largest(it.requests)).toBeLessThanOrEqual(13_600);
});

test("mail that comes during a request is measured before it is sent", async () => {
  const it = await library(async (_, number) => {
    if (number === 1) await session.send("word ".repeat(20_000));
    return say("Done.");
  });
  const session = await it.create({ settings: { contextWindow: 16_000 } });
  expect((await session.run("THE-TASK")).status).toBe("answered");
  expect(it.requests).toHaveLength(2);
  expect(largest(it.requests)).toBeLessThanOrEqual(13_600);
});

test("a refusal that leaves no room does not outlast the server's repair", async () => {
  const it = await longRun((round) => (round === 1 ? refuse(413, "Too large.") : say("Done.")));
  expect(await it.session.run("THE-TASK")).toMatchObject({
    reason: "prompt_too_large",
    message: expect.stringContaining("a provider's refusal"),
  });
  expect((await it.session.resume()).status).toBe("answered");
  expect((await it.audit()).findings).toEqual([]);
});

test.each([
  ["English", "word "],
  ["Japanese", "要約です"],
])("a small summariser that is wordy in %s keeps room for its chunks", async (_, word) => {
  const it = await longRun(forRounds(6, 700), {
    settings: {
      contextWindow: 40_000,
      compaction: { strategy: "summarization", summarization: { model: "compat/small" } },
    },
    summarize: (request) => (largest([request]) > 4096 ? tooLongFor(4096) : say(word.repeat(2000))),
  });
  await it.session.run("THE-TASK");
  expect(it.strategies()).toEqual(["summarization"]);
  expect(it.data("context.overflowed")).toHaveLength(1);
});

test("the summariser's chunks part no character", async () => {
  const emoji = (round: number) => call("print", { label: `${round}`, lines: 9, line: "😀".repeat(401) });
  const it = await longRun((round) => (round <= 12 ? emoji(round) : say("Done.")), {
    settings: { compaction: { strategy: "summarization", summarization: { model: "compat/small" } } },
    summarize: (request) => (largest([request]) > 2000 ? tooLongFor(2000) : say("THE-SUMMARY")),
  });
  await it.session.run("THE-TASK");
  expect(it.data("context.summarizing").some(({ offset }) => offset > 0)).toBe(true);
  expect(it.summaries().filter(({ raw }) => raw.includes("\uFFFD"))).toEqual([]);
});
