import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { library, tool } from "../support/library.ts";
import { scratchFolder } from "../support/project.ts";
import { call, say } from "../support/strict-provider.ts";

const never = new Promise(() => {});
const raise = (message: string) => {
  throw new Error(message);
};

test("an error that a tool leaves unhandled fails its call, and the run continues", async () => {
  const signals: AbortSignal[] = [];
  const tools = [
    tool("rejects", () => {
      void Promise.reject(new Error("forgotten"));
      return "fine";
    }),
    tool("timer", ({ signal }) => {
      signals.push(signal);
      setTimeout(() => raise("in a timer"), 1);
      return never;
    }),
    tool("reads", () => {
      fs.createReadStream("/no/such/file");
      return never;
    }),
    tool("catches", () => Promise.reject(new Error("handled")).catch(() => "fine")),
  ];
  const it = await library([...tools.map(({ name }) => call(name, {})), say("Done.")]);
  expect((await (await it.create({ tools })).run("Go.")).status).toBe("answered");
  expect(it.data("tool.completed").map(({ success, error }) => [success, error])).toEqual([
    [false, "The tool left an error unhandled: forgotten"],
    [false, "The tool left an error unhandled: in a timer"],
    [false, expect.stringContaining("ENOENT")],
    [true, undefined],
  ]);
  expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
});

test("an error after the call is a warning, and the program's own errors are still its own", () => {
  const folder = scratchFolder();
  const script = [{ calls: [{ name: "late", arguments: {} }] }, { text: "Done." }];
  fs.writeFileSync(path.join(folder, "script.json"), JSON.stringify(script));
  const program = `
    import { openEngine } from ${JSON.stringify(path.resolve("dist/index.js"))};
    import { z } from "zod";
    process.once("unhandledRejection", (error) => console.log("heard", error.message));
    let release;
    const execute = () => void new Promise((resolve) => (release = resolve)).then(() => { throw new Error("late"); });
    const engine = await openEngine({ home: "${folder}/home" });
    const tools = [{ name: "late", description: "", input: z.object({}), execute }];
    const session = await engine.createSession({ cwd: "${folder}", model: "script/${folder}/script.json", tools });
    console.log((await session.run("Go.")).status);
    release();
    await engine.close();
    Promise.reject(new Error("first"));
    setTimeout(() => Promise.reject(new Error("second")), 1);`;
  const { status, stdout, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", program], {
    encoding: "utf8",
  });
  expect(stdout).toBe("answered\nheard first\n");
  expect(stderr).toContain("the tool late left an unhandled error after its call: late");
  expect(stderr).toContain("Error: second");
  expect(status).toBe(1);
});
