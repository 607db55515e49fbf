import { expect, test } from "vitest";
import { library } from "../support/library.ts";
import { say } from "../support/strict-provider.ts";

test("a result does not carry the verdict of tests that the session no longer has", async () => {
  const it = await library(() => say("Done."));
  const session = await it.create({ settings: { verify: "false" } });
  expect(await session.run("go")).toMatchObject({
    status: "failed",
    verification: { verdict: "unreadable" },
  });
  await session.close();
  const result = await (await it.engine.openSession("main", { settings: { verify: null } })).resume();
  expect([result.status, result.verification]).toEqual(["answered", undefined]);
});
