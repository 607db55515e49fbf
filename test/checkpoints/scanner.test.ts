import { execFileSync } from "node:child_process";
import { hash, randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { MAX_STORED_BYTES } from "../../engine/adapters/checkpoints/contents.ts";
import { Scanner } from "../../engine/adapters/checkpoints/scanner.ts";
import { CheckpointStore } from "../../engine/adapters/checkpoints/store.ts";
import { type Entry, entriesIn, entryAt } from "../../engine/adapters/checkpoints/tree.ts";
import {
  keepTestOutput,
  listChanges,
  turnDifferences,
} from "../../engine/features/checkpoints/differences.ts";
import type { FileChange } from "../../engine/views/changed-files.ts";
import { changeOf } from "../../model/workspace/changes.ts";
import { type Files, place } from "../verify/support.ts";

async function openStore(home: string) {
  const store = await CheckpointStore.open(home);
  onTestFinished(() => store.close());
  return store;
}

/** Takes a first checkpoint, after `setUp`. */
async function watched(files: Files, setUp = "", { folder = ".", home = "" } = {}) {
  const it = place(files);
  const env = { PATH: process.env.PATH, HOME: it.home };
  const sh = (script: string) => execFileSync("bash", ["-ec", script], { cwd: it.cwd, env });
  if (setUp) sh(setUp);
  const paths = { cwd: it.at(folder), home: home ? it.at(home) : it.home };
  const store = await openStore(paths.home);
  const scanner = new Scanner(store, paths, true);
  const scan = () => scanner.scan({ session: "s", known: [] });
  const { digest: first } = await scan();
  let latest = first;
  const changes = async (script = "") => {
    if (script) sh(script);
    const from = latest;
    latest = (await scan()).digest;
    return listChanges(store, from, latest).changes.map(
      ({ change, path, unrestorable }) => `${change} ${path}${unrestorable ? " (unrestorable)" : ""}`,
    );
  };
  const turn = { store, sessionId: "s", turnId: "t", first };
  const ofTurn = async (written: FileChange[] = []) =>
    turnDifferences(turn, (await scan()).digest, { cwd: it.cwd, written }).flatMap((each) => {
      const change = changeOf(each, false);
      return change ? [`${change} ${each.path}`] : [];
    });
  const covered = () =>
    [...entriesIn(store, latest)].flatMap(([name, { kind }]) => (kind === "folder" ? [] : name));
  const entry = (name: string, digest = latest) => entryAt(store, digest, name) as Entry;
  return { ...it, sh, store, scanner, scan, first, turn, changes, ofTurn, covered, entry };
}

test("a touch, an identical rewrite, an empty folder and a pipe change no file", async () => {
  const it = await watched({ a: "1", b: "1" });
  expect(await it.changes("touch a; cp b c; mv c b; mkdir empty; mkfifo pipe")).toEqual([]);
});

test("content, mode, kind and a link's target count, under any name and whatever the times say", async () => {
  const it = await watched(
    { edited: "1", mode: "1", kind: "1", "folder/gone": "1" },
    "ln -s a link; ln -s .. loop",
  );
  const script = `cp -p edited old; printf 2 > edited; touch -r old edited; rm old; chmod 4750 mode; ln -sfn b link
    rm -r kind folder; mkdir kind; : > kind/in; ln -s .. folder; printf '\\r\\n\\0' > $'odd\\n\\xff'; : > __proto__`;
  expect(await it.changes(script)).toEqual([
    ...["added __proto__", "modified edited", "added folder", "deleted folder/gone", "deleted kind"],
    ...["added kind/in", "modified link", "modified mode", "added odd\n\uFFFD"],
  ]);
  const held = (name: string, digest?: string) => it.store.read(it.entry(name, digest).hash).toString();
  expect([held("odd\n\xff"), held("link"), held("edited", it.first)]).toEqual(["\r\n\0", "b", "1"]);
  expect(it.entry("mode").mode).toBe(0o4750);
});

test("only what changed is read again, and a file written within a tick of the clock always is", async () => {
  const it = await watched({ a: "1", b: "1" });
  const put = vi.spyOn(it.store, "put");
  const read = async (nowMs: number) => {
    const now = vi.spyOn(Date, "now").mockReturnValue(nowMs);
    put.mockClear();
    await it.scan().finally(() => now.mockRestore());
    return put.mock.calls.map(String).filter((text) => !text.startsWith("["));
  };
  const later = Date.now() + 60_000;
  await read(later);
  expect(await read(later)).toEqual([]);
  it.write({ a: "2" });
  const writtenAt = fs.statSync(it.at("a")).ctimeMs;
  expect([await read(writtenAt + 1), await read(later), await read(later)]).toEqual([["2"], ["2"], []]);
});

test("what is left out: .git, the home, and what a .gitignore names", async () => {
  const files = { ".gitignore": "*.log\nbuild/\n/é\n", "sub/.gitignore": "!keep.log\n!build/\n" };
  const it = await watched(files, "", { home: "state" });
  const hidden = [".git/x", "state/x", "a.log", "build/x", "sub/build/a.log", "é"];
  const shown = ["A.LOG", "sub/build/x", "sub/keep.log", "sub/é"];
  it.write(Object.fromEntries([...hidden, ...shown, "node_modules/x"].map((name) => [name, ""])));
  expect(await it.ofTurn()).toEqual(shown.map((name) => `added ${name}`));
  expect(await it.changes()).toContain("added node_modules/x");
});

test("new ignore rules make no file look added or deleted, and hide no edit, in a later process too", async () => {
  const it = await watched({
    ".gitignore": "was*\n",
    was: "",
    "was-folder/a": "",
    "lib/in/same": "",
    "lib/edited": "",
  });
  const changed = ["modified .gitignore", "modified lib/edited"];
  expect(await it.changes("echo lib > .gitignore; echo 2 > lib/edited; : > lib/new")).toEqual(changed);
  const { digest } = await new Scanner(it.store, it, true).scan({ session: "s", known: [it.first] });
  expect(digest).toBe((await it.scan()).digest);
  expect(await it.changes("rm was")).toEqual(["deleted was"]);
});

test.each([2, 4])(
  "git's own view counts: tracked files in an index of version %i, info/exclude, and rules above",
  async (version) => {
    const files = {
      ".gitignore": "*.log\n",
      "app/a.log": "",
      "app/kept.log": "",
      "app/mine": "",
      "app/inner/b.log": "",
    };
    const setUp = `git init -q; git add -f .gitignore app/kept.log; git update-index --index-version ${version}
    echo mine > .git/info/exclude; : > .git/index.lock; git init -q app/inner; tar c .git app/inner/.git | cksum > ../before`;
    const it = await watched(files, setUp, { folder: "app" });
    expect(it.covered()).toEqual(["inner/b.log", "kept.log"]);
    it.sh("tar c .git app/inner/.git | cksum | cmp - ../before");
  },
);

test("a linked worktree has its repository's exclusions, and an ignored file is covered once git tracks it", async () => {
  const setUp = `git init -q; echo '*.log' > .git/info/exclude
    git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a; git worktree add -q w; touch w/a.log`;
  const it = await watched({}, setUp, { folder: "w" });
  expect(await it.changes("cd w; touch b.log; git add -f a.log")).toEqual([]);
  expect(await it.changes("echo 1 | tee w/a.log w/b.log")).toEqual(["modified a.log"]);
});

test("a file that a pipe replaces is deleted", async () => {
  const it = await watched({ a: "1" });
  expect(await it.changes("rm a; mkfifo a")).toEqual(["deleted a"]);
  expect(await it.changes("rm a; touch a")).toEqual(["added a"]);
});

test("an ignored path or glob is covered once it is asked for, and that is no change", async () => {
  const it = await watched({ ".gitignore": "out\n.env*\n", ".env": "1", "out/a": "1", "out/b": "1" });
  it.scanner.cover("out/a");
  it.scanner.cover("out/new/c");
  it.scanner.coverGlob(".env*");
  expect(await it.changes()).toEqual([]);
  const script = "mkdir out/new; echo 2 | tee .env .env.x out/a out/b out/new/c";
  expect(await it.changes(script)).toEqual([
    "modified .env",
    "added .env.x",
    "modified out/a",
    "added out/new/c",
  ]);
});

test("a turn's changes hold what the file tools wrote anywhere, and not what only the tests did", async () => {
  const it = await watched({ ".gitignore": ".env*\n", ".env": "1", same: "1", cache: "1" });
  it.write({ ".env": "2", "../outside": "", same: "1", own: "", coverage: "1", cache: "2" });
  keepTestOutput(it.turn, (await it.scan()).digest, ["own"]);
  it.write({ cache: "3" });
  const modified = [".env", "same"].map((path) => ({ path, change: "modified" }) as const);
  const added = ["../outside", ".env.gone"].map((path) => ({ path, change: "added" }) as const);
  expect(await it.ofTurn([...modified, ...added])).toEqual([
    "added ../outside",
    "modified .env",
    "modified cache",
    "added own",
  ]);
});

test("a file that is too large has its hash, and is named as not restorable", async () => {
  const it = await watched({});
  expect(await it.changes(`truncate -s ${MAX_STORED_BYTES + 1} big`)).toEqual(["added big (unrestorable)"]);
  expect(it.entry("big")).toMatchObject({
    hash: hash("sha256", Buffer.alloc(MAX_STORED_BYTES + 1)),
    stored: false,
  });
});

test("a deleted directory has lost its files, and a folder that cannot be read makes the tree partial", async () => {
  // A path that is too long stops root too, which no mode does.
  const it = await watched({ a: "" }, `mkdir -p ${`${"d".repeat(250)}/`.repeat(18)}`);
  expect((await it.scan()).partial).toBe(true);
  expect(await it.changes('rm -r "$PWD"')).toEqual(["deleted a"]);
});

test("the store is private, and a sweep frees only what no session keeps, even beside a scanner that relied on it", async () => {
  const big = randomBytes(2_500_000);
  const it = await watched({ big, gone: "only once" });
  const folder = path.join(it.home, "checkpoints");
  const modes = ["", ...fs.readdirSync(folder)].map(
    (name) => fs.statSync(path.join(folder, name)).mode & 0o777,
  );
  expect(modes).toEqual([0o700, 0o600, 0o600, 0o600]);

  const [bigHash, goneHash] = [it.entry("big").hash, it.entry("gone").hash];
  await it.changes("rm gone");
  const other = await openStore(it.home);
  other.release("s", [(await it.scan()).digest]);
  other.sweep();
  expect([other.has(goneHash), other.read(bigHash).equals(big)]).toEqual([false, true]);

  // From here on the scanner trusts its stamps, and so would not read the file again.
  const now = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 60_000);
  onTestFinished(() => now.mockRestore());
  await it.scan();
  other.release("s");
  expect(other.sweep()).toBeGreaterThan(big.length);
  expect(fs.statSync(path.join(folder, "store.db")).size).toBeLessThan(100_000);
  await it.scan();
  expect(other.read(bigHash).equals(big)).toBe(true);
});
