import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { describeOnPostgres } from "../support/postgres.ts";
import { say } from "../support/strict-provider.ts";
import { onDatabase, working } from "./support.ts";

describeOnPostgres("homes and databases", (postgres) => {
  test("a worker or a server on a home that is not the shared one does not start", async () => {
    const it = await onDatabase(postgres, []);
    await Promise.all([it.worker(), it.worker()]);
    const elsewhere = { LAWFUL_HOME: path.join(it.root, "other") };
    (await it.start(["serve", "--model", "compat/any"], elsewhere).done).exits(2);
    const { stderr } = (await it.start(["worker"], elsewhere).done).exits(2);

    const [, marker = ""] = /other is not the home.*create the empty file (.*)/.exec(stderr) ?? [];
    it.write(marker, "");
    await working(it.start(["worker", "--json"], elsewhere));
  });

  test("pruning one database leaves the folders of another that has the same home", async () => {
    const it = await onDatabase(postgres, () => say("Done."));
    const other = await postgres.newDatabase();
    (await it.run()).exits(0);
    const kept = (await it.run("--database", other)).exits(0).last.session_id;

    const report = (await it.lawful("prune", "--older-than", "0s", "--json")).exits(0).last;
    expect(report).toMatchObject({ pruned: [{ name: "main" }], leftovers: [] });
    expect(fs.readdirSync(path.join(it.home, "sessions"))).toEqual([kept]);
  });
});
