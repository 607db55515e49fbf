import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { KeyMask } from "../../engine/process/key-mask.ts";
import { project, set } from "../support/project.ts";
import { call, KEY, say } from "../support/strict-provider.ts";

test("a key is overwritten wherever the chunks end, and no other byte changes", () => {
  const pieces = fc.array(fc.constantFrom(KEY, KEY.slice(0, 9), "s", "é\n", "x"), { maxLength: 12 });
  fc.assert(
    fc.property(pieces, fc.integer({ min: 1, max: 40 }), (parts, size) => {
      const bytes = Buffer.from(parts.join(""));
      const mask = new KeyMask([KEY]);
      const passed = [];
      for (let at = 0; at < bytes.length; at += size) passed.push(mask.pass(bytes.subarray(at, at + size)));
      const expected = parts.join("").replaceAll(KEY, "[key hidden]".padEnd(KEY.length, "*"));
      expect(Buffer.concat([...passed, mask.rest()]).toString()).toBe(expected);
    }),
  );
});

test("a key that a command prints reaches neither the artifact nor, in part, the window", async () => {
  const p = await project([call("bash", { command: "cat secret" }), say("ok")], { secret: KEY });
  const [{ output, text }] = (await p.run(...set({ "truncation.bytes": 14 })))
    .exits(0)
    .data("tool.completed");
  expect(text).toBe("*".repeat(14));
  expect(fs.readFileSync(output.artifact, "utf8")).toBe("[key hidden]".padEnd(KEY.length, "*"));
});
