import { describe, expect, test } from "vitest";
import { auditJournal } from "../../engine/audit/replay.ts";
import { testRunDivergence } from "../../engine/audit/what-if/tests.ts";
import { layerOfFlags } from "../../engine/base/settings/layers.ts";
import { storedSource } from "../../engine/core/source.ts";
import type { CreateOptions } from "../../engine/index.ts";
import type { SessionRecord } from "../../laws/session-law.ts";
import { configOf } from "../../model/session/lookup.ts";
import type { InputOf } from "../../model/session/schema/inputs.ts";
import { recordsOf } from "../laws/scenes.ts";
import { heldTool, library, tool } from "../support/library.ts";
import { call, refuse, type Script, say, stall } from "../support/strict-provider.ts";

async function scene(script: Script, options: Partial<CreateOptions> = {}) {
  const it = await library(script);
  const session = await it.create(options);
  const whatIf = async (...flags: string[]) => {
    const { store, row } = await it.engine.find("main");
    return auditJournal(storedSource(store, row), { settings: layerOfFlags(flags) });
  };
  return {
    ...it,
    session,
    whatIf,
    sequenceOf: (type: string, nth = 0) => it.events.filter((event) => event.type === type).at(nth)?.sequence,
    async changesNothing(...flags: string[]) {
      expect(await whatIf(...flags)).toMatchObject({ ok: true, findings: [], undetermined: [] });
    },
    async diverges(flag: string, words: RegExp) {
      const { ok, findings } = await whatIf(flag);
      expect({ ok, findings }).toMatchObject({
        ok: false,
        findings: [{ kind: "diverged", message: expect.stringMatching(words) }],
      });
      return findings[0];
    },
    async cannotTell(flag: string, words: RegExp) {
      const undetermined = [{ message: expect.stringMatching(words) }];
      expect(await whatIf(flag)).toMatchObject({
        ok: false,
        verdict: "undetermined",
        findings: [],
        undetermined,
      });
    },
  };
}

const look = tool("look", () => "seen");

test("fewer rounds stop the run at the first request too many, and nothing later is reported", async () => {
  const it = await scene([call("look"), call("look"), call("look"), say("ok")], { tools: [look] });
  await it.session.run("go");
  expect(
    await it.diverges("maxRounds=2", /^with maxRounds=2, .*limit of rounds \(2\), where it has sent/),
  ).toMatchObject({
    sequence: it.sequenceOf("output.message.started", 2),
    rule: "next-move",
    recorded: "output.message.started",
    derived: "turn.limited",
  });
  await it.changesNothing("maxRounds=4", "killGraceMs=1", "firstTokenMs=5", "truncation=off", "timeoutMs=9");
});

test("more rounds send a request whose reply nobody knows", async () => {
  const it = await scene([call("look")], { tools: [look], settings: { maxRounds: 1 } });
  await it.session.run("go");
  await it.diverges("maxRounds=2", /would have sent another request.*does not hold what the model/);
});

describe("the advice to wrap up", () => {
  async function afterTenRounds(maxRounds: number) {
    let looks = 0;
    const tools = [tool("look", () => `seen ${++looks}`)];
    const it = await scene((_, n) => (n < 10 ? call("look") : say("ok")), { tools, settings: { maxRounds } });
    await it.session.run("go");
    return it;
  }

  test("that a lower limit would bring is undetermined, and the stop is still found", async () => {
    const it = await afterTenRounds(250);
    const advisedAt = it.sequenceOf("output.message.started", 4);
    expect(await it.whatIf("maxRounds=5")).toMatchObject({
      undetermined: [{ sequence: advisedAt, message: expect.stringMatching(/told the model to wrap up/) }],
      findings: [
        {
          sequence: it.sequenceOf("output.message.started", 5),
          derived: "turn.limited",
          message: expect.stringMatching(
            `limit of rounds \\(5\\).*replied as it did after event ${advisedAt}`,
          ),
        },
      ],
    });
    await it.cannotTell("maxRounds=10", /would have told the model to wrap up here;/);
    await it.changesNothing("maxRounds=12");
  });

  test("that was given moves with the limit, and hides no stop", async () => {
    const it = await afterTenRounds(10);
    await it.cannotTell("maxRounds=100", /would not have told the model to wrap up here/);
    const { findings } = await it.whatIf("maxRounds=8");
    expect(findings).toMatchObject([
      { sequence: it.sequenceOf("input.advice"), message: expect.stringMatching(/\(8\), where it has sent/) },
    ]);
    await it.changesNothing("maxRounds=10", "killGraceMs=1");
  });
});

test("under rules 3, another time limit gives the tests an eighth of it", () => {
  const { before: recorded, input } = recordsOf("testing", "tests_pass").at(-1) as SessionRecord;
  const under = (timeoutMs: number | null) => {
    const config = configOf(recorded);
    return {
      ...recorded,
      config: { ...config, deadlines: undefined, rules: { ...config.rules, timeoutMs } },
    };
  };
  const { run, ...suite } = input as InputOf<"suite">;
  const after = (ms: number, timed_out = false) => ({
    ...suite,
    now: (recorded.errand?.since ?? 0) + ms,
    run: { ...run, timed_out },
  });

  expect(testRunDivergence(under(null), under(400), after(49))).toBeNull();
  expect(testRunDivergence(under(null), under(400), after(50))).toMatchObject({ certain: true, derived: 50 });
  expect(testRunDivergence(under(null), under(400), null)).toMatchObject({ certain: false });
  expect(testRunDivergence(under(400), under(640), after(49))).toBeNull();
  expect(testRunDivergence(under(400), under(640), after(50, true))).toMatchObject({
    recorded: 50,
    derived: 80,
  });
});

test("a time limit that the tests keep to changes nothing", async () => {
  const it = await scene(() => say("ok"), { settings: { verify: "exit 1" } });
  expect(await it.session.run("go")).toMatchObject({ reason: "verification" });
  await it.changesNothing("timeoutMs=80000");
});

describe("timings", () => {
  async function afterWork(ms: number, settings: CreateOptions["settings"] = {}) {
    const held = heldTool();
    const it = await scene((_, n) => (n === 1 ? call("held") : say("ok")), { tools: [held.tool], settings });
    const run = it.session.run("go");
    await held.started;
    it.clock.advance(ms);
    return { ...it, run, held };
  }

  test("a shorter budget or a time limit falls due while a call runs", async () => {
    const it = await afterWork(5000);
    it.held.end("done");
    await it.run;
    const finding = await it.diverges(
      "toolBlockingBudgetMs=2000",
      /detached the call of held as a job 3000 ms before.*had written/,
    );
    expect(finding).toMatchObject({ sequence: it.sequenceOf("checkpoint.taken", 1), rule: "wait" });
    await it.diverges("toolBlockingBudgetMs=5000", /detached/);
    await it.diverges("timeoutMs=4999", /time limit 1 ms before/);
    await it.cannotTell("timeoutMs=5001", /would have told the model to wrap up here/);
    await it.changesNothing("toolBlockingBudgetMs=5001", "timeoutMs=6251");
  });

  test("a longer budget does not detach, and a wait for jobs counts only if it runs out", async () => {
    const it = await afterWork(1000, { toolBlockingBudgetMs: 1000 });
    await it.seen("turn.waiting");
    it.clock.advance(700);
    it.held.end("done");
    await it.run;
    await it.diverges("toolBlockingBudgetMs=1001", /would not yet have detached.*more time/);
    await it.diverges("jobWaitMs=600", /answered without waiting longer for its jobs 100 ms before/);
    await it.changesNothing("jobWaitMs=701");
  });

  test("another grace moves the kill", async () => {
    const it = await afterWork(100, { timeoutMs: 100 });
    await it.seen("turn.stopping");
    it.clock.advance(2000);
    await it.run;
    await it.diverges("killGraceMs=500", /would have killed .* 1500 ms before/);
    await it.diverges("killGraceMs=3000", /would not yet have killed/);
    await it.diverges("timeoutMs=null", /would not yet have stopped the turn/);
  });

  test("a journal that ends with a call running cannot tell how long it ran", async () => {
    const it = await afterWork(0);
    await it.cannotTell(
      "toolBlockingBudgetMs=50",
      /50 ms after this event.*whether the engine ran that long/,
    );
    it.held.end("done");
    await it.run;
  });

  test("a retry deadline counts only where it changes the verdict", async () => {
    const busy = refuse(429, "slow down", { "retry-after": "10" });
    const it = await scene([busy, busy], { settings: { retryDeadlineMs: 15_000 } });
    expect(await it.session.run("go")).toMatchObject({ status: "limit" });
    await it.diverges("retryDeadlineMs=9000", /would have given up on the request \(rate_limit\)/);
    await it.diverges("retryDeadlineMs=20000", /would have tried the request again after 10000 ms/);
    await it.changesNothing("retryDeadlineMs=16000");
  });
});

describe("stream guards", () => {
  test("a guard shorter than a reply took is undetermined, and the command says so", async () => {
    const it = await scene(() => {
      it.clock.advance(8000);
      return say("ok");
    });
    await it.session.run("go");
    await it.cannotTell("streamGapMs=5000", /took 8000 ms.*when its tokens came/);
    await it.changesNothing("streamGapMs=8001");
    const { stdout } = (await it.lawful("replay", "main", "--set", "quietMs=10")).exits(1);
    expect(stdout).toMatch(/^event 5: undetermined: with quietMs=10.*^UNDETERMINED: in 1 place/ms);
  });

  test("a guard that fired would have fired at another time", async () => {
    const it = await scene((_, n) => (n === 1 ? stall(say("so")) : say("ok")), {
      settings: { streamGapMs: 200 },
    });
    await it.session.run("go");
    const finding = await it.diverges(
      "streamGapMs=900",
      /after 900 ms of silence, not 200.*would have continued/,
    );
    expect(finding?.sequence).toBe(it.sequenceOf("output.message.discarded"));
  });
});

describe("caps on output", () => {
  const TEN_LINES = "123456789\n".repeat(10);

  async function afterOutput(text: string, settings: CreateOptions["settings"]) {
    const it = await scene([call("print"), say("ok")], { tools: [tool("print", () => text)], settings });
    await it.session.run("go");
    return it;
  }

  test("an output that fitted is cut only by a cap below its size", async () => {
    const it = await afterOutput(TEN_LINES, {});
    await it.diverges("truncation.lines=9", /100 bytes and 10 lines\) would have been cut.*line lengths/);
    await it.changesNothing("truncation.bytes=100", "truncation.keep=head", "artifactMaxBytes=0");
  });

  test("an output that was cut is judged from the lines at the cut", async () => {
    const it = await afterOutput(TEN_LINES, { truncation: { bytes: 35 } });
    expect(await it.diverges("truncation=off", /kept whole/)).toMatchObject({ recorded: 30, derived: 100 });
    await it.diverges("truncation.bytes=29", /less of it kept/);
    await it.diverges("truncation.bytes=95", /more of it kept/);
    await it.diverges("truncation.keep=head", /its head kept, not its tail/);
    await it.cannotTell("truncation.bytes=60", /lines beyond the cut/);
    await it.changesNothing("truncation.bytes=30");
    await it.changesNothing("truncation.lines=3");
  });

  test("a line that was cut moves with the byte cap alone", async () => {
    const it = await afterOutput("x".repeat(100), { truncation: { bytes: 20 } });
    await it.diverges("truncation.bytes=19", /less/);
    await it.diverges("truncation.bytes=24", /more/);
    await it.changesNothing("truncation.lines=1");
  });

  test("an artifact's cap counts where the output passes it", async () => {
    const it = await afterOutput(TEN_LINES, { truncation: { lines: 2 }, artifactMaxBytes: 50 });
    await it.diverges("artifactMaxBytes=40", /would have held 40 bytes, not 50/);
    await it.diverges("artifactMaxBytes=999", /would have held 100 bytes, not 50/);
    await it.diverges("truncation.lines=3", /more of it kept/);
    await it.changesNothing("artifactMaxBytes=50");
  });

  test("a page of a file may have been longer", async () => {
    const read = (path: string) => call("read_file", { path });
    const it = await scene([read("short"), read("long"), say("ok")], {
      settings: { truncation: { lines: 6 } },
    });
    it.write("short", "one\n");
    it.write("long", TEN_LINES);
    await it.session.run("go");
    await it.cannotTell("truncation.lines=50", /read_file .* another page/);
  });
});

test("a setting that no rule reads is refused, and so is a misspelt one", async () => {
  const { lawful } = await scene([]);
  const [unread, misspelt] = await Promise.all(
    ["thinking=low", "maxRound=1"].map((it) => lawful("replay", "main", "--set", it)),
  );
  expect(unread?.exits(2).stderr).toMatch(/cannot tell what another "thinking" would change.*maxRounds/);
  expect(misspelt?.exits(2).stderr).toMatch(/nearest is "maxRounds"/);
});
