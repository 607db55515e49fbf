// The built command on PostgreSQL.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { openEngine } from "../../engine/index.ts";
import { ROOT_TASK, scriptByTask, spawn } from "../subagents/support.ts";
import { awaitFile, bash } from "../support/commands.ts";
import { tool } from "../support/library.ts";
import { describeOnPostgres, PASSWORD, sql } from "../support/postgres.ts";
import { project, until } from "../support/project.ts";
import { call, MODELS, type Script, say, together } from "../support/strict-provider.ts";

describeOnPostgres("the commands on PostgreSQL", (server) => {
  async function onPostgres(script: Script) {
    const [it, url] = [await project(script), await server.newDatabase()];
    Object.assign(it.env, { LAWFUL_DATABASE_URL: url });
    const ok = async (...args: string[]) => (await it.lawful(...args, "--json")).exits(0);
    const onSqlite = async (...args: string[]) =>
      (await it.start(args, { LAWFUL_DATABASE_URL: "" }).done).exits(0);
    return { ...it, url, ok, onSqlite };
  }

  test("a session is run, shown, forked, rewound and deleted, under a budget", async () => {
    const it = await onPostgres([bash("printf 'a\\0b'"), say("One."), say("Two."), say("Forked.")]);
    (await it.run("--budget-limit", "tokens:900000")).exits(0);
    const end = String((await it.ok("sessions")).last.events);
    (await it.resume("more")).exits(0);
    await it.ok("fork", "main", "--at", end, "--name", "twig");
    await it.ok("rewind", "main", "--to", end);
    expect((await it.journal()).data("tool.completed")).toHaveLength(1);
    await it.replaysClean();

    const { id } = (await it.ok("budget", "list", "session", "main")).last;
    await it.ok("budget", "top-up", id, "5");
    expect((await it.ok("budget", "ledger", id)).lines).toHaveLength(4);
    await it.ok("delete", "main");
    await it.ok("resume", "twig", "go on");
    expect((await it.ok("replay", "twig")).last.ok).toBe(true);
    await it.ok("delete", "twig");
    for (const table of ["sessions", "records", "texts", "inherits", "budgets", "ledger", "leases"])
      expect(await sql(it.url, `SELECT * FROM lawful.${table}`), table).toEqual([]);
    expect(fs.existsSync(path.join(it.home, "journal.db"))).toBe(false);
  });

  test("a memory is created, written, read and deleted", async () => {
    const it = await onPostgres([]);
    it.write("note", "a\0b");
    await it.ok("memory", "create", "notes");
    await it.ok("memory", "put", "notes", "/in/a", "note");
    expect((await it.lawful("memory", "get", "notes", "/in/a")).exits(0).stdout).toBe("a\0b");
    await it.ok("memory", "delete", "notes");
    expect((await it.ok("memory", "list")).lines).toEqual([]);
  });

  test("after kill -9, resume works once the lease has expired, and the command is not run again", async () => {
    const it = await onPostgres([bash(`echo $$ >> ran; ${awaitFile("go")}`), say("Done.")]);
    const { child, done } = it.begin();
    await it.pidIn("ran");
    expect((await it.resume()).exits(4).stderr).toContain("lease expires within 8 s");
    child.kill("SIGKILL");
    it.write("go", "");
    await done;
    await until("the lease lapses", async () => (await it.ok("sessions")).last.status === "interrupted");
    (await it.resume()).exits(0);
    expect(it.read("ran")).toMatch(/^\d+\n$/);
    await it.replaysClean();
  });

  test("a run continues through restarts of the database", async () => {
    const modes = ["fast", "immediate"] as const;
    const steps = modes.map((mode) =>
      bash(`echo $$ >> ${mode}; ${awaitFile(`${mode}.go`)}; touch ${mode}.done`),
    );
    const it = await onPostgres([...steps, say("Done.")]);
    const { done } = it.begin();
    for (const mode of modes) {
      await it.pidIn(mode);
      await server.stop(mode);
      it.write(`${mode}.go`, "");
      await until("the command ends", () => it.exists(`${mode}.done`));
      await server.start();
    }
    expect((await done).exits(0).data("tool.completed")).toHaveLength(2);
    for (const mode of modes) expect(it.read(mode)).toMatch(/^\d+\n$/);
    await it.replaysClean();
  });

  test("a session with a subagent moves to SQLite and back", async () => {
    const it = await onPostgres(
      scriptByTask({ [ROOT_TASK]: [spawn("helps"), say("Done.")], helps: [say("Helped.")] }),
    );
    (await it.run()).exits(0);
    const idsOf = (lines: { id: string }[]) => lines.map(({ id }) => id).sort();
    const before = idsOf((await it.ok("sessions")).lines);
    it.write("there", (await it.ok("export", "main")).stdout);
    await it.ok("delete", "main");
    expect(await sql(it.url, "SELECT FROM lawful.sessions")).toEqual([]);

    await it.onSqlite("import", "there");
    await it.onSqlite("resume", "main", "more");
    it.write("back", (await it.onSqlite("export", "main")).stdout);
    expect((await it.ok("import", "back")).last.children).toHaveLength(1);
    expect(idsOf((await it.ok("sessions")).lines)).toEqual(before);
    (await it.resume("again")).exits(0);
    await it.replaysClean();
  });

  test("a long journal is replayed on a second thread", async () => {
    const batch = (round: number) =>
      together(...Array.from({ length: 30 }, (_, n) => call("tick", { round, n })));
    const it = await onPostgres([]);
    const long = await project((_, round) => (round % 10 === 0 ? say("Done.") : batch(round)));
    const engine = await openEngine({ home: it.home, env: long.env, database: it.url });
    let ticks = 0;
    const tools = [tool("tick", () => `${++ticks}`)];
    const session = await engine.createSession({ cwd: it.cwd, name: "main", model: MODELS.chat, tools });
    while ((await engine.sessions())[0].events <= 5000) await session.run("go on");
    await engine.close();

    // The reading falls back to one thread in silence, so the other's batches are counted.
    it.write(
      "spy.cjs",
      `process.on("worker", (thread) => thread.on("message", ({ isLast }) => isLast && console.error("read there")));`,
    );
    const replayed = await it.start(["replay", "main", "--json"], {
      NODE_OPTIONS: `--require ${it.at("spy.cjs")}`,
    }).done;
    expect([replayed.exits(0).last.ok, replayed.stderr]).toEqual([true, "read there\n"]);
  });

  test("a URL given by the flag reaches no command, output or journal", async () => {
    const url = await server.newDatabase();
    const it = await project([together(bash("env"), bash("cat url")), say("Done.")], { url });
    const run = (await it.run("--database", url)).exits(0);
    const exported = (await it.lawful("export", "main", "--database", url)).exits(0);
    expect(it.results()[0]).not.toContain("DATABASE");
    expect(it.results()[1]).toContain("[key hidden]");
    expect(run.stdout + run.stderr + exported.stdout).not.toContain(PASSWORD);
  });
});
