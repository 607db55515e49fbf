// Any server serves any session, and the command line reaches a worker's.
import { expect, test } from "vitest";
import { sequencesOf, upTo } from "../server/api-client.ts";
import { HELD, serving } from "../server/process.ts";
import { describeOnPostgres, sql } from "../support/postgres.ts";
import { isAlive, until } from "../support/project.ts";
import { call, say, stall } from "../support/strict-provider.ts";
import { onDatabase, watching } from "./support.ts";

const LOOKUP = { type: "client_side", name: "lookup", description: "Looks.", parameters: { type: "object" } };

async function rowsWith(database: string, words: string): Promise<number> {
  const tables = await sql<{ name: string }>(
    database,
    "SELECT schemaname || '.' || tablename AS name FROM pg_tables WHERE schemaname LIKE 'lawful%'",
  );
  const rows = tables.map(({ name }) => `SELECT each::text AS row FROM ${name} AS each`).join(" UNION ALL ");
  const holding = `SELECT FROM (${rows}) AS rows WHERE strpos(row, $1) > 0 OR strpos(row, $2) > 0`;
  return (await sql(database, holding, [words, Buffer.from(words).toString("hex")])).length;
}

describeOnPostgres("servers and workers", (postgres) => {
  test("a session made on one server takes every order on another, and is watched on both", async () => {
    // Larger than a notification, and with what PostgreSQL's text cannot hold.
    const result = `found \0 é ${"z".repeat(9000)}`;
    const scratch = await onDatabase(postgres, [
      call("lookup"),
      say("Answered."),
      stall(say("half a thought")),
    ]);
    const [first, second] = await Promise.all([serving(scratch), serving(scratch)]);
    const worker = await scratch.worker();
    const { id } = (await first.api("POST", "/sessions", { cwd: scratch.cwd, tools: [LOOKUP] })).body;
    const streams = [await watching(first, id), await watching(second, id)];
    const post = async (route: string, body = {}) =>
      (await second.api("POST", `/sessions/${id}${route}`, body)).body;

    await second.send(id, "look it up");
    await first.reaches(id, "tool.call_requested");
    const [{ tool_calls }] = await first.events(id, "tool.call_requested");
    const tool_results = [{ tool_call_id: tool_calls[0].id, result }];
    expect(await post("/tool-results", { tool_results })).toMatchObject({ accepted: 1 });
    await first.reaches(id, "turn.completed");
    expect(scratch.results()[0]).toContain("z".repeat(9000));

    await second.send(id, "think");
    for (const { events } of streams)
      await until("the draft comes", () => events.some(({ data }) => data.accumulated === "half a thought"));
    expect(await rowsWith(scratch.database, "half a thought")).toBe(0);
    expect(await rowsWith(scratch.database, "Answered.")).toBeGreaterThan(0);

    expect(await post("/cancel")).toMatchObject({ status: "cancelled" });
    expect(await post("/rewind", { to: 2 })).toMatchObject({ stopped_jobs: [] });
    expect(await post("/rewind", { to: 9999 })).toMatchObject({ status: 400 });
    expect(
      JSON.stringify(await post("/jobs", { command: "echo $((6 * 7))$LAWFUL_DATABASE_URL." })),
    ).toContain("42.");

    const { last_sequence } = (await first.api("GET", `/sessions/${id}`)).body;
    for (const { events } of streams) {
      await until("every event has come", () => sequencesOf(events).length >= last_sequence);
      expect(sequencesOf(events)).toEqual(upTo(last_sequence));
    }
    (await scratch.lawful("replay", id)).exits(0);
    expect((await second.api("DELETE", `/sessions/${id}`)).status).toBe(204);
    expect((await first.api("GET", `/sessions/${id}`)).status).toBe(404);
    expect([first, second, worker].map(({ seen }) => seen.stderr)).toEqual(["", "", ""]);
  });

  test("a server that is stopping refuses new work, and waits for the reply to a command that has begun", async () => {
    const scratch = await onDatabase(postgres, []);
    const [server, other] = await Promise.all([serving(scratch), serving(scratch), scratch.worker()]);
    const { id } = (await other.api("POST", "/sessions", { cwd: scratch.cwd })).body;
    const command = "echo $$ > pid; until [ -e go ]; do sleep 0.05; done";
    const running = server.api("POST", `/sessions/${id}/jobs`, { command });
    await scratch.pidIn("pid");

    server.child.kill("SIGTERM");
    await until("it is stopping", () => server.seen.stderr.includes("stopping"));
    expect((await server.send(id, "too late")).status).toBe(503);
    scratch.write("go", "");
    expect((await running).status).toBe(201);
    (await server.done).exits(0);
  });

  test("with no worker, a message waits for one, and a command says so and is never executed", async () => {
    const scratch = await onDatabase(postgres, [say("done")]);
    const server = await serving(scratch);
    const id = await server.begin();
    const refused = await server.api("POST", `/sessions/${id}/jobs`, { command: "touch ran" });
    expect([refused.status, refused.body.detail]).toEqual([503, expect.stringContaining('"lawful worker"')]);
    expect(scratch.provider.requests).toEqual([]);

    await scratch.worker();
    await server.reaches(id, "turn.completed");
    expect(scratch.exists("ran")).toBe(false);
  });

  test("the command line follows, cancels, resumes, rewinds and deletes a worker's session, with no server", async () => {
    const scratch = await onDatabase(postgres, [HELD, say("again")]);
    const [server, worker] = await Promise.all([serving(scratch), scratch.worker()]);
    const id = await server.begin();
    const pid = await scratch.pidIn("pid");
    await server.kill();

    const following = scratch.start(["show", id, "--follow", "--json"]);
    await until("it follows", () => following.seen.stdout.includes("tool.started"));
    expect((await scratch.lawful("cancel", id, "--json")).exits(0).last.cancelled).toBe(true);
    expect(isAlive(pid)).toBe(false);
    expect((await following.done).exits(0).data("turn.cancelled")).toHaveLength(1);

    expect((await scratch.lawful("resume", id, "more", "--json")).exits(0).last.answer).toBe("again");
    (await scratch.lawful("rewind", id, "--to", "2")).exits(0);
    // The server's and the worker's: no command has opened it.
    expect(await sql(scratch.database, "SELECT epoch::int FROM lawful.sessions")).toEqual([{ epoch: 2 }]);
    (await scratch.lawful("replay", id)).exits(0);
    (await scratch.lawful("delete", id)).exits(0);
    expect(await sql(scratch.database, "SELECT FROM lawful.sessions")).toEqual([]);
    expect(worker.seen.stderr).toBe("");
  });

  test("a child runs on its parent's worker, and both go on when that is killed", async () => {
    const scratch = await onDatabase(postgres, ({ userTexts: [task = ""], results }) => {
      if (results.length > 0) return say("done");
      return task.includes("child's task")
        ? HELD
        : call("spawn_agent", { prompt: "the child's task", workspace: "shared" });
    });
    const [server, worker] = await Promise.all([serving(scratch), scratch.worker()]);
    const id = await server.begin();
    await scratch.pidIn("pid");
    await server.reaches(id, "output.message.completed", 2);
    const [{ child_id }] = await server.events(id, "child.spawned");
    expect((await server.send(child_id, "hello")).status).toBe(409);

    worker.child.kill("SIGKILL");
    // It unloads whatever is idle, as a parent between two turns may seem to be.
    await scratch.worker("--idle-ms", "0");
    await server.reaches(id, "turn.completed");
    const { children } = (await server.api("GET", `/sessions/${id}/result`)).body;
    expect([children, scratch.read("n")]).toMatchObject([[{ status: "answered" }], "x\n"]);
    for (const each of [id, child_id]) (await scratch.lawful("replay", each)).exits(0);
  });

  test("a worker with room for one session answers every message of many", async () => {
    const scratch = await onDatabase(postgres, () => say("done"));
    const [server, worker] = await Promise.all([serving(scratch), scratch.worker("--max-sessions", "1")]);
    const converse = async () => {
      const id = await server.begin();
      for (const turn of [1, 2]) {
        await server.reaches(id, "turn.completed", turn);
        await server.send(id, "more");
      }
      await server.reaches(id, "turn.completed", 3);
      return server.events(id, "turn.cancelled");
    };
    expect(await Promise.all([converse(), converse(), converse()])).toEqual([[], [], []]);
    expect(worker.seen.stderr).toBe("");
  });
});
