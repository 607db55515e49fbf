import fc from "fast-check";
import { expect, test } from "vitest";
import { mergeLines } from "../../engine/features/subagents/copies/line-merge.ts";
import { read, spawned, write } from "./trees.ts";

const BASE = Array.from({ length: 60 }, (_, n) => `line ${n}\n`).join("");
const edited = (...numbers: number[]) =>
  numbers.reduce((text, n) => text.replace(`line ${n}\n`, `LINE ${n}\n`), BASE);

test("edits 50 lines apart are merged with a change of mode, and a second run changes nothing", async () => {
  const { source, work, back, conflicts } = await spawned({ far: BASE, near: BASE });
  write(source, { far: `+x ${edited(2)}`, near: edited(2) });
  write(work, { far: `${edited(52)}more\n`, near: edited(3) });
  for (const _ of [1, 2]) {
    expect(await back()).toEqual({ far: "combine", near: "conflict" });
    expect(read(source)).toEqual({ far: `+x ${edited(2, 52)}more\n`, near: edited(2) });
    expect(conflicts()).toEqual({ near: edited(3) });
  }
});

test.each([
  ["one shared edit, and one more each", BASE, edited(1, 30), edited(30, 50), edited(1, 30, 50)],
  [
    "CRLF, other bytes and no last newline",
    "a\r\n\xff\r\nc",
    "A\r\n\xff\r\nc",
    "a\r\n\xff\r\nC",
    "A\r\n\xff\r\nC",
  ],
  ["two additions at the end", "a\n", "a\nb\n", "a\nc\n", null],
  ["an edit inside a deletion", "a\nb\nc\nd\ne\n", "a\ne\n", "a\nb\nC\nd\ne\n", null],
  ["a deletion among repeated lines", "x\nx\nx\nx\n", "x\nx\nx\n", "x\ny\nx\nx\nx\n", null],
  ["a binary file", "a\n\0\nc\n", "A\n\0\nc\n", "a\n\0\nC\n", null],
  ["too many changed lines", "a\nb\nc\n", `${"new\n".repeat(2001)}a\nb\nc\n`, "a\nb\nC\n", null],
])("%s", (_, base, parent, subagent, merged) => {
  expect(mergeLines(base, parent, subagent)).toBe(merged);
  expect(mergeLines(base, subagent, parent)).toBe(merged);
});

test("any edits on the two sides of an unchanged line are both kept", () => {
  const text = (letters: string) =>
    fc
      .array(fc.constantFrom(...letters), { maxLength: 8 })
      .map((it) => it.map((line) => `${line}\n`).join(""));
  const [top, bottom] = [text("abc"), text("xyz")];
  const whole = (above: string, below: string) => `${above}middle\n${below}`;
  fc.assert(
    fc.property(top, top, bottom, bottom, (above, newAbove, below, newBelow) => {
      const merged = mergeLines(whole(above, below), whole(newAbove, below), whole(above, newBelow));
      expect(merged).toBe(whole(newAbove, newBelow));
    }),
    { seed: 1, numRuns: 500 },
  );
});
