// A forger changes a fact and lets the rules decide from it. Only the fact's source can give that away.
import { expect, test } from "vitest";
import { auditJournal } from "../../engine/audit/replay.ts";
import { library, tool } from "../support/library.ts";
import { sourceOf } from "../support/sources.ts";
import { billing, call, MODELS, say, together } from "../support/strict-provider.ts";
import { type Edit, findingsAfter, first, forged, set } from "./forgery.ts";
import { treeRun } from "./tree.ts";

const paid = (answer) => together(answer, billing({ input_tokens: 900, output_tokens: 100 }));
const callIn = (reply) => reply.parts.find(({ type }) => type === "tool_call");

async function expectFound(source, cases: [path: string, edit: Edit][]) {
  expect(await auditJournal(source)).toMatchObject({ verdict: "passed", findings: [] });
  for (const [path, edit] of cases) expect(await findingsAfter(source, edit), path).toContain(path);
}

test("each fact of a run is held to its source", async () => {
  const it = await library(
    [
      call("bash", { command: "git push" }),
      call("bash", { command: "seq 300", output: "silent" }),
      call("note"),
      call("write_file", { path: "new.txt", content: "x" }),
      say("not JSON"),
      say('{"n": 1}'),
    ].map(paid),
  );
  const session = await it.create({
    tools: [tool("note", ({ diagnostic }) => diagnostic("careful") && "one\ntwo\n")],
    settings: {
      maxRounds: 40,
      policy: { denyCommands: ["git push*"], denyTools: ["web_fetch"] },
      budget: { usd: { limit: 5 } },
      prices: { [MODELS.chat]: { input: 3, output: 15 } },
      outputSchema: { type: "object" },
    },
  });
  await session.run("go");
  const spending = (input) => input.funds.budgets.find(({ currency }) => currency === "usd");
  const bash = ({ config }) => config.tools.find(({ name }) => name === "bash");

  await expectFound(await sourceOf(it.engine), [
    ["input.config.rules.maxRounds", first("create", ({ config }) => set(config.rules, { maxRounds: 900 }))],
    [
      "input.config.rules.killGraceMs",
      first("create", ({ config }) => set(config.rules, { killGraceMs: 1 })),
    ],
    [
      "input.config.rules.maxRounds",
      first("create", ({ setup }, put, textOf) =>
        set(setup, {
          settings: put(textOf(setup.settings).replace("git push", "[key hidden]").replace(":40", ":4")),
        }),
      ),
    ],
    ["input.config.rules.policy", first("create", ({ config }) => delete config.rules.policy)],
    ["input.config.progress", first("create", ({ config }) => delete config.progress)],
    ["input.config.model", first("create", ({ config }) => set(config, { model: "compat/other" }))],
    ["input.config.tools.0.readOnly", first("create", (input) => set(bash(input), { readOnly: true }))],
    ["input.config.fallbacks", first("create", ({ config }) => set(config, { fallbacks: ["compat/x"] }))],
    ["input", first("create", ({ setup }, put) => set(setup, { settings: put("[".repeat(9999)) }))],
    ["input.parts.0.intent.deniedBy", first("reply", (input) => delete callIn(input).intent.deniedBy)],
    [
      "input.parts.0.intent.deniedBy",
      first("reply", (input, put) => {
        const masked = { arguments: put('{"command":"git push # [key hidden]","x":null}') };
        return set(callIn(input), masked) && delete callIn(input).intent.deniedBy;
      }),
    ],
    [
      "input.parts.0.intent.narrowTo",
      first(
        "reply",
        (input) => callIn(input).intent.narrowTo && set(callIn(input).intent, { narrowTo: null }),
      ),
    ],
    [
      "input.parts.0.intent.kind",
      first("reply", (input) => set(callIn(input), { intent: { kind: "malformed" } })),
    ],
    ["input.blank", first("reply", (input) => !input.blank && set(input, { blank: true }))],
    ["input.conformity", first("reply", (input) => input.conformity && delete input.conformity)],
    [
      "input.conformity.conforms",
      first(
        "reply",
        (input, put) => input.conformity && set(input, { conformity: { conforms: true, json: put("{}") } }),
      ),
    ],
    ["input.cutCalls", first("reply", (input) => set(input, { cutCalls: 1 }))],
    ["input.callAsText", first("reply", (input) => input.conformity && set(input, { callAsText: true }))],
    ["input.fingerprint", first("end", (input) => set(input, { fingerprint: "0".repeat(64) }))],
    ["input.config.spending.limit", first("create", ({ config }) => set(config.spending, { limit: null }))],
    ["request", first("reply", ({ request }) => set(request, { renderer: 1, bytes: 900_000 }))],
    ["input.bill", first("reply", (input) => delete input.bill)],
    ["input.bill.usd", first("reply", ({ bill }) => set(bill, { usd: bill.usd - 1 }))],
    ["input.bill.tokens", first("reply", ({ bill }) => set(bill, { tokens: 1 }))],
    [
      "input.funds.budgets.0.spent",
      first("reply", (input) => spending(input).spent && set(spending(input), { spent: 0 })),
    ],
    ["input.funds.budgets.0.spent", first("reply", (input) => set(spending(input), { spent: 7 }))],
    ["input.funds.unpriced.0", first("reply", ({ funds }) => set(funds, { unpriced: [MODELS.chat] }))],
    ["input.bytes", first("message", ({ message }) => set(message.text, { bytes: 1 }))],
    [
      "input.report.output.cut.wholeBytes",
      first("end", ({ report }, put) => set(report, { text: put("300\n") })),
    ],
    [
      "input.report.output.lines",
      first("end", ({ report }) => report.warnings && set(report.output, { lines: 1 })),
    ],
    [
      "input.report.output.bytes",
      first("end", ({ report }) => report.warnings && set(report.output, { bytes: 2 })),
    ],
    [
      "input.report.warnings.count",
      first("end", ({ report }) => report.warnings && set(report.warnings, { count: 0 })),
    ],
    ["input.differences.length", first("tree", ({ differences }) => differences.pop())],
  ]);
});

test("a command of a cell, and one that a new policy denies after a crash, are held to denyCommands", async () => {
  const it = await library([call("bash", { command: "true" }), say("ok")]);
  await (await it.create({ settings: { policy: { denyCommands: ["git push*"] } } })).run("go");
  const source = await sourceOf(it.engine);
  const plain = { kind: "run", narrowTo: null };
  const nested: Edit = (record, put) => {
    if (record.input.type !== "end") return false;
    const [parent, id] = [record.input.work.replace("job", "call"), `call_${"1".repeat(32)}`];
    const asked = { id, parent, name: "bash", arguments: put('{"command":"git push"}'), intent: plain };
    return set(record, { input: { type: "nested_call", now: record.input.now, ...asked } });
  };
  expect(await findingsAfter(source, nested)).toContain("input.intent.deniedBy");

  let created = null;
  const narrowed: Edit = (record, put, textOf) => {
    created ??= record.input;
    const settings = put(textOf(created.setup.settings).replace("git push*", "true"));
    const input = {
      type: "configure",
      now: record.input.now,
      config: created.config,
      setup: { ...created.setup, settings },
    };
    return record.input.type === "end" && set(record, { input });
  };
  expect((await findingsAfter(source, narrowed)).join()).toMatch(/input\.intents\.call_\w+\.deniedBy/);
});

test("a suite's groups are held to its roster and its names", async () => {
  const it = await library([
    call("write_file", { path: "new", content: "" }),
    ...Array(6).fill(say("Done.")),
  ]);
  const verify =
    "echo 'TAP version 13'; echo 'ok 1 - a'; if [ -e new ]; then echo 1..1; else echo 'ok 2 - b'; echo 1..2; fi";
  await (await it.create({ settings: { verify } })).run("go");
  await expectFound(await sourceOf(it.engine), [
    ["input.config.verify", first("create", ({ config }) => delete config.verify)],
    ["input.run.command", first("suite", ({ run }, put) => set(run, { command: put("true") }))],
    ["input.groups.0.count", first("suite", ({ groups }) => set(groups[0], { count: 1 }))],
    ["input.groups (green tests)", first("suite", ({ groups }) => groups.pop())],
    ["input.groups (tests that were green)", first("suite", ({ roster, groups }) => !roster && groups.pop())],
  ]);
});

test("a subagent's journal is held to its spawn and its report", async () => {
  const it = await treeRun({
    policy: { denyCommands: ["git push*"] },
    budget: { tokens: { limit: 99_000 } },
  });
  await expectFound(it.source, [
    ["child.usage.input_tokens", first("report", ({ child }) => set(child.usage, { input_tokens: 1 }))],
    ["child.spend.unpriced", first("report", ({ child }) => set(child.spend, { unpriced: 0 }))],
    ["child.standing.turn", first("report", ({ child }) => set(child.standing, { turn: "limit" }))],
    ["input.child.handBack.facts.length", first("report", ({ child }) => child.handBack.facts.pop())],
    ["message.text.$text", first("assign", (input, put) => set(input, { prompt: put("another task") }))],
    ["config.model", first("assign", ({ birth }) => set(birth, { model: "compat/other" }))],
  ]);
  const [child] = await it.source.children();
  const freed = first("create", ({ setup }, put, textOf) =>
    set(setup, { settings: put(textOf(setup.settings).replace("git push", "git pull")) }),
  );
  const { findings } = await auditJournal({
    ...it.source,
    children: async () => [await forged(child, freed)],
  });
  expect(findings.map(({ path }) => path)).toContain("the policy that it inherited");
});

test("top-ups, shared budgets, other settings, a rewind and a fork give no finding", async () => {
  const it = await library(() => paid(say("ok")));
  const settings = { budget: { tokens: { limit: 50_000 } }, budgetSubjects: { user: "ada" } };
  await it.engine.budgets.set({ subjectType: "user", subjectId: "ada", currency: "tokens", limit: 90_000 });
  const [main, other] = [await it.create({ settings }), await it.create({ name: "other", settings })];
  await main.run("one");
  await other.run("spends from the same user");
  for (const { id } of await it.engine.budgets.list()) await it.engine.budgets.topUp(id, 500);
  await main.run("two");
  await main.close();
  const again = await it.engine.openSession("main", { settings: { maxRounds: 7, contextWindow: 90_000 } });
  it.clock.advance(50);
  await again.run("three");
  await again.close();
  (await it.lawful("rewind", "main", "--to", "1")).exits(0);
  (await it.lawful("fork", "main", "--at", "1", "--name", "branch")).exits(0);
  for (const name of ["main", "branch"]) {
    await (await it.engine.openSession(name)).run("four");
    expect(await auditJournal(await sourceOf(it.engine, name))).toMatchObject({
      verdict: "passed",
      findings: [],
    });
  }
  const source = await sourceOf(it.engine);
  const shared = ({ funds }) => funds.budgets.find(({ subject }) => subject === "user");
  const forgets = first("reply", (input) => shared(input).spent > 0 && set(shared(input), { spent: 999 }));
  expect((await findingsAfter(source, forgets)).join()).toMatch(/funds.budgets.\d.spent/);
  expect(
    await findingsAfter(
      source,
      first("rewind", (input) => set(input, { now: 0 })),
    ),
  ).toContain("input.now");
});
