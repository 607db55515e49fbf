import { expect, test } from "vitest";
import { project, set } from "../support/project.ts";
import { say } from "../support/strict-provider.ts";

test("an imported session loses its wrapper, and stays confined", async () => {
  const it = await project([say("Done.")]);
  const transport = {
    argvPrefix: ["sh", "-c", 'exec "$@"', "sh"],
    pathMap: [{ sandbox: "/work", host: it.cwd }],
  };
  (await it.run(...set({ transport }))).exits(0);
  it.write("export.jsonl", (await it.lawful("export", "main")).exits(0).stdout);
  it.env.LAWFUL_HOME += "-elsewhere";
  expect((await it.lawful("import", "export.jsonl", "--json")).exits(0).last.dropped_settings).toEqual([
    "transport",
  ]);
  const [{ settings, system }] = (await it.journal()).data("session.configured");
  expect([settings.transport, system.includes("/work.")]).toEqual(["bubblewrap", false]);
});
