// Random operations on files, checked against the disk and against git.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { storedSource } from "../../engine/core/source.ts";
import { diffSession } from "../../engine/session/changes/library.ts";
import { library, tool } from "../support/library.ts";
import { call, say } from "../support/strict-provider.ts";
import { asGitSees, copyOf, gitApply, raw, treeOf } from "./support.ts";

const ODD_NAMES = ["a b", 'q"\\', "line\nfeed\t", "\xff\xfe", "caf\xc3\xa9", "-x "];
const name = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom("a", "b", "c") },
  { weight: 1, arbitrary: fc.constantFrom(...ODD_NAMES) },
);
const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join("/"));
const piece = fc.constantFrom(
  "one\n",
  "two\n",
  "three\r\n",
  "\n",
  "-- x\n",
  "end",
  "\r",
  "\xe9\n",
  "\\ No\n",
  " \t\n",
);
const content = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.array(piece, { maxLength: 30, size: "max" }).map((pieces) => raw(pieces.join(""))),
  },
  {
    weight: 1,
    arbitrary: fc.uint8Array({ maxLength: 300, size: "max" }).map((bytes) => Buffer.from([...bytes, 0])),
  },
);
const operation = fc.record({
  kind: fc.constantFrom(
    "write",
    "write",
    "edit",
    "edit",
    "remove",
    "link",
    "folder",
    "mode",
    "move",
    "hard link",
  ),
  path,
  /** Picks one of the paths that exist. */
  pick: fc.nat(1000),
  content,
  mode: fc.constantFrom(0o700, 0o755, 0o644, 0o600, 0o444, 0o775, 0o4755),
});
type Operation = typeof operation extends fc.Arbitrary<infer Value> ? Value : never;

/** Whatever is in the way of a new entry is removed, so kinds change often. Nothing goes through a link. */
function perform(root: string, { kind, path, pick, content, mode }: Operation) {
  const at = (name: string) => raw(`${root}/${name}`);
  const tree = treeOf(root);
  const paths = Object.keys(tree).sort();
  const chosen = paths[pick % paths.length];
  const remove = (name: string) => {
    for (const each of paths.toReversed().filter((it) => `${it}/`.startsWith(`${name}/`)))
      (tree[each].startsWith("folder") ? fs.rmdirSync : fs.unlinkSync)(at(each));
  };
  const makeRoom = () => {
    for (const { index } of path.matchAll(/\//g)) {
      const above = path.slice(0, index);
      if (tree[above]?.startsWith("folder")) continue;
      remove(above);
      fs.mkdirSync(at(above));
    }
    remove(path);
    return at(path);
  };
  const isApart =
    chosen !== undefined && !`${path}/`.startsWith(`${chosen}/`) && !chosen.startsWith(`${path}/`);
  const isFile = tree[chosen]?.startsWith("file");
  if (kind === "write") fs.writeFileSync(makeRoom(), content);
  if (kind === "link") fs.symlinkSync(raw(chosen ?? "../nowhere"), makeRoom());
  if (kind === "folder") fs.mkdirSync(makeRoom());
  if (kind === "remove" && chosen !== undefined) remove(chosen);
  if (kind === "move" && isApart) fs.renameSync(at(chosen), makeRoom());
  if (kind === "hard link" && isApart && isFile) fs.linkSync(at(chosen), makeRoom());
  if (kind === "mode" && isFile) fs.chmodSync(at(chosen), mode);
  if (kind === "mode" && tree[chosen]?.startsWith("folder")) fs.chmodSync(at(chosen), (mode & 0o777) | 0o700);
  if (kind === "edit" && isFile && !tree[chosen].startsWith("file 444")) {
    const old = fs.readFileSync(at(chosen));
    const cut = pick % (old.length + 1);
    fs.writeFileSync(
      at(chosen),
      Buffer.concat([old.subarray(0, cut), content.subarray(0, 9), old.subarray(cut + 4)]),
    );
  }
}

const scenario = fc.record({
  setup: fc.array(operation, { minLength: 6, maxLength: 14 }),
  calls: fc.array(fc.array(operation, { minLength: 1, maxLength: 6 }), { minLength: 1, maxLength: 4 }),
  stop: fc.nat(),
});

test("after any file operations the patch applies, and undo restores every earlier tree to the byte", async () => {
  let calls: Operation[][] = [];
  const it = await library(({ results }) => (results.length < calls.length ? call("change") : say("Done.")));
  let runs = 0;
  const holds = async (given: typeof scenario extends fc.Arbitrary<infer Value> ? Value : never) => {
    calls = given.calls;
    const cwd = `${it.cwd}/${++runs}`;
    fs.mkdirSync(cwd);
    for (const each of given.setup) perform(cwd, each);
    const [trees, copy] = [[treeOf(cwd)], copyOf(cwd)];
    const change = tool("change", () => {
      for (const each of calls[trees.length - 1]) perform(cwd, each);
      return `${trees.push(treeOf(cwd))}`;
    });
    const session = await it.create({ cwd, name: undefined, tools: [change] });
    it.events.length = 0;
    await session.run("change the files");
    expect(trees).toHaveLength(calls.length + 1);
    const ends = [
      0,
      ...it.events.filter(({ type }) => type === "tool.completed").map(({ sequence }) => sequence),
    ];

    const { store, row } = await it.engine.find(session.id);
    const { patch } = await diffSession(storedSource(store, row), it.home, {});
    // As in a checkout. Git puts no file in the place of a folder that holds an empty one.
    execFileSync("find", [copy, "-mindepth", "1", "-type", "d", "-empty", "-delete"]);
    const { status, stderr } = gitApply(copy, patch);
    // Git applies no patch, even its own, that turns a link which loops into a folder.
    if (!stderr.includes("Too many levels of symbolic links")) {
      expect(status, `${stderr}${patch}`).toBe(0);
      expect(asGitSees(treeOf(copy))).toEqual(asGitSees(treeOf(cwd)));
    }

    const stop = given.stop % trees.length;
    const partly = await session.undo({ to: ends[stop] });
    expect([partly.ok, treeOf(cwd)]).toEqual([true, trees[stop]]);
    await session.close();
    expect([(await it.engine.undo(session.id)).ok, treeOf(cwd)]).toEqual([true, trees[0]]);
    const redone = await it.engine.undo(session.id, { to: partly.redo_to ?? ends.at(-1) });
    expect([redone.ok, treeOf(cwd)]).toEqual([true, trees.at(-1)]);
  };
  await fc.assert(fc.asyncProperty(scenario, holds), {
    seed: 21,
    numRuns: Number(process.env.UNDO_RUNS ?? 60),
    endOnFailure: true,
  });
}, 240_000);
