import fc from "fast-check";
import { expect, test } from "vitest";
import { arbitraryOf } from "../../bridge/codec/arbitrary.ts";
import { quickCheck } from "../../engine/core/quick-check.ts";
import { Event } from "../../model/session/schema/events.ts";
import { Input } from "../../model/session/schema/inputs.ts";
import { library, tool } from "../support/library.ts";
import { call, say } from "../support/strict-provider.ts";

/** Every copy of `value` with one field, at any depth, left out or null. Some of them are still sound. */
function thinned(value: unknown): unknown[] {
  if (typeof value !== "object" || value === null) return [undefined, null];
  const inside = Object.entries(value).flatMap(([key, part]) =>
    thinned(part).map((less) =>
      Array.isArray(value) ? value.with(Number(key), less) : { ...value, [key]: less },
    ),
  );
  return [undefined, null, ...inside];
}

test("a record's parts are accepted exactly when their schema accepts them", () => {
  const verdicts = new Set<boolean>();
  for (const schema of [...Input.options, ...Event.options]) {
    const fits = quickCheck<unknown>(schema);
    for (const copy of fc.sample(arbitraryOf(schema), { numRuns: 1, seed: 1 }).flatMap(thinned)) {
      const json = JSON.parse(JSON.stringify(copy ?? null));
      verdicts.add(fits(json));
      expect(fits(json)).toBe(schema.safeParse(json).success);
    }
  }
  expect(verdicts.size).toBe(2);
});

test("texts too large to be read together are all read", async () => {
  const { create, audit } = await library([call("dump"), call("dump"), call("dump"), say("ok")]);
  let dumps = 0;
  const dump = tool("dump", () => `${dumps++}`.repeat(600_000), { truncation: "off" });
  await (await create({ tools: [dump] })).run("go");
  expect(await audit()).toMatchObject({ ok: true, findings: [], requests_rebuilt: 4 });
});
