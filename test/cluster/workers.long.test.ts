// What a worker does without a session's directory, on a signal, through an outage and behind a pooler.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { HELD, serving } from "../server/process.ts";
import { describeOnPostgres, freePort, PASSWORD, sql, unprivileged } from "../support/postgres.ts";
import { follow, isAlive, project, scratchFolder, until } from "../support/project.ts";
import { MODELS, say, stall } from "../support/strict-provider.ts";
import { onDatabase, watching, working } from "./support.ts";

const PGBOUNCER = "/usr/sbin/pgbouncer";

/** The URL of the same database through a PgBouncer in transaction mode. */
async function pooled(database: string): Promise<string> {
  const [folder, url, port] = [scratchFolder(), new URL(database), await freePort()];
  const settings = `[databases]
* = host=127.0.0.1 port=${url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
pool_mode = transaction
auth_type = scram-sha-256
auth_file = users.txt
`;
  fs.chmodSync(folder, 0o755);
  fs.writeFileSync(path.join(folder, "pooler.ini"), settings, { mode: 0o644 });
  fs.writeFileSync(path.join(folder, "users.txt"), `"lawful" "${PASSWORD}"\n`, { mode: 0o644 });
  follow(spawn(PGBOUNCER, ["pooler.ini"], { cwd: folder, ...unprivileged() }));
  url.port = String(port);
  await until("the pooler answers", () => sql(url.href, "SELECT").catch(() => false));
  return url.href;
}

test("a worker without a database says how to give one", async () => {
  expect((await (await project()).lawful("worker")).exits(2).stderr).toContain("--database");
});

describeOnPostgres("workers", (postgres) => {
  test("one that cannot see a session's directory says so and runs nothing, and one that can takes it", async () => {
    const scratch = await onDatabase(postgres, [HELD, say("done")]);
    // Through this link, each process sees the folder "work" of the directory that it was started in.
    const cwd = "/proc/self/cwd/work";
    scratch.write("work/go", "");
    const elsewhere = await project();
    const blind = await working(elsewhere.start(["worker", "--json"], scratch.env));
    const server = await serving(scratch);
    const id = await server.begin("the task", { cwd });

    await blind.says(`${cwd} does not exist on this worker`);
    expect((await server.api("GET", `/sessions/${id}`)).body.problem).toContain("share that folder");
    const refused = await server.api("POST", `/sessions/${id}/jobs`, { command: "touch ran" });
    expect([refused.status, refused.body.detail]).toEqual([
      400,
      expect.stringContaining("share that folder"),
    ]);
    expect([scratch.provider.requests, fs.readdirSync(elsewhere.cwd)]).toEqual([[], []]);

    await scratch.worker();
    await server.reaches(id, "turn.completed");
    expect(scratch.read("work/n")).toBe("x\n");
    expect((await server.api("GET", `/sessions/${id}`)).body.problem).toBeUndefined();
  });

  test("on SIGTERM it lets a command end, still takes a cancel, and leaves the rest to another", async () => {
    const scratch = await onDatabase(postgres, ({ results }) => (results.length === 0 ? HELD : say("done")));
    const [server, first] = await Promise.all([serving(scratch), scratch.worker("--stop-ms", "200000")]);
    scratch.write("other/keep", "");
    const [id, other] = [await server.begin(), await server.begin("the task", { cwd: scratch.at("other") })];
    const [pid, otherPid] = [await scratch.pidIn("pid"), await scratch.pidIn("other/pid")];
    const second = await scratch.worker();

    first.child.kill("SIGTERM");
    await first.says("stopping");
    expect((await server.api("POST", `/sessions/${other}/cancel`)).status).toBe(200);
    expect([isAlive(pid), isAlive(otherPid)]).toEqual([true, false]);
    await server.send(id, "a word during the drain");
    scratch.write("go", "");
    (await first.done).exits(0);

    await server.reaches(id, "turn.completed");
    await server.reaches(id, "input.message", 2);
    expect(scratch.results().join()).toContain("released");
    expect([scratch.read("n"), scratch.read("other/n"), second.seen.stderr]).toEqual(["x\n", "x\n", ""]);
    expect((await server.api("GET", `/sessions/${other}/result`)).body.status).toBe("cancelled");
    (await scratch.lawful("replay", id)).exits(0);
  });

  test("one that thaws kills its command, and answers no order for the session that it has lost", async () => {
    const scratch = await onDatabase(postgres, ({ results }) =>
      results.length === 0 ? HELD : stall(say("half")),
    );
    const [server, frozen] = await Promise.all([serving(scratch), scratch.worker()]);
    const id = await server.begin();
    const pid = await scratch.pidIn("pid");
    frozen.child.kill("SIGSTOP");
    const successor = await scratch.worker();
    await until("the successor asks", () => scratch.provider.requests.length === 2);

    // Only the worker that has thawed can see the command at first.
    successor.child.kill("SIGSTOP");
    const cancelling = server.api("POST", `/sessions/${id}/cancel`);
    await until(
      "the command waits",
      async () => (await sql(scratch.database, "SELECT FROM lawful.orders")).length,
    );
    frozen.child.kill("SIGCONT");
    await frozen.says("has taken over");
    expect(isAlive(pid)).toBe(false);
    expect(await sql(scratch.database, "SELECT begun FROM lawful.orders")).toEqual([{ begun: false }]);

    successor.child.kill("SIGCONT");
    expect((await cancelling).body.status).toBe("cancelled");
    expect(scratch.read("n")).toBe("x\n");
    (await scratch.lawful("replay", id)).exits(0);
  });

  test("an outage longer than a lease and a heartbeat cuts no command, ends no process and floods no log", async () => {
    const scratch = await onDatabase(postgres, ({ results }) => (results.length === 0 ? HELD : say("done")));
    const [server, ...workers] = await Promise.all([serving(scratch), scratch.worker(), scratch.worker()]);
    const id = await server.begin();
    const stream = await watching(server, id);
    await scratch.pidIn("pid");

    await postgres.stop("immediate");
    const sent = server.send(id, "a word during the outage");
    await sleep(12_000);
    await postgres.start();
    expect((await sent).status).toBe(201);
    await server.reaches(id, "input.message", 2);
    scratch.write("go", "");
    await stream.has("turn.completed");

    expect(await server.events(id, "turn.interrupted")).toEqual([]);
    expect(scratch.read("n")).toBe("x\n");
    for (const { child, seen } of [server, ...workers]) {
      expect(child.exitCode).toBeNull();
      expect(seen.stderr.split("\n").filter(Boolean).length, seen.stderr).toBeLessThanOrEqual(1);
    }
  });

  test.skipIf(!fs.existsSync(PGBOUNCER))(
    "behind a pooler both fail with the fix, and work with it",
    async () => {
      const scratch = await onDatabase(postgres, [say("done")]);
      Object.assign(scratch.env, { LAWFUL_DATABASE_URL: await pooled(scratch.database) });
      for (const failed of await Promise.all([
        scratch.lawful("worker"),
        scratch.lawful("serve", "--model", MODELS.chat),
      ])) {
        expect(failed.exits(2).stderr).toContain("set LAWFUL_DATABASE_UNPOOLED_URL");
        expect(failed.stderr).not.toContain(PASSWORD);
      }

      Object.assign(scratch.env, { LAWFUL_DATABASE_UNPOOLED_URL: scratch.database });
      const [server, worker] = await Promise.all([serving(scratch), scratch.worker()]);
      const id = await server.begin();
      await server.reaches(id, "turn.completed");
      expect((await server.api("POST", `/sessions/${id}/cancel`)).body.status).toBe("no_op");
      expect([server.seen.stderr, worker.seen.stderr]).toEqual(["", ""]);
    },
  );
});
