import path from "node:path";
import { describe, expect, test } from "vitest";
import { layersOnDisk } from "../../engine/base/settings/layers.ts";
import { project, set } from "../support/project.ts";
import { MODELS, say } from "../support/strict-provider.ts";

test("later layers win part by part, and a session keeps what it was given", async () => {
  const own = { model: MODELS.chat, maxRounds: 5, quietMs: 9000, truncation: { bytes: 100, lines: 5 } };
  const it = await project([say("One."), say("Two.")], {
    "../home/settings.json": JSON.stringify(own),
    ".lawful/settings.json": JSON.stringify({ maxRounds: 2, truncation: { lines: 2 } }),
  });
  const flags = [
    "--set",
    "truncation.keep=head",
    ...set({ maxRounds: 3, contextWindow: 99_000, compaction: "off" }),
  ];
  const run = (await it.lawful("run", "go", "--name", "main", "--json", ...flags)).exits(0);
  const truncation = { bytes: 100, lines: 2, keep: "head" };
  const chosen = { maxRounds: 3, quietMs: 9000, truncation, contextWindow: 99_000, compaction: "off" };
  expect(run.data("session.created")[0].settings).toEqual(chosen);

  it.write(".lawful/settings.json", "broken since");
  const again = (await it.resume("more", ...set({ maxRounds: 4 }))).exits(0);
  expect(again.data("session.configured")[0].settings).toEqual({ ...chosen, maxRounds: 4 });
});

const CLEAN = '{\n  "maxRounds": 7\n}\n';

test.each([
  ["a BOM", `\uFEFF${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["comments", '// mine\n{ /* few */ "maxRounds": 7 } // end'],
  ["a trailing comma", '{"maxRounds": 7,}'],
  ["UTF-16", Buffer.from(`\uFEFF${CLEAN}`, "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\uFEFF${CLEAN}`, "utf16le").swap16()],
])("settings.json with %s reads as a clean one does", async (_, content) => {
  const it = await project([], { ".lawful/settings.json": content, "../home/settings.json": "" });
  expect(layersOnDisk(it.home, it.cwd)).toEqual({ maxRounds: 7 });
});

test("in the user's home directory, the user's settings are not taken for a project's", async () => {
  const it = await project([], { ".lawful/settings.json": '{"model": "compat/mine"}' });
  expect(layersOnDisk(path.join(it.cwd, ".lawful"), it.cwd)).toEqual({ model: "compat/mine" });
});

describe("AGENTS.md", () => {
  test("joins the system prompt, which later edits leave as it was", async () => {
    const it = await project([say("One."), say("Two.")], { "AGENTS.md": "\uFEFFUse tabs.\r\nBe brief.\r\n" });
    (await it.run()).exits(0);
    it.write("AGENTS.md", "Use spaces.");
    (await it.resume("more")).exits(0);
    const [first, second] = it.provider.requests.map(({ system }) => system);
    expect(first).toMatch(/AGENTS.md:\n\nUse tabs.\nBe brief.$/);
    expect(second).toBe(first);
  });
});
