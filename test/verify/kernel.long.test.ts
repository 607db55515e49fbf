import path from "node:path";
import { expect, test } from "vitest";
import { PYTHON } from "../kernel/rig.ts";
import { library } from "../support/library.ts";
import { call, say } from "../support/strict-provider.ts";

const cell = (code: string) => call("python", { code });

test("a cell's thread is stopped before the last verification, and the next cell has the names", async () => {
  const writer = `import threading, time
def write():
    while True:
        with open("log", "a") as log: log.write("x")
        time.sleep(0.005)
threading.Thread(target=write, daemon=True).start()
kept = 41`;
  const it = await library([cell(writer), say("Done."), cell("kept + 1"), say("Done.")]);
  it.env.PATH = `${path.dirname(PYTHON)}:${process.env.PATH}`;
  it.write("log", "");
  const session = await it.create({ settings: { verify: "cp log seen; sleep 0.2; cmp log seen" } });
  expect(await session.run("go")).toMatchObject({
    status: "answered",
    verification: { stage: "after", repairs: 0 },
  });
  await session.run("again");
  await session.close();
  expect([it.read("log"), it.results().at(-1)]).toEqual([it.read("seen"), expect.stringContaining("42")]);
  expect(await it.audit()).toMatchObject({ ok: true });
});
