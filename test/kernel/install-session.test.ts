import { expect, test } from "vitest";
import { afterCalls, bash } from "../support/commands.ts";
import { call } from "../support/strict-provider.ts";

test("without a usable Python, python names the install and the other tools work", async () => {
  const { told, settled } = await afterCalls([call("python", { code: "1" }), bash("echo $((40 + 2))")], {
    settings: { kernel: { python: "no-such-python" } },
  });
  expect(told[0]).toMatch(/no-such-python.*`lawful kernel install`/);
  expect(told[1]).toContain("42");
  expect(settled.map(({ success }) => success).sort()).toEqual([false, true]);
});
