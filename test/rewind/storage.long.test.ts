import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { bash } from "../support/commands.ts";
import { forge, withDatabase } from "../support/journal.ts";
import { library } from "../support/library.ts";
import { project } from "../support/project.ts";
import { say } from "../support/strict-provider.ts";
import { expectSound } from "./support.ts";

const count = (home: string, rows: string) =>
  withDatabase(home, (db) => db.prepare(`SELECT count(*) FROM ${rows}`).pluck().get() as number);

const ORDERS = ["a b c", "a c b", "b a c", "b c a", "c a b", "c b a"];

test.each(ORDERS)("deleting a session, its fork and that fork's fork in the order %s", async (order) => {
  const it = await library(({ steps }) => (steps.at(-1)?.kind === "user" ? bash("seq 3000") : say("Fine.")));
  let session: Awaited<ReturnType<typeof it.engine.createSession>> = await it.create({ name: "a" });
  const artifacts = new Map<string, string>();
  const run = async (prompt: string) => {
    await session.run(prompt);
    artifacts.set(prompt, it.data("tool.completed").at(-1)?.output.artifact ?? "");
  };
  for (const [name, next] of [["a", "b"], ["b", "c"], ["c"]]) {
    await run(`shared ${name}`);
    const target = it.events.findLast((event) => event.sequence)?.sequence ?? 0;
    await run(`own ${name}`);
    const records = count(it.home, "records");
    const fork = next && (await session.fork(target, { name: next }));
    expect(count(it.home, "records")).toBe(records + (fork ? 1 : 0));
    await session.close();
    if (fork) session = fork as never;
  }

  const left = new Set(["a", "b", "c"]);
  for (const name of order.split(" ")) {
    await it.engine.deleteSession(name);
    left.delete(name);
    for (const other of left) await expectSound(it.engine, other);
    for (const [prompt, artifact] of artifacts) {
      const [kind, owner = ""] = prompt.split(" ");
      const isNeeded = kind === "own" ? left.has(owner) : [...left].some((other) => other >= owner);
      const isStored = count(it.home, `texts WHERE body = '${prompt}'`) > 0;
      expect([isStored, existsSync(artifact)], prompt).toEqual([isNeeded, isNeeded]);
    }
  }
  expect(["sessions", "inherits", "records", "texts"].map((table) => count(it.home, table))).toEqual([
    0, 0, 0, 0,
  ]);
});

const overwrite = (home: string, condition: string) =>
  withDatabase(home, (db) => db.exec(`UPDATE records SET body = 'junk' WHERE session = 1 AND ${condition}`));

test.each([
  ["is overwritten", (home: string) => overwrite(home, "sequence > 6")],
  [
    "has a newer format",
    (home: string) => forge(home, (all) => Object.assign(all.at(-1) ?? {}, { format: 99 })),
  ],
])("a fork goes on from before a record that %s", async (_, damage) => {
  const it = await library(() => say("Fine."));
  const session = await it.create();
  for (const prompt of ["One.", "Two."]) await session.run(prompt);
  await session.close();
  damage(it.home);

  (await it.lawful("fork", "main", "--at", "6", "--name", "saved")).exits(0);
  await (await it.engine.openSession("saved")).run("Three.");
  expect(it.requests.at(-1)?.userTexts).toEqual(["One.", "Three."]);

  // Damage in what the fork inherits does not stand in the way of a deletion either.
  overwrite(it.home, "sequence = 1");
  await it.engine.deleteSession("main");
  expect((await it.engine.sessions()).map(({ name }) => name)).toEqual(["saved"]);
});

test("the command rewinds and forks a crashed session, and says that files stay", async () => {
  const p = await project([bash("echo $$ > pid; exec sleep 600"), say("Done."), say("Done.")]);
  const run = p.begin();
  await p.pidIn("pid");
  expect((await p.lawful("rewind", "main", "--to", "1")).code).toBe(4);
  run.child.kill("SIGKILL");
  await run.done;

  expect((await p.lawful("rewind", "main", "--to", "two")).code).toBe(2);
  expect((await p.lawful("rewind", "main", "--to", "5")).exits(0).stdout).toContain("Files are not rewound");
  const forked = await p.lawful("fork", "main", "--at", "5", "--name", "other");
  expect(forked.exits(0).stderr).toContain("Files are not rewound");
  for (const name of ["main", "other"]) (await p.lawful("resume", name)).exits(0);
  expect(p.results()).toEqual([expect.stringContaining("taken back")]);
  expect(p.provider.requests[2]?.raw).toBe(p.provider.requests[1]?.raw);
  await p.replaysClean();
  (await p.lawful("replay", "other")).exits(0);
});
