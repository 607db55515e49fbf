import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import Database from "better-sqlite3";
import { expect, onTestFinished, test, vi } from "vitest";
import { makeCopy } from "../../engine/features/subagents/copies/copy.ts";
import { workingCopyIn } from "../../engine/features/subagents/copies/layout.ts";
import { discardCopy, removeFolder } from "../../engine/features/subagents/copies/remove.ts";
import { git, NEVER, parentDirectory, read, spawned, write } from "./trees.ts";

const modeOf = (...parts: string[]) => fs.lstatSync(path.join(...parts)).mode & 0o7777;

function commitAll(folder: string): void {
  git(folder, "init", "-q");
  git(folder, "add", "-f", ".");
  git(folder, "commit", "-qm", "all");
}

test("a plain folder is copied by its .gitignore files, with links, modes and odd names, in private", async () => {
  const kept = {
    ".gitignore": "*.log\nbuild/\n",
    src: { ".gitignore": "!keep.log\n", "keep.log": "k", "caf\xe9\n": "latin" },
    target: { "notes.md": "not ignored" },
    empty: { inner: {} },
    run: "+x #!/bin/sh",
    out: "->/nowhere/\xff",
    loop: "->.",
    secret: "s",
  };
  const { source, work, place, copy } = parentDirectory({ ...kept, "a.log": "x", build: { a: "x" } });
  execFileSync("mkfifo", [path.join(source, "pipe")]);
  fs.chmodSync(path.join(source, "secret"), 0o400);
  fs.chmodSync(path.join(source, "run"), 0o4775);
  fs.chmodSync(path.join(source, "src"), 0o750);
  write(place.folder, { work: { stale: "from a cut attempt" } });

  const made = await copy();
  expect(read(work)).toEqual(kept);
  expect(read(path.join(place.folder, "base"))).toEqual(kept);
  expect(["..", "secret", "run", "src"].map((name) => modeOf(work, name))).toEqual([
    0o700, 0o400, 0o775, 0o750,
  ]);

  const clones = await fs.promises
    .copyFile(path.join(work, "run"), path.join(source, "clone"), fs.constants.COPYFILE_FICLONE_FORCE)
    .then(
      () => true,
      () => false,
    );
  expect(made).toEqual({ files: 9, uncloned: clones ? 0 : 7 });
});

test("a dirty repository is copied as it is, with submodules and nested repositories", async () => {
  const { root, source, work, copy, back } = parentDirectory({
    ".gitignore": "*.log\n/vendor/\n",
    "tracked.log": "tracked",
    edited: "old",
    deleted: "x",
    linked: { a: "x" },
    "was-file": "x",
  });
  write(root, { library: { "lib.c": "lib" }, outside: { a: "outside" } });
  commitAll(path.join(root, "library"));
  commitAll(source);
  git(source, "submodule", "add", "-f", "../library", "vendor/lib");
  write(source, {
    ...{ edited: "new", deleted: null, untracked: "u", "other.log": "x", linked: "->../outside", empty: {} },
    ...{ ".git/info/exclude": "private\n", private: { a: "x", b: {} }, "was-file": { a: "a", "b.log": "x" } },
    ...{ "vendor/junk": "x", "vendor/lib/dirty.log": "d", nested: { ".gitignore": "*.o", "a.o": "tracked" } },
  });
  commitAll(path.join(source, "nested"));
  write(source, { "nested/b.o": "x" });

  await copy();
  expect(read(work)).toEqual({
    ...{ ".gitignore": "*.log\n/vendor/\n", ".gitmodules": expect.any(String), "tracked.log": "tracked" },
    ...{ edited: "new", untracked: "u", linked: "->../outside", empty: {}, "was-file": { a: "a" } },
    vendor: { lib: { "lib.c": "lib", "dirty.log": "d" } },
    nested: { ".gitignore": "*.o", "a.o": "tracked" },
  });

  write(work, { "vendor/lib/new.c": "new", "vendor/more-junk": "x", "was-file/c.log": "x" });
  expect(await back()).toEqual({
    "vendor/lib/new.c": "take",
    "vendor/more-junk": "take",
    "was-file/c.log": "take",
  });
});

test("a folder in a repository follows its rules, unless the repository ignores the folder itself", async () => {
  const { root, work, copy } = parentDirectory({ a: "a", "b.log": "b", ".gitignore": "c", c: "c" });
  git(root, "init", "-q");
  write(root, { ".gitignore": "*.log" });
  await copy();
  expect(Object.keys(read(work))).toEqual([".gitignore", "a"]);

  write(root, { ".gitignore": "project/" });
  await copy();
  expect(Object.keys(read(work))).toEqual([".gitignore", "a", "b.log"]);
  git(root, "add", "-f", "project/c");
  await copy();
  expect(Object.keys(read(work))).toEqual([".gitignore", "a", "b.log", "c"]);
});

test("a repository's config starts no program, and a broken repository is read as a plain folder", async () => {
  const { root, source, work, copy } = parentDirectory({ ".gitignore": "*.log", "a.log": "tracked" });
  commitAll(source);
  write(root, { monitor: `+x #!/bin/sh\ntouch ${root}/ran\n` });
  git(source, "config", "core.fsmonitor", path.join(root, "monitor"));
  await copy();
  expect(read(work)).toHaveProperty(["a.log"]);
  expect(fs.existsSync(path.join(root, "ran"))).toBe(false);
  git(source, "ls-files", "--others");
  expect(fs.existsSync(path.join(root, "ran"))).toBe(true);

  write(source, { ".git/index": "broken", b: "b" });
  await copy();
  expect(read(work)).toEqual({ ".gitignore": "*.log", b: "b" });
});

test("a home inside the source is left out, and a nested subagent gets all that the subagent was given", async () => {
  const given = { ".gitignore": "*.log", "tracked.log": "t", sub: { "deep.log": "d" } };
  const { source } = parentDirectory(given);
  commitAll(source);
  const home = path.join(source, "state");
  write(home, { "journal.db": "private" });
  const copyOf = async (from: string, name: string) => {
    await makeCopy({ source: from, home, folder: path.join(home, name) }, NEVER);
    return workingCopyIn(path.join(home, name));
  };
  const child = await copyOf(source, "child");
  expect(read(child)).toEqual(given);

  write(source, { ".git/info/exclude": "*.txt" });
  write(child, { "new.txt": "n", "new.log": "x", "sub/.gitignore": "*.log" });
  const sub = { ...given.sub, ".gitignore": "*.log" };
  expect(read(await copyOf(child, "grandchild"))).toEqual({ ...given, sub, "new.txt": "n" });
  expect(read(await copyOf(path.join(child, "sub"), "lower"))).toEqual(sub);
  await expect(copyOf(home, "whole")).rejects.toThrow(/engine's own state.*"shared"/);
});

test("base and copy agree though the parent writes all the while", async () => {
  const names = Array.from({ length: 100 }, (_, index) => `folder${index % 5}/file${index}`);
  const { source, work, place, copy, back } = parentDirectory(
    Object.fromEntries(names.map((name) => [name, "0"])),
  );
  let writes = 0;
  const writer = setInterval(() => {
    for (const name of names) write(source, { [name]: [null, `${writes}`, "->x"][++writes % 3] ?? null });
  }, 1);
  await copy().finally(() => clearInterval(writer));
  expect(writes).toBeGreaterThan(0);
  expect(read(work)).toEqual(read(path.join(place.folder, "base")));
  expect(await back()).toEqual({});
});

test("copying an open database leaves this process its locks", async () => {
  const { source, work, copy } = parentDirectory();
  const database = new Database(path.join(source, "app.db"));
  onTestFinished(() => void database.close());
  database.exec("pragma journal_mode = wal; create table t (a)");
  const locks = () => fs.readFileSync("/proc/locks", "utf8").split(` ${process.pid} `).length - 1;
  const before = locks();
  await copy();
  expect([before > 0, locks()]).toEqual([true, before]);
  expect(fs.readdirSync(work)).toEqual(["app.db", "app.db-shm", "app.db-wal"]);
});

test("an aborted or failed copy leaves nothing", async () => {
  const { source, work, place, copy } = parentDirectory({ a: "a" });
  const stop = new AbortController();
  const copying = makeCopy(place, stop.signal).catch((error) => error);
  await vi.waitUntil(() => fs.existsSync(work), { interval: 1, timeout: 30_000 });
  stop.abort(new Error("stopped"));
  expect([(await copying).message, fs.existsSync(place.folder)]).toEqual(["stopped", false]);

  write(source, { ".gitignore": "#".repeat(2 ** 20 + 1) });
  await expect(copy()).rejects.toThrow(/".gitignore": it is over 1 MiB.*"shared"/);
  expect(fs.existsSync(place.folder)).toBe(false);
});

test("a discarded copy keeps its conflicts, and leads to the parent's directory", async () => {
  const { root, source, work, place, back } = await spawned({ a: "base" });
  write(source, { a: "parent" });
  write(work, { a: "child", ".gitignore": ".cache", ".cache": { locked: { b: "b" }, up: `->${source}` } });
  fs.chmodSync(path.join(work, ".cache/locked"), 0o500);
  await back();

  await Promise.all([discardCopy(place), discardCopy(place)]);
  await discardCopy(place);
  expect(read(place.folder)).toEqual({ conflicts: { a: "child" }, work: `->${source}` });
  await expect(back()).rejects.toThrow(/copy is gone/);

  await removeFolder(place.folder);
  expect(read(root)).toEqual({ home: {}, project: { a: "parent", ".gitignore": ".cache" } });
});
