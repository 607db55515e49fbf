// What-if with the settings of budgets, compaction and the progress guards. A certain answer is held against a real run.
import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { auditJournal } from "../../engine/audit/replay.ts";
import { rebuildRequest } from "../../engine/audit/requests.ts";
import { layerOfFlags, mergeLayers } from "../../engine/base/settings/layers.ts";
import { storedSource } from "../../engine/core/source.ts";
import { forRounds, longRun, printing } from "../long-runs/support.ts";
import { billing, MODELS, say, together } from "../support/strict-provider.ts";

async function recorded(reply, settings = {}) {
  const it = await longRun(reply, { settings });
  await it.session.run("THE-TASK");
  const { store, row } = await it.engine.find("main");
  const source = storedSource(store, row);
  const whatIf = (flag: string) => auditJournal(source, { settings: layerOfFlags([flag]) });
  const requestsBefore = (sequence: number) =>
    it.events.filter(
      (event) =>
        /^(output.message.started|context.summarizing)$/.test(event.type) && event.sequence < sequence,
    ).length;
  return { ...it, source, whatIf, requestsBefore };
}

/** The what-if must name the point where a real run under that setting first sends another request, or none. */
async function agreesWithRealRun(reply, settings, flags: Record<string, RegExp | null>) {
  const first = await recorded(reply, settings);
  const textsOf = (raw) =>
    JSON.parse(raw)
      .messages.slice(1)
      .map(({ content }) => content)
      .join();
  const bodies = ({ requests }) => requests.map(({ raw }) => hash("sha1", textsOf(raw).replace(/#\d+/g, "")));
  for (const [flag, words] of Object.entries(flags)) {
    const { findings, undetermined } = await first.whatIf(flag);
    const [was, is] = [
      bodies(first),
      bodies(await recorded(reply, mergeLayers(settings, layerOfFlags([flag])))),
    ];
    if (words === null) {
      expect([flag, findings, undetermined, is]).toEqual([flag, [], [], was]);
      continue;
    }
    expect([flag, findings]).toMatchObject([
      flag,
      [{ what_if: true, message: expect.stringMatching(words) }],
    ]);
    // Advice to wrap up changes a request before the limit stops one.
    const place = undetermined[0] ?? findings[0];
    const common = [...was, ""].findIndex((body, at) => body !== is[at]);
    const isAtRequestEnd = /before this request/.test(place.message);
    expect([flag, first.requestsBefore(place.sequence) - Number(isAtRequestEnd)]).toEqual([flag, common]);
  }
}

test("compaction", async () => {
  await agreesWithRealRun(
    forRounds(20),
    {},
    {
      "compaction.budgetPercent=85": null,
      "compaction.summarization.instructions=Short.": null,
      "compaction.budgetPercent=50": /would have compacted the context/,
      "contextWindow=12000": /would have compacted the context/,
      "contextWindow=100000": /where it has compacted the context/,
      "compaction=off": /without compacting it/,
      "compaction.proactive=false": /without compacting it/,
      "compaction.strategy=summarization": /would have asked for a summary/,
      "compaction.observationMasking.summaryFormat=head_tail": /data.mask/,
    },
  );
  await agreesWithRealRun(forRounds(3), {}, { "compaction=off": null, "contextWindow=15000": null });
  const off = await recorded(forRounds(20), { compaction: "off" });
  expect(await off.whatIf("compaction={}")).toMatchObject({ verdict: "undetermined", findings: [] });
});

test("budgets and the spending limit", async () => {
  const paid = (round) => together(forRounds(8, 1)(round), billing({ input_tokens: 1000, output_tokens: 1 }));
  const prices = { [MODELS.chat]: { input: 1000, output: 0 } };
  await agreesWithRealRun(
    paid,
    { prices },
    {
      "maxSpendUsd=15": null,
      "maxSpendUsd=null": null,
      "budget.tokens.limit=50000": null,
      "maxSpendUsd=3": /max_spend/,
      "budget.usd.limit=4": /budget_exhausted/,
      "budget.tokens.softLimit=2000": /budget_paused/,
    },
  );
  await agreesWithRealRun(
    paid,
    { budget: { tokens: { limit: 3000 } } },
    {
      "budget.tokens.limit=3000": null,
      "budget.tokens.limit=null": /would have sent another request/,
    },
  );
});

test("the progress guards", async () => {
  const repeats = (round) => (round <= 3 ? printing(1, 1) : say("Done."));
  await agreesWithRealRun(
    repeats,
    { maxRepeats: 3 },
    {
      "maxTimeouts=1": null,
      "maxRepeats=2": /would have warned the model/,
      "maxRepeats=null": /where it has warned the model/,
    },
  );
});

test("the summariser's requests are rebuilt to the byte", async () => {
  const it = await recorded(forRounds(40), { compaction: { strategy: "summarization" } });
  const sent = it.summaries().map(({ raw }) => raw);
  expect(sent.length).toBeGreaterThan(1);
  expect(await it.audit()).toMatchObject({ verdict: "passed", summary_requests_rebuilt: sent.length });
  const last = await rebuildRequest(it.source, sent.length, "summary");
  expect(last).toEqual({ body: Buffer.from(sent.at(-1)), hasHash: true, finding: null });
  expect((await it.whatIf("compaction.summarization.instructions=Short.")).findings[0].message).toMatch(
    /other instructions/,
  );
});
