import fs from "node:fs";
import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { call, MODELS, say, together } from "../support/strict-provider.ts";

const bash = (command: string) => call("bash", { command });
const COPY = bash("pwd; cp ../input out.txt");

test("runs part at their first different step, whatever their ids and directories", async () => {
  const it = await project([
    ...[COPY, say("Done."), COPY, say("Done."), COPY, say("Done.")],
    ...[together(say("Copying."), COPY), bash("touch more; false"), say("Done.")],
  ]);
  for (const name of ["one", "same", "content", "longer"]) {
    it.write("input", name === "content" ? "other" : "first");
    fs.mkdirSync(it.at(name));
    (await it.lawful("run", "Copy it.", "--name", name, "--cwd", name, "--model", MODELS.chat)).exits(0);
  }
  it.write("same.jsonl", (await it.lawful("export", "same")).stdout);
  expect((await it.lawful("compare", "one", "same.jsonl")).exits(0).stdout).toContain("the same steps");

  const { first_difference } = (await it.lawful("compare", "one", "content", "--json")).exits(1).last;
  expect(first_difference.b).toMatchObject({
    kind: "changes",
    text: expect.stringMatching(/^added out.txt \(to/),
  });

  const { stdout } = (await it.lawful("compare", "one", "longer")).exits(1);
  expect(stdout).toMatch(
    /runs part, after 1 step alike:\n.*call: bash.*\n {2}longer, event \d+, reply: Copying/,
  );
  expect(stdout).toMatch(/actions part.*\n {2}one, event \d+, end: completed\n {2}longer, .*touch more/);
  expect(stdout).toMatch(/Calls +1 \(0 failed, 0 refused\) +2 \(1 failed, 0 refused\)/);
  expect(stdout).toContain("Only longer: added more");

  it.write("cut.jsonl", it.read("same.jsonl").replace("Copy it.", "Copy IT."));
  (await it.lawful("compare", "one", "cut.jsonl")).exits(2);
});
