import { describe, expect, test } from "vitest";
import { heldTool } from "../support/library.ts";
import {
  billing,
  call,
  finishing,
  MODELS,
  refuse,
  say,
  stall,
  think,
  together,
} from "../support/strict-provider.ts";
import { forRounds, largest, longRun, print, printing } from "./support.ts";

const NO_MASKING_ALONE = { compaction: { strategy: "summarization" } };

test.each(Object.entries(MODELS))(
  "in the %s format no request passes the trigger, and each replays",
  async (_, model) => {
    const it = await longRun(
      (round) => (round <= 90 ? together(think(`thought ${round}`), printing(round)) : say("Done.")),
      { model },
    );
    expect((await it.session.run("THE-TASK")).status).toBe("answered");
    expect(largest(it.requests)).toBeLessThanOrEqual(13_600);
    expect(it.requests.filter(({ raw }) => !raw.includes("THE-TASK"))).toEqual([]);
    expect(new Set(it.strategies())).toEqual(new Set(["observation_masking", "summarization"]));
    expect(it.rounds().at(-1).raw).toContain("THE-SUMMARY");
    expect(await it.audit()).toMatchObject({ findings: [], requests_rebuilt: 91 });
  },
);

test("masking comes first and needs no model, and between passes the prefix stays for the cache", async () => {
  const it = await longRun(forRounds(30));
  await it.session.run("THE-TASK");
  expect(it.summaries()).toEqual([]);
  expect(it.results()[0]).toMatch(/^\[print: 100 lines, \d+ bytes left out; query_history "#\d+" has it\]$/);
  expect(it.results().at(-1)).toContain("round 30 line 50 of");

  const rounds = it.rounds();
  const broken = rounds.flatMap(({ raw }, at) =>
    at > 0 && !raw.startsWith(rounds[at - 1].raw.slice(0, -10)) ? [at] : [],
  );
  expect(broken).toHaveLength(it.strategies().length);
  expect(Math.min(...broken.slice(1).map((at, index) => at - broken[index]))).toBeGreaterThanOrEqual(4);
});

test("the tiers and the mask's form are settings", async () => {
  const observationMasking = { summaryFormat: "head_tail", keepRecentToolOutputs: 2 };
  const it = await longRun(forRounds(14), { settings: { compaction: { observationMasking } } });
  await it.session.run("THE-TASK");
  const after = it.rounds().find(({ results }) => results.join().includes("left out"));
  expect(after.results.map((text) => text.includes("left out")).slice(-3)).toEqual([true, false, false]);
  expect(after.results[0]).toMatch(
    /^(round 1 line [012] .*\n){3}\[print: .*\](\nround 1 line 9[789] .*){3}$/,
  );

  const memoryTiers = { hotMessages: 2, warmMessages: 4 };
  const tiered = await longRun(forRounds(40, 30), {
    settings: { compaction: { strategy: "summarization", memoryTiers } },
  });
  await tiered.session.run("THE-TASK");
  const { results } = tiered.rounds().find(({ raw }) => raw.includes("THE-SUMMARY"));
  expect(results.map((text) => text.includes("left out"))).toEqual([true, true, false]);
});

describe("the summary", () => {
  test("is written by the model that is set, as instructed, and counts as spent", async () => {
    const summarization = { model: MODELS.anthropic, preserve: ["API shapes"], instructions: "Be terse." };
    const it = await longRun((round) => together(forRounds(14)(round), billing({ output_tokens: 0 })), {
      settings: { compaction: { strategy: "summarization", summarization } },
      summarize: () => together(say("THE-SUMMARY"), billing({ output_tokens: 77 })),
    });
    const { usage } = await it.session.run("THE-TASK");
    expect(it.summaries()[0]).toMatchObject({
      format: "anthropic",
      system: expect.stringMatching(/API shapes.*Be terse\.$/s),
    });
    expect(usage.output_tokens).toBe(77 * it.summaries().length);
  });

  test("that mentions neither the task nor a running job loses neither", async () => {
    const held = heldTool();
    const it = await longRun(
      (round) => (round === 1 ? call("held") : round < 20 ? printing(round) : say("Done.")),
      {
        settings: { ...NO_MASKING_ALONE, toolBlockingBudgetMs: 1000, jobWaitMs: 0 },
        tools: [held.tool],
      },
    );
    const result = it.session.run("THE-TASK");
    await held.started;
    it.clock.advance(1000);
    await result;
    const { raw, userTexts } = it.rounds().at(-1);
    expect(raw).not.toContain("Still running");
    expect(userTexts[0]).toMatch(/^THE-TASK.*THE-SUMMARY/s);
    expect(userTexts.at(-1)).toContain(it.data("job.started")[0].job_id);
    held.end("");
  });

  test("is written in chunks that fit, once the summariser has refused a long one", async () => {
    const tooLong = refuse(
      400,
      "This model's maximum context length is 3000 tokens.",
      {},
      "context_length_exceeded",
    );
    let written = 0;
    const it = await longRun(forRounds(14), {
      settings: { compaction: { strategy: "summarization", summarization: { model: "compat/small" } } },
      summarize: ({ raw }) => (raw.length / 4 > 3000 ? tooLong : say(`SUMMARY-${++written}`)),
    });
    await it.session.run("THE-TASK");
    const [refused, ...chunks] = it.summaries();
    expect([largest([refused]) > 3000, largest(chunks) <= 3000, chunks.length > 3]).toEqual([
      true,
      true,
      true,
    ]);
    expect(chunks[1].raw).toContain("SUMMARY-1");
    const read = chunks.map(({ userTexts }) => userTexts[0].split("The transcript:\n\n")[1]).join("");
    expect(read.match(/round 1 line \d+ of/g)).toHaveLength(100);
    expect(it.rounds().at(-1).raw).toContain(`SUMMARY-${written}`);
  });

  test.each([
    ["is blank", say(" "), 3],
    ["is cut off", together(say("The agent"), finishing("length")), 3],
    ["is a call", call("bash", { command: "ls" }), 3],
    ["is refused", refuse(401, "No."), 1],
  ])("that %s gives way to a trim, which lists what it drops", async (_, reply, attempts) => {
    const it = await longRun(forRounds(14), { settings: NO_MASKING_ALONE, summarize: () => reply });
    expect((await it.session.run("THE-TASK")).status).toBe("answered");
    expect([it.strategies(), it.summaries().length]).toEqual([["trim"], attempts]);
    expect(it.rounds().at(-1).userTexts[0]).toMatch(/^THE-TASK.*\n#\d+ print {"label":"round 1"/s);
    expect((await it.audit()).findings).toEqual([]);
  });

  test("is asked for again after an announced wait, and cut to its share", async () => {
    const replies = [refuse(503, "Busy."), say("word ".repeat(20_000))];
    const it = await longRun(forRounds(14), { settings: NO_MASKING_ALONE, summarize: () => replies.shift() });
    const result = it.session.run("THE-TASK");
    await it.seen("context.summarizing", 2);
    expect([it.data("context.summarizing")[1].wait_ms, it.summaries().length]).toEqual([1000, 1]);
    it.clock.advance(1000);
    await result;
    expect(it.strategies()).toEqual(["summarization"]);
    expect(largest(it.rounds())).toBeLessThanOrEqual(13_600);
  });

  test("can be cancelled, and a resume starts the pass again", async () => {
    const replies = [stall(say("Half")), say("THE-SUMMARY")];
    const it = await longRun(forRounds(14), { settings: NO_MASKING_ALONE, summarize: () => replies.shift() });
    const result = it.session.run("THE-TASK");
    await expect.poll(() => it.summaries().length).toBe(1);
    await it.session.cancel();
    expect([(await result).status, it.strategies()]).toEqual(["cancelled", []]);
    expect((await it.session.resume()).status).toBe("answered");
    expect(await it.audit()).toMatchObject({ findings: [], requests_rebuilt: 15 });
  });
});

describe("what is too large", () => {
  test("a fixed prompt gives one clear error, and no request", async () => {
    const it = await longRun(forRounds(0));
    const result = await it.session.run("word ".repeat(12_000));
    expect(result).toMatchObject({
      status: "failed",
      reason: "prompt_too_large",
      bound: { name: "contextWindow", limit: 13_600 },
    });
    expect([it.requests, it.strategies()]).toEqual([[], []]);
    expect((await it.session.run("A shorter task.")).status).toBe("answered");
  });

  test.each([
    ["outputs", together(printing(1, 1000), printing(2, 1000), printing(3, 1))],
    ["escapes", call("print", { label: "round 1", lines: 700, line: '"\\\t'.repeat(12) })],
    ["arguments", call("print", { label: "round 1", lines: 1, unused: "x".repeat(90_000) })],
  ])("a newest batch of long %s survives in a narrower window", async (_, reply) => {
    const it = await longRun((round) => (round === 1 ? reply : say("Done.")));
    expect((await it.session.run("THE-TASK")).status).toBe("answered");
    expect(largest(it.requests)).toBeLessThanOrEqual(13_600);
    expect(it.results().map((text) => text.slice(0, 14))).toEqual(
      reply.calls.map((_, at) => `round ${at + 1} line 0`),
    );
    expect(it.rounds()[1].raw).toMatch(/characters left out to save room; query_history/);
    expect((await it.audit()).findings).toEqual([]);
  });

  test("a batch that no narrowing fits stops with that reason", async () => {
    const calls = Array.from({ length: 200 }, (_, at) => printing(at, 20));
    const it = await longRun((round) => (round === 1 ? together(...calls) : say("Done.")));
    expect(await it.session.run("THE-TASK")).toMatchObject({ status: "failed", reason: "batch_too_large" });
    expect(it.requests).toHaveLength(1);
    expect((await it.session.run("Go on.")).status).toBe("answered");
  });
});

test("a provider that counts more tokens than the estimate is believed", async () => {
  const it = await longRun((round, { raw }) =>
    together(forRounds(30)(round), billing({ input_tokens: Math.ceil(raw.length / 2) })),
  );
  await it.session.run("THE-TASK");
  expect(2 * largest(it.rounds())).toBeLessThanOrEqual(16_000);
});

test("the first task and the present one both outlast many passes", async () => {
  const it = await longRun((round) => (round % 30 === 0 ? say("Done.") : printing(round)), {
    settings: NO_MASKING_ALONE,
  });
  for (const prompt of ["FIRST-TASK", "go on"]) await it.session.run(prompt);
  expect(it.rounds().at(-1).userTexts[0]).toMatch(/^FIRST-TASK\n\ngo on\n\n.*THE-SUMMARY$/s);
});

test("after two passes, a fork or a rewind at any event parts no call from its result", async () => {
  let isGrowing = true;
  const it = await longRun(
    (round) =>
      isGrowing && round <= 7 ? together(printing(round, 100), printing(-round, 100)) : say("Done."),
    {
      settings: { contextWindow: 10_000, compaction: { strategy: "summarization" } },
    },
  );
  await it.session.run("THE-TASK");
  isGrowing = false;
  expect(it.strategies().length).toBeGreaterThanOrEqual(2);
  const events = it.events.filter(({ sequence }) => sequence > 2);
  const starts = events.filter(({ type }) => type === "output.message.started");
  const original = it.rounds();

  // The strict provider refuses any request in which a call lacks its result.
  for (const event of events.slice(0, -2)) {
    const fork = await it.session.fork(event.sequence);
    expect((await fork.resume()).status).toBe("answered");
    await fork.close();
    const forked = it.rounds().at(-1).raw;
    if (starts.includes(event)) expect(forked).toBe(original[starts.indexOf(event)].raw);

    await it.session.rewind(event.sequence);
    await it.session.resume();
    expect(it.rounds().at(-1).raw).toBe(forked);
  }
  expect((await it.audit()).findings).toEqual([]);
});

test("a reopened session sends what an open one would have", async () => {
  const it = await longRun(forRounds(60), { settings: { maxRounds: 50 } });
  await it.session.run("THE-TASK");
  await it.session.close();
  await (await it.engine.openSession("main", { tools: [print] })).resume();
  expect(largest(it.requests)).toBeLessThanOrEqual(13_600);
  expect(await it.audit()).toMatchObject({ findings: [], requests_rebuilt: 61 });
});

test("a project may tune compaction, and not choose who reads the transcript", async () => {
  const it = await longRun(forRounds(0));
  it.write(".lawful/settings.json", '{"compaction": {"summarization": {"model": "compat/other"}}}');
  await expect(it.create({ name: "other" })).rejects.toThrow('may not set "compaction.summarization.model"');
});
