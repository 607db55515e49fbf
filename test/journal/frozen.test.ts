// What a release stored. Every later release must open, replay and resume it, so the files in test/frozen/
// are never changed or made again: a new release gets a new folder.
import { hash } from "node:crypto";
import fs from "node:fs";
import { expect, test } from "vitest";
import { openDatabase } from "../../engine/adapters/sqlite/open.ts";
import { frozen, releasedHome } from "../support/frozen.ts";
import { withDatabase } from "../support/journal.ts";
import { project, scratchFolder } from "../support/project.ts";
import { expectRebuilt, expectSound, testFeatures, testWireFormats } from "./released-home.ts";

test("the frozen files are untouched", () => {
  const hashes = fs.readdirSync(frozen("")).map((name) => hash("sha256", fs.readFileSync(frozen(name))));
  expect(hash("sha256", hashes.sort().join("\n"))).toBe(
    "d02bb1d0142980300a00bd830acf98f500bcbcbc7d66605fdcc2a5c8d4018475",
  );
});

const EXPORTS = ["anthropic", "responses", "chat", "chat-fork", "long", "notebook", "parent"];

test.each(EXPORTS)("the export of %s replays and imports", async (name) => {
  const p = await project();
  expectRebuilt((await p.lawful("replay", frozen(`${name}.jsonl`), "--json")).exits(0).last);
  (await p.lawful("import", frozen(`${name}.jsonl`), "--cwd", p.cwd)).exits(0);
});

test("a redacted export replays", async () => {
  const p = await project();
  expectSound((await p.lawful("replay", frozen("parent.redacted.jsonl"), "--json")).exits(0).last);
});

test("the home exports as it did", async () => {
  const home = await releasedHome([]);
  for (const name of ["chat-fork", "parent"])
    expect((await home.lawful("export", name)).exits(0).stdout).toBe(
      fs.readFileSync(frozen(`${name}.jsonl`), "utf8"),
    );
});

testWireFormats(["anthropic"]);
testFeatures();

test("a new home has the tables of a released one that has been opened", async () => {
  const columns = `
    SELECT items.name AS item, items.type AS kind, columns.* FROM sqlite_schema AS items
    LEFT JOIN pragma_table_info(items.name) AS columns ORDER BY item, cid`;
  const tablesOf = async (home: string) => {
    (await openDatabase(home)).close();
    return withDatabase(home, (db) => db.prepare(columns).all());
  };
  expect(await tablesOf(scratchFolder())).toEqual(await tablesOf((await releasedHome([])).home));
});
