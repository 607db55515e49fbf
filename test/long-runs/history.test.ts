import fs from "node:fs";
import path from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import * as z from "zod";
import { queryHistory } from "../../engine/features/history/query-history.ts";
import { type CreateOptions, defineTool, type Session } from "../../engine/index.ts";
import { bash } from "../support/commands.ts";
import { library } from "../support/library.ts";
import { type Answer, call, MODELS, say, together } from "../support/strict-provider.ts";

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const ask = (query: string, offset?: number) => call("query_history", { query, offset });
const sequencesIn = (text = "") => [...text.matchAll(/^#(\d+) /gm)].map((found) => Number(found[1]));

/** A session whose tool "note" gives `notes[n]`, so that a text is in a result and not in its call. */
async function conversation(notes: string[], options: Partial<CreateOptions> = {}) {
  const waiting: Answer[] = [];
  const it = await library(() => waiting.shift() ?? say("Done."));
  const note = defineTool({
    name: "note",
    description: "Gives a note.",
    input: z.object({ n: z.number() }),
    execute: ({ n }) => notes[n],
  });
  const session = await it.create({ tools: [note], ...options });

  /** One turn, with one batch. It gives what the model read of each call. */
  async function turn(calls: Answer[], on: Session = session, prompt = "go on") {
    const reply = together(...calls);
    waiting.push(reply);
    expect(await on.run(prompt)).toMatchObject({ status: "answered" });
    return it.requests.at(-1)?.results.slice(-(reply.calls?.length ?? 0)) ?? [];
  }

  return {
    ...it,
    session,
    turn,
    index: (of: Session = session) => path.join(it.home, "sessions", of.id, "history.db"),
    read: (...numbers: number[]) => turn(numbers.map((n) => call("note", { n }))),
    query: (queries: string[], on?: Session) =>
      turn(
        queries.map((query) => ask(query)),
        on,
      ),
    latest: (type: string) => Number(it.events.findLast((event) => event.type === type)?.sequence),
  };
}

test("its description and schema are small", () => {
  expect(JSON.stringify(queryHistory.spec).length).toBeLessThan(400);
});

test("the pointer of a masked result opens it, with no index", async () => {
  const notes = [0, 1, 2, 3, 4, 5].map((n) => `note ${n}\n${"filler ".repeat(1100)}`);
  const settings = { contextWindow: 12_000, compaction: { strategy: "observation_masking" } } as const;
  const it = await conversation(notes, { settings });
  for (const n of notes.keys()) await it.read(n);

  const [, pointer = ""] = /query_history ("#\d+")/.exec(it.requests.at(-1)?.results[0] ?? "") ?? [];
  expect(await it.query([pointer])).toEqual([notes[0]]);
  expect(fs.existsSync(it.index())).toBe(false);
  expect((await it.audit()).findings).toEqual([]);
});

test("a message, a reply, an image and a job's end come back as they were seen", async () => {
  const it = await conversation([], { model: MODELS.anthropic });
  it.write("dot.png", Buffer.from(PIXEL, "base64"));
  const [seen] = await it.turn(
    [say("Looking."), call("read_file", { path: "dot.png" })],
    it.session,
    "the task",
  );
  const [message, result] = [it.latest("input.message"), it.latest("tool.completed")];
  const reply = it.events.find((event) => event.type === "output.message.completed")?.sequence;
  await it.session.bash("echo $((6 * 7))nd");
  const job = it.latest("job.ended");

  const told = await it.query([...[message, reply, result, job, 1, 0, 99_999].map((n) => `#${n}`), "42nd"]);
  const request = it.requests.at(-1);
  expect(told.slice(0, 3)).toEqual([
    "the task",
    `Looking.\n[Call of read_file, whose result is #${result}] {"path":"dot.png"}`,
    seen,
  ]);
  expect(request?.raw.split(PIXEL)).toHaveLength(3);
  expect(request?.userTexts).toContain(told[3]);
  for (const refusal of told.slice(4, 7))
    expect(refusal).toMatch(/is no message or result.*Search with words/);
  expect(told[7]).toMatch(new RegExp(`^#${job} job bash echo .*42nd`));
});

test.each([
  ["bytes", "é😀x".repeat(300)],
  ["lines", "a\n".repeat(30)],
])("a long text comes in pages that fit the limit on %s and join up", async (_, text) => {
  const it = await conversation([], { settings: { truncation: { bytes: 700, lines: 12 } } });
  await it.session.run(text);
  const pointer = `#${it.latest("input.message")}`;
  const pages: string[] = [];
  for (let offset = 0; !Number.isNaN(offset); ) {
    const [page = ""] = await it.turn([ask(pointer, offset)]);
    const [body = "", next] = page.split(/\n\[More: offset (\d+) of \d+\]$/);
    pages.push(body);
    offset = Number(next);
  }
  expect(pages.length).toBeGreaterThan(2);
  expect(pages.join("")).toBe(text);
  expect((await it.turn([ask(pointer, 9999)]))[0]).toContain(`ends at offset ${text.length}`);
});

test("any query is text", async () => {
  const cases = [
    ["ERR-42", "failed with ERR-42."],
    ["snake_case", "def snake_case():"],
    ["src/app/main.ts", "at /home/me/src/app/main.ts:12"],
    ['"unbalanced', "an unbalanced quote"],
    ["AND", "this and that"],
    ["NEAR(", "near enough"],
    ["-minus* ^caret", "minus a caret"],
    ["terms:column", "terms: column"],
    ["数据库", "无法连接数据库服务器"],
    ["エラー", "接続エラーが発生"],
    ["오류", "오류가 났다"],
    ["🚀", "shipped🚀today"],
    ["⚠", "⚠️ careful"],
    ["CAFE", "le café"],
    ["it's\0", "it's here"],
    ["needle", `${"hay ".repeat(2000)}needle${" hay".repeat(2000)}`],
  ] as const;
  const notes = [...cases.map(([, text]) => text), "ERR-420, 42 err, case snake, 库数据"];
  const it = await conversation(notes);
  await it.read(...notes.keys());

  const told = await it.query([...cases.map(([query]) => query), "*", '"', " ", "\ud83d", "absent"]);
  for (const [n, [query, text]] of cases.entries()) {
    expect(sequencesIn(told[n]), query).toHaveLength(1);
    expect(told[n], query).toContain(`result of note {"n":${n}}: `);
    expect(told[n], query).toContain(text.length < 100 ? text : "hay needle hay");
    expect(told[n]?.length).toBeLessThan(350);
  }
  for (const none of told.slice(cases.length)) expect(none).toMatch(/^Nothing matches/);
});

test("all the words come before some, in pages, and no search finds a search", async () => {
  const notes = [`red ${"filler ".repeat(200)} fox`, ...Array.from({ length: 12 }, (_, n) => `fox fox ${n}`)];
  const it = await conversation(notes);
  await it.read(...notes.keys());
  const [first = ""] = await it.query(["red fox"]);
  const [again, second, past] = await it.turn([ask("red fox"), ask("red fox", 10), ask("red fox", 13)]);

  expect(first).toMatch(/^#\d+ result of note \{"n":0\}: red/);
  expect(first.match(/some of the words/g)).toHaveLength(9);
  expect(first).toContain("3 more from offset 10");
  expect(again).toBe(first);
  expect(new Set([...sequencesIn(first), ...sequencesIn(second)]).size).toBe(13);
  expect(second).not.toContain("more from");
  expect(past).toContain("end at offset 13");
});

test("fewer matches are shown under tight limits, and the arguments of calls are searched", async () => {
  const it = await conversation([], { settings: { truncation: { lines: 3 } } });
  for (const n of [1, 2, 3]) await it.turn([call("write_file", { path: `f${n}`, content: "one\nzebra" })]);
  const [told] = await it.query(["zebra"]);
  expect(told).toMatch(/^(#\d+ your reply: write_file .*one zebra.*\n){2}\[1 more from offset 2\..*\]$/);
});

test("only the lineage is searched, through rewinds and forks", async () => {
  const it = await conversation(["fruit apple", "fruit banana", "fruit cherry"]);
  const fruits = async (on?: Session) => (await it.query(["fruit"], on))[0]?.match(/(?<=fruit )\w+/g)?.sort();
  await it.read(0);
  const early = it.latest("turn.completed");
  await it.read(1);
  const [banana, late] = [it.latest("tool.completed"), it.latest("turn.completed")];
  expect(await fruits()).toEqual(["apple", "banana"]);

  await it.session.rewind(early);
  await it.read(2);
  expect(await fruits()).toEqual(["apple", "cherry"]);
  expect((await it.query([`#${banana}`]))[0]).toContain("is no message or result");

  const fork = await it.session.fork(late);
  expect(await fruits(fork)).toEqual(["apple", "banana"]);
  await it.session.rewind(late);
  expect(await fruits()).toEqual(["apple", "banana"]);
});

test("the index is private, is only added to, and is rebuilt if it is damaged or stale", async () => {
  const it = await conversation([`walrus ${"filler ".repeat(6000)}`, "narwhal"], {
    settings: { contextWindow: 1_000_000 },
  });
  // More than one commit of the index holds.
  await it.read(...Array(8).fill(0));
  expect(fs.existsSync(it.index())).toBe(false);
  const [found] = await it.query(["walrus"]);
  expect(sequencesIn(found)).toHaveLength(8);
  expect(fs.statSync(it.index()).mode & 0o777).toBe(0o600);

  const edit = (sql: string) => new Database(it.index()).exec(sql).close();
  edit("UPDATE calls SET label = 'kept'");
  await it.read(1);
  expect(await it.query(["walrus", "narwhal"])).toEqual([
    expect.stringContaining("result of kept"),
    expect.stringContaining(": narwhal"),
  ]);

  for (const damage of [
    () => edit("UPDATE mark SET hash = 'another'"),
    () => edit("UPDATE mark SET sequence = 99999"),
    () => edit("PRAGMA user_version = 99"),
    () => edit("DROP TABLE passages"),
    () => fs.truncateSync(it.index(), 5000),
    () => fs.writeFileSync(it.index(), "not a database ".repeat(100)),
    () => fs.rmSync(it.index()),
  ]) {
    damage();
    expect(await it.query(["walrus"]), String(damage)).toEqual([found]);
  }
});

test("deleting a session removes its index, though a fork keeps its artifacts", async () => {
  const it = await conversation([]);
  await it.turn([bash("seq 100000")]);
  const [found] = await it.query(["99999"]);
  const fork = await it.session.fork(it.latest("turn.completed"), { name: "fork" });
  await it.session.close();
  expect(fs.existsSync(it.index())).toBe(true);

  await it.engine.deleteSession("main");
  expect(fs.existsSync(it.index())).toBe(false);
  expect(fs.readdirSync(path.join(path.dirname(it.index()), "artifacts"))).toHaveLength(1);
  expect(found).toContain("result of bash seq 100000");
  expect(await it.query(["99999"], fork)).toEqual([found]);

  await fork.close();
  await it.engine.deleteSession("fork");
  expect(fs.existsSync(it.index(fork))).toBe(false);
});
