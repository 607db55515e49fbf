import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { snapshotDirectory } from "../../engine/features/changes/snapshots.ts";
import type { FileChange } from "../../engine/views/changed-files.ts";
import { changeOf } from "../../model/workspace/changes.ts";
import { type Files, place } from "./support.ts";

type Place = ReturnType<typeof place>;

const sh = ({ cwd }: Place, script: string) => execFileSync("bash", ["-ec", script], { cwd });

/** Takes a first reading, and gives what takes a later one. */
async function watch(it: Place) {
  const first = (await snapshotDirectory(it, null)).reading;
  return async (written: FileChange[] = []) => {
    const { reading, differences } = await snapshotDirectory(it, first.digest, written);
    const changes = differences.flatMap((difference) => {
      const change = changeOf(difference, reading.partial);
      return change ? [`${change} ${difference.path}`] : [];
    });
    return { changes, partial: reading.partial, isSame: reading.digest === first.digest };
  };
}

async function after(files: Files, script: string) {
  const it = place(files);
  const look = await watch(it);
  sh(it, script);
  return look();
}

test("a touch, an identical rewrite and an empty folder change nothing", async () => {
  const seen = await after(
    { a: "1", b: "1", big: Buffer.alloc(2 ** 22) },
    "touch a big; cp b c; mv c b; mkdir empty; mkfifo pipe",
  );
  expect(seen).toEqual({ changes: [], partial: false, isSame: true });
});

test("content, mode, kind and a link's target count, whatever the clock says", async () => {
  const it = place({ edited: "1", mode: "1", kind: "1", "folder/gone": "1", big: Buffer.alloc(2 ** 20 + 1) });
  sh(it, "ln -s a link; ln -s .. loop");
  const look = await watch(it);
  sh(
    it,
    `cp -p edited old; printf 2 > edited; touch -r old edited; chmod +x mode; ln -sfn b link
     rm -r kind folder; mkdir kind; : > kind/in; ln -s .. folder
     touch -r big old; printf x | dd of=big conv=notrunc status=none; touch -r old big; rm old
     : > $'odd\\n\\xff'; : > __proto__; : > ...`,
  );
  expect((await look()).changes).toEqual([
    ...["added ...", "added __proto__", "modified big", "modified edited", "added folder"],
    ...["deleted folder/gone", "deleted kind", "added kind/in", "modified link", "modified mode"],
    "added odd\n\uFFFD",
  ]);
});

test("what is left out: .git, node_modules, the home, and what a .gitignore names", async () => {
  const it = place({ ".gitignore": "*.log\nbuild/\n/é\n", "sub/.gitignore": "!keep.log\n!build/\n" });
  const look = await watch({ ...it, home: it.at("state") });
  const hidden = [".git/x", "sub/node_modules/x", "state/x", "a.log", "build/x", "sub/build/a.log", "é"];
  const shown = ["A.LOG", "sub/build/x", "sub/keep.log", "sub/é"];
  it.write(Object.fromEntries([...hidden, ...shown].map((name) => [name, ""])));
  expect((await look()).changes).toEqual(shown.map((name) => `added ${name}`));
});

test("new ignore rules make no file look added or deleted, and hide no edit", async () => {
  const files = { ".gitignore": "was\n", was: "", "lib/in/same": "", "lib/edited": "" };
  const seen = await after(files, "echo lib > .gitignore; echo 2 > lib/edited; : > lib/new");
  expect(seen.changes).toEqual(["modified .gitignore", "modified lib/edited"]);
});

test("what the file tools wrote is looked at even where the walk does not go", async () => {
  const it = place({ ".gitignore": ".env*\n", ".env": "1", same: "1" });
  const look = await watch(it);
  it.write({ ".env": "2", "../outside": "", same: "1" });
  const modified = [".env", "same"].map((path) => ({ path, change: "modified" }) as const);
  const added = ["../outside", ".env.gone"].map((path) => ({ path, change: "added" }) as const);
  expect(await look([...modified, ...added])).toEqual({
    changes: ["added ../outside", "modified .env"],
    partial: false,
    isSame: false,
  });
});

test("a deleted directory has lost its files", async () => {
  expect(await after({ a: "" }, 'rm -r "$PWD"')).toMatchObject({ changes: ["deleted a"], partial: false });
});

test("a folder that cannot be read makes the reading partial", async () => {
  // A path that is too long stops root too, which no mode does.
  const it = place({ gone: "" });
  const look = await watch(it);
  const name = "d".repeat(250);
  sh(it, `rm gone; : > new; mkdir -p ${`${name}/`.repeat(18)}`);
  const seen = await look();
  sh(it, `rm -r ${name}`);
  expect(seen).toMatchObject({ changes: ["deleted gone", "added new"], partial: true });
});

test("only the newest first readings are kept, privately, and a missing one claims nothing", async () => {
  const it = place({ a: "" });
  const oldest = await watch(it);
  const registry = path.join(it.folder, "trees");
  for (const name of fs.readdirSync(registry)) fs.utimesSync(path.join(registry, name), 1, 1);
  for (const content of "1234") {
    it.write({ a: content });
    await watch(it);
  }
  const modes = fs.readdirSync(registry).map((name) => fs.statSync(path.join(registry, name)).mode & 0o777);
  expect(modes).toEqual([0o600, 0o600, 0o600, 0o600]);
  expect(await oldest()).toMatchObject({ changes: [], partial: true });
});
