// Two servers, three workers and many sessions that run commands, while one thing after another fails.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openStore } from "../../engine/adapters/store/open.ts";
import { auditJournal } from "../../engine/audit/replay.ts";
import { storedSource } from "../../engine/core/source.ts";
import type { PostgresServer } from "../support/postgres-server.ts";
import { call, say, startProvider } from "../support/strict-provider.ts";
import { Fleet, type Member } from "./fleet.ts";
import { sendTask, type Watcher, watchNew } from "./watcher.ts";
import { Witness } from "./witness.ts";

const SESSIONS = 200;

/** Each call has a number of its own, which its command notes as it starts. The model asks until `isDone`. */
function endlessModel() {
  const model = {
    isDone: false,
    calls: 0,
    async reply() {
      // Sessions are spread over asking and running, so that every fault finds some at each.
      await sleep((model.calls % 20) * 100);
      if (model.isDone) return say("done");
      return call("bash", { command: `echo ${++model.calls} >> ../starts; sleep ${1 + (model.calls % 4)}` });
    },
  };
  return model;
}

/** Sends the signal, and gives how many sessions the worker had and the seconds until they were written again. */
async function takeover(fleet: Fleet, witness: Witness, worker: Member, signal: NodeJS.Signals) {
  const [ids, since] = [await witness.sessionsOf(worker.name), new Date()];
  assert.ok(ids.length > 0, `${worker.name} had no session`);
  worker.child.kill(signal);
  let seconds: number[] = [];
  await fleet.until(`the sessions of ${worker.name} go on`, async () => {
    seconds = await witness.secondsToAppend(ids, since, worker.name);
    return seconds.length === ids.length;
  });
  return { sessions: ids.length, first: Math.min(...seconds), last: Math.max(...seconds) };
}

async function allGoOn(fleet: Fleet, witness: Witness, watchers: Watcher[]): Promise<void> {
  const [ids, since] = [watchers.map(({ id }) => id), new Date()];
  await fleet.until(
    "all go on",
    async () => (await witness.secondsToAppend(ids, since)).length === ids.length,
  );
}

async function checkJournals({ home, database }: Fleet, watchers: Watcher[]): Promise<void> {
  const store = await openStore({ home, database });
  try {
    for (const { id, sequences, ending } of watchers) {
      const [row] = await store.find(id);
      assert.ok(row);
      assert.equal(ending, "turn.completed", id);
      const everyEvent = Array.from({ length: row.head.sequence }, (_, index) => index + 1);
      assert.deepEqual(sequences, everyEvent, `the watcher of ${id} lost or repeated an event`);
      const { ok, findings } = await auditJournal(storedSource(store, row));
      assert.deepEqual({ ok, findings }, { ok: true, findings: [] }, id);
    }
  } finally {
    await store.close();
  }
}

async function undergo(fleet: Fleet, postgres: PostgresServer, model: ReturnType<typeof endlessModel>) {
  const [server, , killed, frozen] = await Promise.all([
    fleet.server("first-server"),
    fleet.server("second-server"),
    fleet.worker("killed"),
    fleet.worker("frozen"),
    fleet.worker("lucky"),
  ]);
  const [witness, cwd] = [new Witness(fleet.database), path.join(fleet.root, "project")];
  await witness.install();
  fs.mkdirSync(cwd);
  const watchers: Watcher[] = [];
  while (watchers.length < SESSIONS) watchers.push(await watchNew(fleet, cwd));
  await Promise.all(watchers.map((watcher) => sendTask(fleet, watcher)));
  await allGoOn(fleet, witness, watchers);
  await fleet.until("commands run", () => model.calls >= SESSIONS * 1.5);

  const afterKill = await takeover(fleet, witness, killed, "SIGKILL");
  await fleet.worker("replacement");
  const afterFreeze = await takeover(fleet, witness, frozen, "SIGSTOP");
  frozen.child.kill("SIGCONT");
  await fleet.until(
    "it has found out",
    () => frozen.log.split("has taken over").length > afterFreeze.sessions,
  );

  await postgres.stop("immediate");
  await postgres.start();
  await fleet.kill(server);
  await allGoOn(fleet, witness, watchers);
  model.isDone = true;
  await fleet.until("every session ends", () => watchers.every(({ ending }) => ending !== undefined));

  const starts = fs.readFileSync(path.join(fleet.root, "starts"), "utf8").trim().split("\n");
  assert.equal(new Set(starts).size, starts.length, "a command started twice");
  const interrupted = watchers.reduce((sum, { interruptedCalls }) => sum + interruptedCalls, 0);
  assert.ok(interrupted > 0, "no fault came during a command");
  assert.deepEqual(await witness.staleAppends(), []);
  await checkJournals(fleet, watchers);
  return {
    sessions: watchers.length,
    commands: starts.length,
    interrupted,
    events: watchers.reduce((sum, { sequences }) => sum + sequences.length, 0),
    reconnected: watchers.filter(({ connections }) => connections > 1).length,
    survivors: fleet.living.map(({ name }) => name),
    afterKill,
    afterFreeze,
  };
}

/** It throws unless every session ends, with no command started twice, no stale append and no event lost. */
export async function trial(postgres: PostgresServer) {
  const model = endlessModel();
  const provider = await startProvider(() => {
    provider.requests.length = 0;
    return model.reply();
  });
  const fleet = new Fleet(await postgres.newDatabase(), provider);
  try {
    const figures = await undergo(fleet, postgres, model);
    assert.deepEqual(provider.violations, []);
    return figures;
  } finally {
    await fleet.end();
  }
}
