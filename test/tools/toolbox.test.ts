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
  const it = await library([call("web_fetch"), say("Done.")]);
  await (await it.create({ tools: [tool("web_fetch", () => "mine")] })).run("fetch");
  expect(it.results()).toEqual(["mine"]);
});
