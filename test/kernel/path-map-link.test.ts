import fs from "node:fs";
import { expect, test } from "vitest";
import { library } from "../support/library.ts";
import { call, say } from "../support/strict-provider.ts";
import { PYTHON } from "./rig.ts";
import { passThrough } from "./transport-support.ts";

test("fs works where pathMap names the sandbox's folder through a link", async () => {
  const code = `import os
print(fs.read("a.txt"), fs.read(os.path.abspath("a.txt")), fs.write("sub/b.txt", "B"))
os.chdir("sub")
print(fs.read("../a.txt"), fs.glob("*"))`;
  const it = await library([call("python", { code }), say("Done.")]);
  it.write("a.txt", "A");
  const link = it.at("../link");
  fs.symlinkSync(it.cwd, link);
  const transport = { ...passThrough(it.cwd), python: PYTHON, pathMap: [{ sandbox: link, host: it.cwd }] };
  await (await it.create({ settings: { transport } })).run("go");
  expect(it.results()[0]).toContain(`A A ${link}/sub/b.txt\nA ['b.txt']`);
});
