import path from "node:path";
import { expect, test } from "vitest";
import { library } from "../support/library.ts";
import { call, say, together } from "../support/strict-provider.ts";
import { PYTHON } from "./rig.ts";

const cell = (code: string) => call("python", { code });

test("the tools and fs share what the session has seen, across a resume", async () => {
  const it = await library([
    together(cell("fs.read('a')"), call("read_file", { path: "b" })),
    say("Done."),
    together(call("write_file", { path: "a", content: "mine" }), cell("fs.write('b', 'mine')")),
    say("Done."),
  ]);
  it.env.PATH = `${path.dirname(PYTHON)}:${process.env.PATH}`;
  for (const name of ["a", "b"]) it.write(name, "old");
  const first = await it.create();
  await first.run("go");
  await first.close();
  for (const name of ["a", "b"]) it.write(name, "theirs");
  await (await it.engine.openSession("main")).run("again");
  expect(it.results().slice(2)).toEqual(
    Array(2).fill(expect.stringContaining("has changed since you saw it")),
  );
  expect(["a", "b"].map(it.read)).toEqual(["theirs", "theirs"]);
});
