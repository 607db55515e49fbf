import fs from "node:fs";
import { expect, test } from "vitest";
import { snapshotDirectory } from "../../engine/features/changes/snapshots.ts";
import { changeOf } from "../../model/workspace/changes.ts";
import { place } from "./support.ts";

test("an edit and a deletion are both found among 200,000 files", { timeout: 180_000 }, async () => {
  const it = place({ "z/edited": "1", "z/gone": "1", ".gitignore": "*.log\nbuild/\n" });
  for (let folder = 0; folder < 200; folder++) {
    it.write({ [`${folder}/0`]: "text" });
    for (let file = 1; file < 1000; file++) fs.linkSync(it.at(`${folder}/0`), it.at(`${folder}/${file}`));
  }
  const first = await snapshotDirectory(it, null);
  it.write({ "z/edited": "2" });
  fs.rmSync(it.at("z/gone"));
  const { reading, differences } = await snapshotDirectory(it, first.reading.digest);
  expect(reading).toMatchObject({ files: 200_002, partial: false });
  expect(differences.map((each) => `${changeOf(each, false)} ${each.path}`)).toEqual([
    "modified z/edited",
    "deleted z/gone",
  ]);
});
