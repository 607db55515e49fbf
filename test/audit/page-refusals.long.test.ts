import { expect, test } from "vitest";
import { command, policy, writes } from "../../laws/index.ts";
import { call, say } from "../support/strict-provider.ts";
import { afterRun, dataOf } from "./reports.ts";

test("the report lists once a program that a script was refused, and writes that were put back", async () => {
  const laws = {
    no_folders: policy({ says: "no folder is made", deny: command("mkdir") }),
    locked: policy({ says: "the lock stays", deny: writes("the.lock") }),
  };
  const script = ["sh one.sh", "sh two.sh"].map((line) => call("bash", { command: line }));
  const files = { "one.sh": "mkdir made\n", "two.sh": "echo new > the.lock\n", "the.lock": "old\n" };
  const it = await afterRun([...script, say("Done.")], { laws }, files);
  const { data, phrase } = await dataOf(it);
  expect(
    data.interventions.map(({ place, grounds }) => [phrase(data.entries[place - 1].type), grounds]),
  ).toEqual([
    ["program.judged", expect.stringMatching(/no_folders refused a program.*mkdir/)],
    ["writes.handled", "Writes against the policy locked were put back"],
  ]);
});
