import path from "node:path";
import { expect, test, vi } from "vitest";
import { bash } from "../support/commands.ts";
import { library } from "../support/library.ts";
import { project, ROOT } from "../support/project.ts";
import { type Answer, call, say, stall } from "../support/strict-provider.ts";

const EXAMPLE = path.join(ROOT, "docs/examples/audit/house-rules.ts");

async function recorded(...calls: Answer[]) {
  const it = await library([...calls, say("ok")]);
  it.write("notes", "old");
  await (await it.create()).run("go");
  const check = (...files: string[]) =>
    it.lawful("replay", "main", "--json", ...files.flatMap((file) => ["--laws", file]));
  const writeLaws = (file: string, laws: Record<string, string>) => {
    const exported = Object.entries(laws).map(
      ([name, holds]) => `export const ${name} = traceLaw({ says: "so", holds: ${holds} });`,
    );
    it.write(file, ['import { traceLaw } from "lawful/laws";', ...exported].join("\n"));
  };
  return { ...it, check, writeLaws };
}

const edit = call("edit_file", { path: "notes", old_text: "old", new_text: "new" });

test("the example's laws pass a careful run", async () => {
  const { check } = await recorded(call("read_file", { path: "notes" }), edit, bash("echo git status"));
  expect((await check(EXAMPLE)).exits(0).last).toMatchObject({ ok: true, findings: [] });
});

test("the example's laws name each event that breaks one", async () => {
  const { check, events } = await recorded(bash("echo git push"), edit);
  const [push, unread] = events.filter(({ type }) => type === "tool.started").map(({ sequence }) => sequence);
  expect((await check(EXAMPLE, EXAMPLE)).exits(1).last.findings).toMatchObject([
    {
      kind: "law_broken",
      law: "never_pushes",
      sequence: push,
      message: expect.stringMatching(/no command contains git push/),
    },
    { kind: "law_broken", law: "reads_before_editing", sequence: unread },
  ]);
});

test("a law is asked of the events that --json prints, each with all before it", async () => {
  const { check, writeLaws, journal } = await recorded(bash("echo hello"));
  writeLaws("echo.mjs", {
    echo: "(event, earlier) => (console.log(JSON.stringify(event)), earlier.length === event.sequence - 1)",
  });
  const asked = (await check("echo.mjs")).exits(0).stderr.trim().split("\n");
  expect(asked.map((line) => JSON.parse(line))).toEqual(
    (await journal()).lines.filter((line) => line.sequence),
  );
});

test("a law that throws or gives no verdict is broken, and says why", async () => {
  const { check, writeLaws } = await recorded();
  const atTwo = (code: string) => `(event) => event.sequence !== 2 || ${code}`;
  writeLaws("one.ts", { a: atTwo("event.no.such"), b: atTwo("undefined") });
  writeLaws("two.ts", {
    c: atTwo('Promise.reject(new Error("late"))'),
    d: "(event, earlier = []) => event.sequence !== 2 || earlier.length === 0",
  });
  const { findings } = (await check("one.ts", "two.ts")).exits(1).last;
  expect(findings).toMatchObject(
    [
      /^a threw \(Cannot read/,
      /^b gave undefined, not true or false/,
      /^c gave a promise/,
      /^d threw .*no default/,
    ].map((words) => ({ kind: "law_broken", sequence: 2, message: expect.stringMatching(words) })),
  );
});

test("a law that breaks everywhere does not hide another", async () => {
  const { check, writeLaws, events } = await recorded(
    ...Array.from({ length: 30 }, (_, index) => call("read_file", { path: `notes${index}` })),
  );
  writeLaws("laws.mjs", { always: "(event) => false", last: '(event) => event.type !== "turn.completed"' });
  const { findings, unlisted } = (await check("laws.mjs")).exits(1).last;
  expect(findings).toHaveLength(101);
  expect(findings.at(-1).law).toBe("last");
  expect(unlisted.findings).toBe(events.filter(({ sequence }) => sequence).length - 100);
});

test("a file that gives no trace law is refused", async () => {
  const { check, write, writeLaws } = await recorded();
  write("none.mjs", "export const one = 1;");
  writeLaws("half.mjs", { half: "true" });
  const ended = await Promise.all(["none.mjs", "half.mjs", "absent.ts"].map((file) => check(file)));
  expect(ended).toMatchObject(
    [/no trace law is exported by none.mjs/, /traceLaw takes/, /does not exist/].map((words) => ({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(words),
    })),
  );
});

test("a nested trace law is asked, a law beside it is named, and one that is not wrapped is an error", async () => {
  const head = 'import { law, traceLaw } from "lawful/laws";\n';
  const { run, lawful } = await project([say("ok")], {
    "mixed.mjs": `${head}export const proved = law({ says: "", forAll: {}, holds: () => true });
      export default { all: [traceLaw({ says: "", holds: ({ type }) => type !== "turn.started" })] };`,
    "bare.mjs": `${head}export const bare = { says: "", holds: () => false };`,
  });
  (await run()).exits(0);
  expect((await lawful("replay", "main", "--laws", "mixed.mjs", "--json")).exits(1).last).toMatchObject({
    findings: [{ law: "mixed.all.0" }],
    not_checked: [{ what: "laws", message: expect.stringMatching(/: proved$/) }],
  });
  expect((await lawful("replay", "main", "--laws", "bare.mjs")).exits(2).stderr).toMatch(
    /bare in .* wrap it/,
  );
});

const SESSION_LAWS = `import { eventually, sessionLaw } from "lawful/laws";
  export const one_call = sessionLaw({ says: "so", start: [],
    holds: (ids, { type }) => type !== "tool.started" || ids.length === 0,
    track: (ids, { type, data }) => (type === "tool.started" && ids.push(data.tool_call.id), ids) });
  export const one_reply = sessionLaw({ says: "so", reads: "records", holds: (_, __, before) => before.iterations < 3 });
  export const calls_end = eventually({ says: "so",
    whenever: ({ type, data }) => type === "tool.started" && data.tool_call.id,
    follows: ({ type, data }, id) => type === "tool.completed" && data.tool_call_id === id });
  export const turns_fail = eventually({ says: "so",
    whenever: ({ type }) => type === "turn.started", follows: ({ type }) => type === "turn.failed" });`;

test("session laws are followed through a journal, and what never follows is a finding", async () => {
  const { check, write, events } = await recorded(bash("echo 1"), bash("echo 2"));
  write("mine.mjs", SESSION_LAWS);
  const sequenceOf = (wanted: string) => events.findLast(({ type }) => type === wanted)?.sequence ?? 0;
  const { findings } = (await check("mine.mjs")).exits(1).last;
  expect(findings).toMatchObject([
    { law: "one_call", sequence: sequenceOf("tool.started") },
    { law: "one_reply", sequence: sequenceOf("output.message.completed") + 1 },
    { law: "turns_fail", sequence: sequenceOf("turn.started") },
  ]);
});

test("what has yet to follow in a session at work is not checked, and is no finding", async () => {
  const it = await library([stall(say("so"))]);
  it.write("mine.mjs", SESSION_LAWS);
  const session = await it.create();
  const run = session.run("go");
  await vi.waitFor(
    () => expect(it.events.map(({ type }) => type)).toContain("output.message.started"),
    30_000,
  );
  const audit = (await it.lawful("replay", "main", "--json", "--laws", "mine.mjs")).exits(0).last;
  expect(audit.not_checked).toContainEqual(expect.objectContaining({ what: "eventually", count: 1 }));
  await session.cancel();
  await run;
});
