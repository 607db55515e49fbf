import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Swapper } from "../../engine/adapters/disk/swap.ts";
import { makeCopy } from "../../engine/features/subagents/copies/copy.ts";
import { workingCopyIn } from "../../engine/features/subagents/copies/layout.ts";
import { mergeBack } from "../../engine/features/subagents/copies/merge-back.ts";
import { NEVER, parentDirectory, read, spawned, stepsOf, write } from "./trees.ts";

test("each path is merged by itself, and only those that the subagent changed are listed", async () => {
  const names = [
    "parents",
    "childs",
    "same",
    "both",
    "removed",
    "edit-removed",
    "remove-edited",
    "rewritten",
  ];
  const { source, work, back, conflicts } = await spawned(
    Object.fromEntries(names.map((name) => [name, "0"])),
  );
  write(source, { parents: "p", same: "s", both: "p", "edit-removed": null, "remove-edited": "p" });
  write(work, {
    childs: "c",
    same: "s",
    both: "c",
    removed: null,
    "edit-removed": "c",
    "remove-edited": null,
  });
  write(work, { rewritten: "0", "new/deep/file": "c" });

  expect(await back()).toEqual({
    ...{ childs: "take", same: "agreed", removed: "remove", "new/deep/file": "take" },
    ...{ both: "conflict", "edit-removed": "conflict", "remove-edited": "conflict" },
  });
  expect(read(source)).toEqual({
    ...{ parents: "p", childs: "c", same: "s", both: "p", "remove-edited": "p", rewritten: "0" },
    new: { deep: { file: "c" } },
  });
  expect(conflicts()).toEqual({ both: "c", "edit-removed": "c" });
});

test("an edit of the same size is seen, though it is made at once and its time is restored", async () => {
  const { work, back } = await spawned({ a: "aaa", b: "bbb" });
  const [file, times] = [path.join(work, "a"), path.join(work, "../times")];
  fs.writeFileSync(path.join(work, "b"), "BBB");
  execFileSync("touch", ["-r", file, times]);
  fs.writeFileSync(file, "AAA");
  execFileSync("touch", ["-r", times, file]);
  expect(await back()).toEqual({ a: "take", b: "take" });
});

test("a file that the subagent left alone is not read again", async () => {
  const { place, back } = await spawned({ a: "a" });
  write(place.folder, { "base/a": "a comparison would find this different" });
  expect(await back()).toEqual({});
});

test("the executable bit comes back, and the parent's other mode bits stay", async () => {
  const { source, work, back } = await spawned({ on: "a", off: "+x a", edited: "a", other: "a" });
  const chmod = (folder: string, modes: Record<string, number>) => {
    for (const [name, mode] of Object.entries(modes)) fs.chmodSync(path.join(folder, name), mode);
  };
  write(work, { edited: "b", added: "b" });
  chmod(source, { on: 0o640, off: 0o770, edited: 0o400 });
  chmod(work, { on: 0o755, off: 0o644, other: 0o600, added: 0o4710 });
  expect(await back()).toEqual({ on: "take", off: "take", edited: "take", added: "take" });
  const modes = ["on", "off", "edited", "other", "added"].map(
    (name) => fs.statSync(path.join(source, name)).mode,
  );
  expect(modes.map((mode) => mode & 0o7777)).toEqual([0o750, 0o660, 0o400, 0o644, 0o710]);
});

test("a change to .gitignore removes nothing, ignored files come back, and .git and FIFOs do not", async () => {
  const { source, work, back } = await spawned({ src: { a: "a", b: "b", c: "c" }, piped: "p" });
  write(work, { ".gitignore": "src\n*.o", "src/a": "A", "src/c": null, "src/new": "x", "out/a.o": "x" });
  write(work, { ".git/HEAD": "x", "clone/.git/HEAD": "x", "clone/a": "a", piped: null });
  execFileSync("mkfifo", [path.join(work, "piped"), path.join(work, "pipe")]);
  await back();
  expect(read(source)).toEqual({
    ".gitignore": "src\n*.o",
    src: { a: "A", b: "b", new: "x" },
    out: { "a.o": "x" },
    clone: { a: "a" },
    piped: "p",
  });
});

test("a parent's ignored files are never overwritten or removed", async () => {
  const parent = { ".gitignore": ".env\n*.o", ".env": "secret", lib: { a: "a", "a.o": "o" } };
  const { source, work, back, conflicts } = await spawned(parent);
  write(work, { ".gitignore": "", ".env": "child", lib: null });
  expect(await back()).toEqual({ ".gitignore": "take", ".env": "conflict", "lib/a": "remove", lib: "keep" });
  expect(read(source)).toEqual({ ".gitignore": "", ".env": "secret", lib: { "a.o": "o" } });
  expect(conflicts()).toEqual({ ".env": "child" });
});

test("nothing is written or removed through a link, in the parent or among the conflicts", async () => {
  const { root, source, work, place, back, conflicts } = await spawned({
    dir: { a: "0", b: "0" },
    file: "0",
  });
  const outside = { a: "0", b: "0" };
  write(root, { outside });
  write(source, { dir: "->../outside", file: "->../outside/a" });
  write(work, { dir: { a: "c", sub: { c: "c" } }, "dir/b": null, file: "c" });
  write(place.folder, { conflicts: { dir: `->${root}/outside` } });

  expect(await back()).toEqual({
    "dir/a": "conflict",
    "dir/b": "agreed",
    "dir/sub/c": "conflict",
    file: "conflict",
  });
  expect(read(path.join(root, "outside"))).toEqual(outside);
  expect(conflicts()).toEqual({ dir: { a: "c", sub: { c: "c" } }, file: "c" });
});

test("a subagent cannot write into a home that lies in the parent's directory", async () => {
  const { source } = parentDirectory({ a: "a" });
  const place = { source, home: path.join(source, "state"), folder: path.join(source, "state/child") };
  await makeCopy(place, NEVER);
  write(workingCopyIn(place.folder), { "state/settings.json": "{}" });
  expect(stepsOf(await mergeBack(place, NEVER))).toEqual({ "state/settings.json": "conflict" });
  expect(fs.readdirSync(place.home)).toEqual(["child"]);
});

test("names at the length limit, and names that are not UTF-8, come back", async () => {
  const long = "n".repeat(255);
  const { source, work, back } = await spawned({ [long]: "0", "\xff": { "\xfe": "0" } });
  const changed = { [long]: "c", "\xff": { "\xfe": "c" }, "\xc3\xa9": "c" };
  write(work, changed);
  expect(Object.keys(await back())).toEqual([long, "é", "\\xff/\\xfe"]);
  expect(read(source)).toEqual(changed);
});

test("of subagents that merge back one path at once, one is taken and the others are kept aside", async () => {
  const { source, place } = parentDirectory({ shared: "0" });
  const places = ["a", "b", "c"].map((name) => ({ ...place, folder: path.join(place.home, name) }));
  await Promise.all(places.map((each) => makeCopy(each, NEVER)));
  for (const [index, { folder }] of places.entries())
    write(workingCopyIn(folder), { shared: `child ${index}`, [`own/${index}`]: "x" });

  const results = await Promise.all(places.map((each) => mergeBack(each, NEVER)));
  expect(results.map((result) => stepsOf(result).shared)).toEqual(["take", "conflict", "conflict"]);
  expect(read(source)).toEqual({ shared: "child 0", own: { 0: "x", 1: "x", 2: "x" } });
});

test("a parent's write while the subagent's file is being put beside it is not lost", async () => {
  const { source, work, back, conflicts } = await spawned({ a: "base" });
  write(work, { a: "child" });
  const watcher = fs.watch(source, () => {
    watcher.close();
    fs.writeFileSync(path.join(source, "a"), "late");
  });
  expect(await back()).toEqual({ a: "conflict" });
  expect([read(source), conflicts()]).toEqual([{ a: "late" }, { a: "child" }]);
});

test("a copy or a parent that is gone is an error, never a removal", async () => {
  const { root, source, work, place } = await spawned({ a: "a" });
  fs.renameSync(source, path.join(root, "moved"));
  expect((await mergeBack(place, NEVER)).error).toBe("the parent's directory is gone");
  fs.renameSync(path.join(root, "moved"), source);
  fs.rmSync(work, { recursive: true });
  expect(await mergeBack(place, NEVER)).toMatchObject({
    paths: [],
    facts: [],
    error: "the subagent's copy is gone",
  });
  expect(read(source)).toEqual({ a: "a" });
});

const PARENTS_WRITES = {
  "in place": (file: string) => fs.writeFileSync(file, "late"),
  "by a rename": (file: string) => {
    fs.writeFileSync(`${file}.new`, "late");
    fs.renameSync(`${file}.new`, file);
  },
};
const LAST_STEPS = [
  { step: "replace", base: { a: "base" }, child: "child" },
  { step: "remove", base: { a: "base" }, child: null },
  { step: "create", base: {}, child: "child" },
] as const;

test.each(LAST_STEPS.flatMap((each) => Object.keys(PARENTS_WRITES).map((how) => ({ ...each, how }))))(
  "a parent's write $how between the last look and the rename to $step a file is not lost",
  async ({ step, base, child, how }) => {
    const { source, work, back, conflicts } = await spawned(base);
    write(work, { a: child });
    const real = Swapper.prototype[step];
    const late = vi.spyOn(Swapper.prototype, step).mockImplementationOnce(function (this: Swapper, ...args) {
      PARENTS_WRITES[how](path.join(source, "a"));
      return real.apply(this, args);
    });
    onTestFinished(() => late.mockRestore());
    expect(await back()).toEqual({ a: "conflict" });
    expect([read(source), conflicts()]).toEqual([{ a: "late" }, child === null ? {} : { a: child }]);
  },
);

test("a file that the parent holds open to write is a conflict, so a later write is not lost", async () => {
  const { source, work, back, conflicts } = await spawned({ log: "base", read: "base" });
  write(work, { log: "child", read: "child" });
  const [log, reader] = [
    fs.openSync(path.join(source, "log"), "a"),
    fs.openSync(path.join(source, "read"), "r"),
  ];
  expect(await back()).toEqual({ log: "conflict", read: "take" });
  fs.writeSync(log, " late");
  for (const descriptor of [log, reader]) fs.closeSync(descriptor);
  expect([read(source), conflicts()]).toEqual([{ log: "base late", read: "child" }, { log: "child" }]);
});
