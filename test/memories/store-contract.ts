// What every MemoryStore must do. Call it in a test file, with a way to open an empty store.
import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { newId } from "../../engine/base/ids.ts";
import type { MemoryWrite } from "../../engine/core/memory-store.ts";
import { EMPTY_HEAD } from "../../engine/core/record.ts";
import type { Append, Store } from "../../engine/core/store.ts";

const [AT, LATER] = [new Date("2030-01-01T00:00:00Z"), new Date("2030-01-02T00:00:00Z")];
const MIB = 1024 * 1024;
const sha = (text: string) => hash("sha256", text);

function reasonOf(attempt: Promise<unknown>) {
  return attempt.then(
    () => "done",
    (error) => error.reason ?? error,
  );
}

/** The first record of a session that the store's caller owns for the length of the commit. */
async function commitFirst(store: Store, more: Partial<Append>) {
  const sessionId = newId("session");
  const after = more.after ?? EMPTY_HEAD;
  const ownership = await store.own(sessionId);
  const summary = { model: "m", cwd: "/", phase: "idle", updatedAt: AT.toISOString() } as const;
  const record = { body: "{}", hash: sha(sessionId), sequence: after.sequence + 1 };
  const append = { sessionId, epoch: ownership.epoch, after, record, summary, texts: new Map(), name: null };
  const outcome = await reasonOf(store.commit([{ ...append, consumes: null, ...more }]));
  await ownership.release();
  return { outcome, row: (await store.find(sessionId))[0] };
}

export function memoryStoreContract(open: () => Promise<Store>) {
  async function withMemory() {
    const store = await open();
    const { memories } = store;
    const { id } = await memories.create({ id: newId("mem"), name: "notes", description: null }, AT);
    const put = (path: string, text: string | Buffer | null, replaces?: MemoryWrite["replaces"]) => {
      const content = typeof text === "string" ? Buffer.from(text) : text;
      return reasonOf(memories.write({ memoryId: id, path, content, replaces }, LATER));
    };
    const paths = async () => (await memories.entries(id)).map(({ path }) => path);
    return { store, memories, id, put, paths };
  }

  test("a name belongs to one active memory, and an archived one takes no change to its files", async () => {
    const { memories, id, put } = await withMemory();
    const draft = { id: newId("mem"), name: "notes", description: "second" };
    expect(await reasonOf(memories.create(draft, AT))).toBe("taken");
    expect(await reasonOf(memories.create({ ...draft, id, name: "other" }, AT))).toBe("taken");
    await put("/a", "kept");
    await memories.update(id, { status: "archived" }, LATER);
    expect([await put("/a", "x"), await reasonOf(memories.remove(id, "/a", AT))]).toEqual([
      "archived",
      "archived",
    ]);
    await memories.create(draft, AT);
    expect((await memories.get("notes"))?.id).toBe(draft.id);
    expect(await reasonOf(memories.update(id, { status: "active" }, AT))).toBe("taken");
    expect(await memories.update(draft.id, { name: "new" }, LATER)).toMatchObject({ description: "second" });
    expect(await memories.update(draft.id, { description: null }, LATER)).toMatchObject({
      description: null,
    });
    expect((await memories.list()).map(({ name }) => name)).toEqual(["notes", "new"]);

    await memories.delete(id);
    expect([await memories.get(id), await memories.entries(id), await put("/a", "x")]).toEqual([
      null,
      [],
      "missing",
    ]);
  });

  test("files keep their bytes, make their folders, and go with them", async () => {
    const { memories, id, put, paths } = await withMemory();
    const bytes = Buffer.from([0, 255, 10]);
    for (const path of ["/a/b/c", "/a.b", "/a0", "/Z%_"]) await put(path, bytes);
    await put("/empty", "");
    await put("/folder", null);
    expect(await paths()).toEqual(["/Z%_", "/a", "/a.b", "/a/b", "/a/b/c", "/a0", "/empty", "/folder"]);
    expect(await memories.read(id, "/a/b/c")).toMatchObject({
      content: bytes,
      bytes: 3,
      hash: hash("sha256", bytes),
    });
    expect(await memories.read(id, "/empty")).toMatchObject({ hash: sha(""), bytes: 0 });
    expect(await memories.read(id, "/a")).toMatchObject({ hash: null, updatedAt: LATER.toISOString() });
    expect([await put("/a", "x"), await put("/a0/x", "x"), await put("/a0", null)]).toEqual(
      Array(3).fill("clash"),
    );
    expect([await memories.remove(id, "/a", AT), await memories.remove(id, "/a", AT)]).toEqual([true, false]);
    expect(await paths()).toEqual(["/Z%_", "/a.b", "/a0", "/empty", "/folder"]);
    expect(await memories.get(id)).toMatchObject({ version: 7, entries: 5, bytes: 9 });
  });

  test("of writers that replace the same content, exactly one succeeds", async () => {
    const { put } = await withMemory();
    for (const replaces of [null, sha("same")]) {
      const text = replaces === null ? "same" : "next";
      const outcomes = await Promise.all([1, 2, 3].map(() => put("/a", text, replaces)));
      expect(outcomes.sort()).toEqual(["done", "stale", "stale"]);
    }
    expect(await put("/none", "x", sha("x"))).toBe("stale");
  });

  test("a file and a memory are bounded", async () => {
    const { put } = await withMemory();
    expect(await put("/big", Buffer.alloc(4 * MIB + 1))).toBe("too_large");
    for (let index = 0; index < 16; index++)
      expect(await put(`/${index}`, Buffer.alloc(4 * MIB))).toBe("done");
    expect([await put("/more", "x"), await put("/0", "less"), await put("/more", "x")]).toEqual([
      "full",
      "done",
      "done",
    ]);
  });

  test("a record and its write are both stored, or neither", async () => {
    const { store, id, paths } = await withMemory();
    const memoryWrite = { memoryId: id, path: "/a", content: Buffer.from("x"), replaces: null };
    expect(await commitFirst(store, { memoryWrite, name: "first" })).toMatchObject({
      outcome: "done",
      row: {},
    });
    expect(await commitFirst(store, { memoryWrite })).toEqual({ outcome: "stale", row: undefined });
    const nameTaken = await commitFirst(store, {
      memoryWrite: { ...memoryWrite, path: "/b" },
      name: "first",
    });
    expect([nameTaken.row, await paths()]).toEqual([undefined, ["/a"]]);
  });

  test("an imported session is marked, and so are its forks", async () => {
    const store = await open();
    for (const isImported of [true, undefined]) {
      const { row } = await commitFirst(store, { isImported });
      const fork = await commitFirst(store, { parent: row?.id, after: row?.head });
      expect([row?.isImported, fork.outcome, fork.row?.isImported]).toEqual([isImported, "done", isImported]);
    }
  });
}
