import { expect, test } from "vitest";
import { library, tool } from "../support/library.ts";
import { call, MODELS, say } from "../support/strict-provider.ts";

test.each(Object.entries(MODELS))(
  "in the %s format the system prompt and the tools take under 12,000 bytes",
  async (_, model) => {
    const it = await library([say("Done.")]);
    await (await it.create({ model })).run("a");
    expect(it.requests[0].tools).toEqual(expect.arrayContaining(["bash", "grep_files", "web_fetch", "dyn"]));
    expect(Buffer.byteLength(it.requests[0].raw)).toBeLessThan(12_000);
  },
);

test("a program's own tool takes the place of a later built-in one of that name", async () => {
  const it = await library([call("python"), say("Done."), call("python", { code: "1" }), say("Done.")]);
  const session = await it.create({ tools: [tool("python", () => "mine")] });
  await session.run("go");
  await session.close();
  await (await it.engine.openSession("main")).run("again, without the program's tools");
  expect(it.results()).toEqual(["mine", expect.stringContaining("not available")]);
});
