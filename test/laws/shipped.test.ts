import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { lawDocs } from "../../.tools/law-docs.ts";
import { project, ROOT } from "../support/project.ts";

test("every shipped law holds, and none is merely sampled, and the manual lists them as they are", {
  timeout: 300_000,
}, async () => {
  const { lawful } = await project();
  const { lines } = (await lawful("laws", "--json")).exits(0);

  // Read from the text, so that a law in a file that discovery misses fails this test.
  const declared = execFileSync("grep", ["-rhoP", "^export const \\K\\w+(?= = (law|invariant)\\()", "laws"], {
    cwd: ROOT,
  });
  expect(lines.map(({ name }) => name)).toEqual(expect.arrayContaining(`${declared}`.trim().split("\n")));
  expect(lines.filter(({ verdict }) => !["proved", "exhaustive", "bounded"].includes(verdict))).toEqual([]);
  expect(new Set(lines.map(({ name }) => name)).size).toBe(lines.length);
  expect(readFileSync(path.join(ROOT, "docs/reference/laws.md"), "utf8"), "run npm run laws:docs").toBe(
    lawDocs(lines),
  );
});
