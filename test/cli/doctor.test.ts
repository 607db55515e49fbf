import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { runChecks } from "../../engine/apps/doctor/checks.ts";
import { checkHome } from "../../engine/apps/doctor/home.ts";
import { checkJournal } from "../../engine/apps/doctor/journal.ts";
import { need } from "../kernel/transport-support.ts";
import { withDatabase } from "../support/journal.ts";
import { library } from "../support/library.ts";
import { project, scratchFolder } from "../support/project.ts";
import { KEY, say } from "../support/strict-provider.ts";

/** Each finding that is not in order, as one line. */
async function troubles(findings: AsyncIterable<object> | Iterable<object>) {
  const lines: string[] = [];
  for await (const finding of findings) if ("fix" in finding) lines.push(Object.values(finding).join(" | "));
  return lines;
}

/** SQLite's index of its log is shared memory, in which a reader marks its place. */
function contentsOf(folder: string) {
  return fs.readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => {
    const stats = fs.statSync(path.join(folder, name));
    const isData = stats.isFile() && !name.endsWith("-shm");
    return [name, stats.mode, isData && fs.readFileSync(path.join(folder, name), "base64")];
  });
}

test("it passes on a new machine, shows no value, calls no provider and creates no home", async (context) => {
  need(context, "bwrap");
  const it = await project();
  const [json, plain] = await Promise.all([
    it.lawful("doctor", "--json"),
    it.start(["doctor"], { OPENAI_API_KEY: "", ANTHROPIC_BASE_URL: "ftp://user:hunter2@127.0.0.1" }).done,
  ]);
  expect(json.exits(0).last).toMatchObject({ type: "doctor", ok: true, broken: 0 });
  expect(json.lines.filter(({ name }) => /python|bubblewrap/.test(name))).toMatchObject([
    { status: "ok", message: expect.stringMatching(/^Python 3/) },
    { status: "ok", message: expect.stringContaining("starts a sandbox") },
  ]);
  expect(plain.exits(1).stdout).toMatch(/broken +keys +ANTHROPIC_BASE_URL is not .*\n +fix: set it/);
  expect(plain.stdout).toMatch(/note +keys +OPENAI_API_KEY is not set/);
  for (const value of [KEY, "hunter2", "127.0.0.1"]) expect(json.stdout + plain.stdout).not.toContain(value);
  expect([it.provider.requests, fs.readdirSync(it.root)]).toEqual([[], ["project"]]);
});

test("a missing program or key is a note, until the settings ask for it", async () => {
  const it = await project();
  const bin = scratchFolder();
  fs.symlinkSync("/bin/bash", path.join(bin, "bash"));
  const env = { ...it.env, PATH: bin, OPENAI_API_KEY: "" };
  const found = async () =>
    (await troubles(runChecks(it.home, it.cwd, env))).filter((it) => !/^home/.test(it));
  expect(await found()).toEqual([
    expect.stringMatching(/^keys . note . OPENAI_API_KEY/),
    expect.stringMatching(/^python . note .*install Python 3.10/),
    expect.stringMatching(/^sandbox . note .*unconfined.*LAWFUL_SANDBOX/),
    expect.stringMatching(/^bubblewrap . note .*apt install bubblewrap/),
  ]);

  fs.writeFileSync(path.join(bin, "bwrap"), "#!/bin/sh\necho no namespaces >&2; exit 1", { mode: 0o755 });
  const settings = { model: "openai/any", transport: "bubblewrap", kernel: { python: "python9" } };
  it.write("../home/settings.json", JSON.stringify({ ...settings, extensions: ["gone.ts"] }));
  expect((await found()).slice(1)).toEqual([
    expect.stringMatching(/^settings . broken .*openai\/any.*OPENAI_API_KEY is not set/),
    expect.stringMatching(/^settings . broken .*gone\.ts does not exist/),
    expect.stringMatching(/^python . broken .*python9/),
    expect.stringMatching(/^bubblewrap . broken .*no namespaces.*user namespaces/),
  ]);

  it.write(".lawful/settings.json", '{"maxRound": 1}');
  expect((await found())[1]).toMatch(/^settings . broken .*maxRound.*maxRounds/);
});

test("a venv that was asked for and never built is broken", async () => {
  const it = await project([], {
    "../home/kernel-requirements.txt": `six==1.0 --hash=sha256:${"0".repeat(64)}\n`,
  });
  expect(await troubles(runChecks(it.home, it.cwd, it.env))).toContainEqual(
    expect.stringMatching(/^python . broken .*no complete venv.*lawful kernel install/),
  );
  expect(fs.readdirSync(it.home)).toEqual(["kernel-requirements.txt"]);
});

test("a wide mode is broken where others can reach through it", async () => {
  const home = scratchFolder();
  const journal = path.join(home, "journal.db");
  fs.writeFileSync(journal, "");
  fs.chmodSync(journal, 0o644);
  const statuses = async (mode: number) => {
    fs.chmodSync(home, mode);
    return (await troubles(checkHome(home)))
      .filter((it) => it.includes("chmod"))
      .map((it) => it.split(" ")[0]);
  };
  expect(await statuses(0o700)).toEqual(["note"]);
  expect(await statuses(0o755)).toEqual(["note", "broken"]);
  expect(await statuses(0o770)).toEqual(["broken", "broken"]);
  expect(await troubles(checkHome(path.join(journal, "below")))).toEqual([
    expect.stringContaining("LAWFUL_HOME"),
  ]);
});

test("it finds an interrupted session, a changed record, other tables and a torn file, and changes nothing", async () => {
  const it = await library([say("Done.")]);
  const session = await it.create();
  await session.run("the task");
  await it.engine.close();
  const edit = (sql: string) => withDatabase(it.home, (db) => db.exec(sql));
  const found = async () => {
    const before = contentsOf(it.home);
    const lines = await troubles(checkJournal(it.home, {}));
    expect(contentsOf(it.home)).toEqual(before);
    return lines;
  };
  expect(await found()).toEqual([]);

  edit("UPDATE sessions SET phase = 'generating'; UPDATE records SET body = body || ' ' WHERE rowid = 2");
  expect(await found()).toEqual([
    expect.stringMatching(`^note . interrupted: ${session.id}.*lawful resume`),
    expect.stringMatching(`^broken . in ${session.id}, record 2 is damaged.*lawful fork`),
  ]);
  edit("PRAGMA user_version = 2");
  expect(await found()).toEqual([expect.stringMatching(/^broken .*version 2, which no release wrote/)]);
  edit("PRAGMA user_version = 99");
  expect(await found()).toEqual([expect.stringMatching(/^broken .*version 99.*upgrade lawful/)]);

  const file = path.join(it.home, "journal.db");
  fs.writeFileSync(file, fs.readFileSync(file).fill(0xff, 8192, 16_384));
  expect((await found()).at(-1)).toMatch(/^broken .*journal\.db.*backup/);
});
