import { EventEmitter, once } from "node:events";
import fs from "node:fs";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { SqliteConnection } from "../../engine/adapters/sqlite/connection.ts";
import { GroupCommit } from "../../engine/adapters/sqlite/group-commit.ts";
import { databaseFile } from "../../engine/adapters/sqlite/open.ts";
import { Overloaded } from "../../engine/apps/hosting/session-pool.ts";
import { openDaemon } from "../../engine/apps/server/daemon.ts";
import { sessionFolder } from "../../engine/base/home.ts";
import { newId } from "../../engine/base/ids.ts";
import { until } from "../support/project.ts";
import { MODELS, say, stall } from "../support/strict-provider.ts";
import { daemonOn, served } from "./support.ts";

type Daemon = Awaited<ReturnType<typeof daemonOn>>;

async function created({ engine }: Daemon, cwd: string) {
  const session = await engine.createSession({ cwd, model: MODELS.chat });
  await session.close();
  return session.id;
}

const post = ({ control }: Daemon, id: string, text = "go") =>
  control.post(id, { id: newId("message"), text });
const reaches = ({ store }: Daemon, id: string, phase: string) =>
  until(`it is ${phase}`, async () => (await store.find(id))[0]?.phase === phase);
const markedAsLoaded = async ({ store }: Daemon) =>
  (await store.documents.list("lodging")).map(({ id }) => id);

test("an idle session is unloaded, and loads again with its conversation and a private folder", async () => {
  const { daemon, cwd, home, provider } = await served([say("one"), say("two")], {}, { idleMs: 20 });
  const id = await created(daemon, cwd);
  await post(daemon, id, "first");
  await until("it is unloaded", async () => (await markedAsLoaded(daemon)).length === 0);
  expect([provider.requests.length, await daemon.store.isOwned(id)]).toEqual([1, false]);

  fs.chmodSync(sessionFolder(home, id), 0o755);
  await post(daemon, id, "second");
  await reaches(daemon, id, "answered");
  expect(provider.requests[1]?.userTexts).toEqual(["first", "second"]);
  expect(fs.statSync(sessionFolder(home, id)).mode & 0o777).toBe(0o700);
});

test("an idle session makes room for another, and a busy one does not", async () => {
  const { daemon, cwd } = await served([say("one"), stall(say("two"))], {}, { maxSessions: 1 });
  const [first, second] = [await created(daemon, cwd), await created(daemon, cwd)];
  await post(daemon, first);
  await reaches(daemon, first, "answered");
  await post(daemon, second);
  await expect(post(daemon, first)).rejects.toBeInstanceOf(Overloaded);
  expect(await daemon.store.inbox(first)).toEqual([]);
  expect(await daemon.control.execute(second, { kind: "unload", force: false })).toEqual({ unloaded: false });
});

test("a session that cannot be resumed is reported, and holds up no other", async () => {
  const { daemon, ...scratch } = await served((_, number) => (number <= 2 ? stall(say("")) : say("done")), {
    "gone/x": "",
  });
  const [lost, sound] = [await created(daemon, scratch.at("gone")), await created(daemon, scratch.cwd)];
  for (const id of [lost, sound]) await post(daemon, id);
  await until("both have asked", () => scratch.provider.requests.length === 2);
  await daemon.stop(new AbortController().signal);
  fs.rmSync(scratch.at("gone"), { recursive: true });

  const next = await daemonOn(scratch);
  await reaches(next, sound, "answered");
  expect(next.warnings).toEqual([
    expect.stringMatching(new RegExp(`${lost} cannot be resumed: .*does not exist`)),
  ]);
  expect(await markedAsLoaded(next)).toContain(lost);
});

test("a session that another order loads first is resumed all the same", async () => {
  const { daemon, ...scratch } = await served([stall(say("")), say("done")]);
  const id = await created(daemon, scratch.cwd);
  await post(daemon, id);
  await until("it has asked", () => scratch.provider.requests.length === 1);
  await daemon.stop(new AbortController().signal);

  const next = await openDaemon({
    ...scratch,
    socket: null,
    defaults: daemon.defaults,
    idleMs: 20,
    warn: () => {},
  });
  onTestFinished(() => next.stop(AbortSignal.abort()));
  await next.deps.control.execute(id, { kind: "stop_job", job: "none" });
  await next.start();
  await reaches({ ...daemon, ...next.deps }, id, "answered");
  expect(scratch.provider.requests).toHaveLength(2);
});

test("a session whose commit is refused takes no other of its group with it", async () => {
  const signal = new EventEmitter();
  const answered = once(signal, "answer");
  const { daemon, cwd, home, provider } = await served(() => answered.then(() => say("done")));
  const ids: string[] = [];
  for (let count = 0; count < 5; count++) ids.push(await created(daemon, cwd));
  const [refused = "", ...others] = ids;
  await Promise.all(ids.map((id) => post(daemon, id)));
  await until("all have asked", () => provider.requests.length === ids.length);

  const db = new Database(databaseFile(home));
  db.prepare("UPDATE sessions SET epoch = epoch + 1 WHERE id = ?").run(refused);
  db.close();
  signal.emit("answer");
  for (const id of others) await reaches(daemon, id, "answered");
  await until("it is reported", () => daemon.warnings.length > 0);
  expect(daemon.warnings).toEqual([expect.stringContaining(`${refused} crashed`)]);
});

test("a write that fails midway leaves nothing, and the rest of its group is one transaction", async () => {
  const db = new Database(":memory:").exec("CREATE TABLE rows (name TEXT)");
  const groups = new GroupCommit(new SqliteConnection(db, "the home"));
  const writing = ["first", "refused", "last"].map((name) =>
    groups.enqueue(() => {
      db.prepare("INSERT INTO rows VALUES (?)").run(name);
      if (name === "refused") throw new Error("no");
    }),
  );
  expect((await Promise.allSettled(writing)).map(({ status }) => status)).toEqual([
    "fulfilled",
    "rejected",
    "fulfilled",
  ]);
  expect(db.prepare("SELECT name FROM rows").pluck().all()).toEqual(["first", "last"]);
  expect(groups.counts).toEqual({ commits: 2, transactions: 1 });
});
