import { readdirSync, readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { planFor } from "../../bridge/rig/plan.ts";
import { ModelSide } from "../../bridge/transcript/model-side.ts";
import { play } from "../../bridge/transcript/play.ts";
import { printExplanation } from "../../engine/apps/cli/report.ts";
import { eventContextsOf } from "../../engine/audit/explain/event-context.ts";
import { type Explanation, explain } from "../../engine/audit/explain/explain.ts";
import type { ChainLink } from "../../engine/core/chain.ts";
import type { JournalSource } from "../../engine/core/source.ts";
import { observeRestored } from "../../engine/features/protection/guard.ts";
import type { SessionRecord } from "../../laws/session-law.ts";
import { RULES_VERSION } from "../../model/session/decide.ts";
import { Event } from "../../model/session/schema/events.ts";
import { recordsInWorld, recordsOf, sampleRuns } from "../laws/scenes.ts";
import { awaitFile, bash } from "../support/commands.ts";
import { forge } from "../support/journal.ts";
import { library } from "../support/library.ts";
import { sourceOf, withoutTexts } from "../support/sources.ts";
import { billing, call, MODELS, refuse, say, together } from "../support/strict-provider.ts";

async function explained(links: AsyncIterable<ChainLink>) {
  const all: Explanation[] = [];
  for await (const moment of eventContextsOf(links)) all.push(explain(moment));
  return all;
}

/** The explanation of the first event of this type, with its state as an object and its laws by name. */
async function first(source: JournalSource, type: Event["type"]) {
  const found = (await explained(source.links())).find(({ event }) => event === type) as Explanation;
  const state = Object.fromEntries(found.state.map(({ name, value }) => [name, value]));
  return { ...found, state, laws: found.laws.map(({ name }) => name) };
}

async function printed(source: JournalSource, sequence: number | string, json = false) {
  const write = vi.spyOn(process.stdout, "write").mockImplementation(() => true);
  try {
    await printExplanation(source, `${sequence}`, json);
    return write.mock.calls.map(([text]) => text).join("");
  } finally {
    write.mockRestore();
  }
}

async function afterRun(script: Parameters<typeof library>[0], settings = {}) {
  const it = await library(script);
  await (await it.create({ settings })).run("the task");
  return { ...it, source: await sourceOf(it.engine) };
}

test("a stop at the round limit is printed with its input, numbers, rule, outcome and laws", async () => {
  const { source } = await afterRun([bash("echo hello")], { maxRounds: 1 });
  const { sequence } = await first(source, "turn.limited");
  const text = await printed(source, sequence);
  expect(text).toMatch(/^Event \d+: Turn stopped at a limit: the run had used all its rounds\n/);
  expect(text).toContain('Input    "bash echo hello" ended with exit code 0, having written 6 bytes.');
  expect(text).toContain("Rounds used (maxRounds): 1 of 1");
  expect(text).toContain("Rule     next-move, in model/turn/next-move.ts");
  expect(text).toMatch(/Outcome .*no round is left/);
  expect(text).toContain("rounds_never_pass_the_limit: a run starts at most maxRounds rounds");
  expect(JSON.parse(await printed(source, sequence, true))).toMatchObject({
    type: "explanation",
    sequence,
    event: "turn.limited",
    rule: { name: "next-move", file: "model/turn/next-move.ts" },
  });
});

test("a retry, and giving up, show the pauses and the deadline that were compared", async () => {
  const busy = (seconds: number) => refuse(429, "slow down", { "retry-after": `${seconds}` });
  const { source } = await afterRun([busy(7), busy(4)], { retryDeadlineMs: 10_000 });
  expect(await first(source, "provider.retrying")).toMatchObject({
    title: "Will try again in 7 s",
    state: { "The engine's own pause (backoff)": "1 s", "The pause that the provider asked for": "7 s" },
  });
  expect(await first(source, "turn.limited")).toMatchObject({
    state: {
      "Attempts so far": "2",
      "The pause that the provider asked for": "4 s",
      "Failing for": expect.stringMatching(/^7(\.\d+)? s$/),
      "Deadline for all attempts (retryDeadlineMs)": "10 s",
    },
    laws: ["retry_whenever_it_fits", "come_back_later_is_a_limit"],
  });
});

test("an end that waited for a snapshot of the directory still shows what its rule compared", async () => {
  const busy = refuse(429, "slow down", { "retry-after": "60" });
  const { source } = await afterRun([bash("true"), busy], { retryDeadlineMs: 10_000 });
  expect(await first(source, "turn.limited")).toMatchObject({
    input: expect.stringMatching(/\(HTTP 429\)\. The end then waited for a snapshot/),
    state: { "The pause that the provider asked for": "60 s" },
  });
});

test("a circle's warning and its stop show the count against the setting, and the fix", async () => {
  const { source } = await afterRun(() => call("read_file", { path: "absent" }), { maxRepeats: 2 });
  const count = "Times that one call gave the same result (maxRepeats)";
  expect((await first(source, "input.advice")).state).toEqual({ [count]: "2, with a warning at 2" });
  expect(await first(source, "turn.limited")).toMatchObject({
    state: { [count]: "3, with a warning at 2" },
    outcome: expect.stringContaining("raise maxRepeats"),
    laws: ["circle_warns_before_it_stops"],
  });
});

test("a cut output shows its size, its cap and what was kept", async () => {
  const truncation = { bytes: 1000, lines: 2, keep: "tail" };
  const { source } = await afterRun([bash("seq 1 9"), say("Done.")], { truncation });
  expect(await first(source, "tool.completed")).toMatchObject({
    state: { Output: "18 bytes in 9 lines", "Its cap (truncation)": "1,000 bytes and 2 lines" },
    outcome: expect.stringContaining("keeps the last 4 bytes, with a notice that 14 bytes did not fit"),
    laws: expect.arrayContaining(["bound_window_exact"]),
  });
});

test("a call that became a job shows how long it had taken against its budget", async () => {
  const it = await library([bash(awaitFile("go")), say("Waiting."), say("Done.")]);
  const run = (await it.create()).run("the task");
  await it.seen("tool.started");
  it.clock.advance(30_001);
  await it.seen("turn.waiting");
  it.write("go", "");
  await run;
  expect(await first(await sourceOf(it.engine), "tool.completed")).toMatchObject({
    rule: { name: "wait" },
    state: { "The call had taken": "30.001 s", "Longest wait (toolBlockingBudgetMs)": "30 s" },
  });
});

test("a model's control characters and line breaks do not reach the terminal", async () => {
  const { source } = await afterRun([say("\u001b[2J\u009b31m\u0007gone\nOutcome  forged")]);
  const { sequence } = await first(source, "output.message.completed");
  for (const json of [false, true]) {
    const text = await printed(source, sequence, json);
    expect(text).toContain("gone");
    expect(text).not.toMatch(/[^\P{Cc}\n]/u);
    expect(text).not.toMatch(/^Outcome {2}forged/m);
  }
});

test("a sequence that the journal does not have is bad input, and the error gives the range", async () => {
  const { source } = await afterRun([say("Done.")]);
  await expect(printed(source, 7)).rejects.toMatchObject({
    code: "bad_input",
    message: expect.stringContaining("from 1 to 6"),
  });
  for (const sequence of ["0", "-1", "1.5", "two", ""]) {
    await expect(printed(source, sequence)).rejects.toMatchObject({ code: "bad_input" });
  }
});

test("a redacted journal is explained with sizes in place of its texts", async () => {
  const source = withoutTexts((await afterRun([bash("echo secret"), say("secret")])).source);
  expect((await first(source, "input.message")).title).toBe("User: (8 bytes, left out)");
  expect((await first(source, "tool.started")).title).toBe("Started: bash (25 bytes of arguments)");
  expect(JSON.stringify(await explained(source.links()))).not.toContain("secret");
});

test("an event that other rules decided says so", async () => {
  const { home, engine } = await afterRun([say("Done.")]);
  forge(home, (records) => Object.assign(records.at(-1) ?? {}, { rules: RULES_VERSION + 1 }));
  expect((await first(await sourceOf(engine), "turn.completed")).outcome).toContain(
    `Version ${RULES_VERSION + 1} of the rules decided this`,
  );
});

async function* linksOf(history: Omit<SessionRecord, "after">[]): AsyncGenerator<ChainLink> {
  for (const { before, input, events } of history) {
    const record = {
      format: 1,
      session: "",
      position: 1,
      previous: null,
      ts: "",
      rules: RULES_VERSION,
      input,
      events,
    };
    yield { record, after: { position: 0, sequence: before.sequence, hash: null }, texts: new Map() };
  }
}

/** From the real engine: a cut prompt, new settings, going back past a job, and a planted hook. */
async function rarerEvents() {
  const it = await library([together(say("Done."), billing({ input_tokens: 10 }))]);
  const session = await it.create();
  const command = session.bash(awaitFile("go"));
  await session.run("word ".repeat(8000));
  const sequence = it.events.findLast(({ type }) => type === "turn.completed")?.sequence ?? 0;
  it.write("go", "");
  await command;
  await session.rewind(sequence);
  await session.fork(sequence, { name: "branch", leave: true });
  await session.close();
  const { loop } = await it.engine.openRuntime("main", { settings: { maxRounds: 3 } });
  const facts = { area: "git_hooks", existed: false, exists: true, differs: true, isParsed: false } as const;
  await loop.submit(observeRestored([{ path: "hook", facts, kept_at: "kept" }]));
  const sources = [await sourceOf(it.engine), await sourceOf(it.engine, "branch")];
  return (await Promise.all(sources.map((source) => explained(source.links())))).flat();
}

/** A memory's write, and a call of a client's tool. */
async function servedEvents() {
  const it = await library([
    call("write_file", { path: "/memory/user/a", content: "a" }),
    call("ask"),
    say("Done."),
  ]);
  const clientTools = [{ name: "ask", description: "", parameters: { type: "object" } }];
  const session = await it.engine.createSession({
    cwd: it.cwd,
    name: "main",
    model: MODELS.chat,
    settings: { subjectMemories: "read_write" },
    clientTools,
  });
  await session.run("go");
  return explained((await sourceOf(it.engine)).links());
}

/** Every rule has a transcript, so a new event is covered without a change here. */
async function transcriptHistories(): Promise<Omit<SessionRecord, "after">[][]> {
  const folder = new URL("../../bridge/transcripts/", import.meta.url);
  const histories: Omit<SessionRecord, "after">[][] = [];
  for (const file of readdirSync(folder)) {
    await play(readFileSync(new URL(file, folder), "utf8"), async (settings) => {
      const side = new ModelSide(await planFor("", settings));
      histories.push(side.history);
      return side;
    });
  }
  return histories;
}

test("every type of event is explained with some state and a law, and with no value missing", async () => {
  const all = [...(await rarerEvents()), ...(await servedEvents())];
  const toppedUp = recordsOf("asking", "billed_failure", "alarm", "billed_answer", "top_up", "message");
  const notKept = recordsOf("checkpoints", "tree_not_kept");
  const applied = recordsInWorld("asked_writes_of_an_import", "work_returns_unchanged", "approve");
  for (const history of [...sampleRuns(), toppedUp, notKept, applied, ...(await transcriptHistories())])
    all.push(...(await explained(linksOf(history))));

  const types = Event.options.map((option) => option.shape.type.value);
  expect(new Set(all.map(({ event }) => event))).toEqual(new Set(types));
  const hasHole = (it: Explanation) =>
    it.state.length === 0 ||
    it.laws.length === 0 ||
    /undefined|NaN|not recorded|\[object/.test(JSON.stringify(it));
  expect(all.find(hasHole)).toBeUndefined();
});
