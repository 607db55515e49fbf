// What every store must do with sessions, records, texts and the inbox.
import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { PAGE_RECORDS } from "../../engine/adapters/store/rows.ts";
import { EMPTY_HEAD } from "../../engine/core/record.ts";
import type { SessionStats, Store } from "../../engine/core/store.ts";
import { sha256 } from "../../engine/core/texts.ts";
import {
  AT,
  appendOf,
  headAfter,
  LATER,
  newBudget,
  type OpenTwo,
  SUMMARY,
  sequencesOf,
  startSession,
} from "./support.ts";

const idsOf = (rows: { id: string }[]) => rows.map(({ id }) => id);

async function kept(store: Store, id: string, texts: string[]) {
  const found = await store.texts(id, texts.map(sha256));
  return texts.filter((text) => found.get(sha256(text)) === text);
}

export function journalContract(open: OpenTwo) {
  test("sessions are listed, and found by id, name or start", async () => {
    const [store, other] = await open();
    const parent = await startSession(store, { sessionId: "session_a", name: "Main %_" });
    const children = [6, 5, 4, 3, 2, 1].map((n) => `session_a${n}`);
    for (const sessionId of children) await startSession(store, { sessionId, spawnedBy: parent.id });
    const gist = { usage: { input: 1 }, awaitsClient: true } as SessionStats;
    const summary = {
      model: "n",
      cwd: "/é",
      phase: "answered",
      gist,
      updatedAt: LATER.toISOString(),
    } as const;
    const head = await parent.add({ summary });

    const row = {
      id: parent.id,
      name: "Main %_",
      parentId: null,
      createdAt: SUMMARY.updatedAt,
      head,
      ...summary,
    };
    expect(await other.find("Main %_")).toMatchObject([row]);
    expect(await other.find(parent.id)).toEqual([row]);
    expect(idsOf(await other.find("session_"))).toEqual([parent.id, ...children.toReversed().slice(0, 4)]);
    for (const none of ["main %_", "session%", "SESSION_", "a\0"]) expect(await other.find(none)).toEqual([]);
    expect(idsOf(await other.sessions())).toEqual([parent.id, ...children].toReversed());
    expect(idsOf(await other.children(parent.id))).toEqual(children);
    expect([store.counts.commits, other.counts.commits]).toEqual([8, 0]);
  });

  test("records come in pages, from the one that holds the next event", async () => {
    const [store, other] = await open();
    const appends = [appendOf("session_a", EMPTY_HEAD)];
    for (let at = 0; at < PAGE_RECORDS + 1; at++) appends.push(appendOf("session_a", headAfter(appends[at])));
    await store.commit(appends);
    const records = appends.map(({ record }) => record);
    expect(await other.records("session_a", 0)).toEqual(records.slice(0, PAGE_RECORDS));
    expect(await other.records("session_a", PAGE_RECORDS * 2 + 1)).toEqual(records.slice(PAGE_RECORDS));
    expect(await other.records("session_none", 0)).toEqual([]);
  });

  test("texts keep every character, and belong to their session", async () => {
    const [store, other] = await open();
    const says = ["", "a\0b", "\ufeffé😀", "\\x00 '{\"}", "é\0".repeat(1_000_000), "last"];
    const [session, stranger] = [await startSession(store, { says: ["last"] }), await startSession(store)];
    await session.add({ says });
    expect((await kept(other, session.id, [...says, "never"])).length).toBe(says.length);
    expect(await kept(other, stranger.id, says)).toEqual([]);
    expect(await other.texts(session.id, [])).toEqual(new Map());
  });

  test("the inbox keeps its order, and takes a key once even after it is consumed", async () => {
    const [store, other] = await open();
    const session = await startSession(store);
    const rows = [
      { key: randomBytes(10_000).toString("hex"), text: "a\0b" },
      { key: "a\0", text: "", startsTurn: true },
      { key: "a", text: "third" },
    ];
    for (const row of rows) await other.post(session.id, row);
    expect(await store.inbox(session.id)).toEqual(rows);
    for (const { key } of rows.slice(0, 2)) await session.add({ consumes: key });
    for (const { key } of rows) await other.post(session.id, { key, text: "again" });
    expect(await store.inbox(session.id)).toEqual(rows.slice(2));
    await expect(other.post("session_none", rows[2])).rejects.toThrow("was deleted meanwhile");
  });

  test("a commit that is refused leaves nothing of any of its records", async () => {
    const [store, other] = await open();
    const [session, budgetId] = [await startSession(store, { name: "taken" }), await newBudget(store)];
    await store.post(session.id, { key: "k", text: "waits" });
    const debits = [{ budgetId, amount: 5, sequence: 3 }];
    const sound = [
      session.next({ says: ["said"], consumes: "k", debits }),
      appendOf("session_new", EMPTY_HEAD),
    ];
    const refused = appendOf("session_refused", EMPTY_HEAD, { name: "taken" });
    await expect(store.commit([...sound, refused])).rejects.toThrow('a session named "taken" exists');

    const traces = async () => [
      (await other.sessions()).length,
      await sequencesOf(other, session.id),
      await kept(other, session.id, ["said"]),
      (await other.inbox(session.id)).length,
      (await other.ledger(budgetId, 9, 0)).length,
    ];
    expect(await traces()).toEqual([1, [2], [], 1, 0]);
    await store.commit(sound);
    expect(await traces()).toEqual([2, [2, 4], ["said"], 0, 1]);
  });

  test("a deleted session keeps what its forks inherit, until the last of them goes", async () => {
    const [store, other] = await open();
    const says = ["first", "second", "third", "fork's"];
    const root = await startSession(store, { name: "root", says: ["first"], artifact: 'a "1"\n' });
    const early = root.head;
    const late = await root.add({ says: ["second"], artifact: "b" });
    await root.add({ says: ["third"], artifact: "c" });
    const fork = await startSession(store, { parent: root.id, after: late, says: ["fork's"] });
    const twig = await startSession(store, { parent: fork.id, after: early });
    expect([await sequencesOf(other, fork.id), await sequencesOf(other, twig.id)]).toEqual([
      [2, 4, 6],
      [2, 4],
    ]);
    expect((await other.records(twig.id, 2))[0]?.hash).toBe(twig.head.hash);

    expect(await store.delete(root.id)).toEqual([{ sessionId: root.id, artifacts: ['a "1"\n', "b"] }]);
    expect(await kept(other, fork.id, says)).toEqual(["first", "second", "fork's"]);
    expect([await other.find("root"), await other.find("deleted")]).toEqual([[], []]);
    await expect(startSession(store, { parent: root.id, after: early })).rejects.toThrow(
      "was deleted meanwhile",
    );
    await startSession(store, { sessionId: root.id, name: "root" });

    expect(await store.delete(fork.id)).toEqual([
      { sessionId: fork.id, artifacts: [] },
      { sessionId: root.id, artifacts: ['a "1"\n'] },
    ]);
    expect([await sequencesOf(other, twig.id), await kept(other, twig.id, says)]).toEqual([
      [2, 4],
      ["first"],
    ]);
    expect((await store.delete(twig.id)).flatMap(({ artifacts }) => artifacts)).toEqual([]);
    expect([await store.delete(twig.id), await sequencesOf(other, root.id)]).toEqual([[], [2]]);
  });

  test("a session's inbox, budgets and documents go with it, though a record is damaged", async () => {
    const [store] = await open();
    const session = await startSession(store, {
      record: { body: '{"artifact":"\\q"}', hash: "h", sequence: 2 },
    });
    const own = await newBudget(store, { subjectType: "session", subjectId: session.id });
    const shared = await newBudget(store);
    await startSession(store, { parent: session.id, after: session.head });
    await session.add({ debits: [own, shared].map((budgetId) => ({ budgetId, amount: 1, sequence: 3 })) });
    await store.post(session.id, { key: "k", text: "waits" });
    await store.documents.put("profile", { id: session.id, name: null, body: 1 }, AT);

    expect(await store.delete(session.id)).toEqual([{ sessionId: session.id, artifacts: [] }]);
    await startSession(store, { sessionId: session.id });
    expect([await store.inbox(session.id), await store.documents.list("profile")]).toEqual([[], []]);
    expect([await store.findBudgets({ id: own }), (await store.ledger(shared, 9, 0)).length]).toEqual([
      [],
      1,
    ]);
  });
}
