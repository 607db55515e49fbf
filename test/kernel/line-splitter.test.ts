import fc from "fast-check";
import { expect, test } from "vitest";
import { LINE_HEAD_BYTES, LineSplitter } from "../../engine/features/python/line-splitter.ts";
import { parseLine } from "../../engine/features/python/protocol.ts";
import { lineVerdict, MAX_LINE_BYTES } from "../../model/python/frames.ts";

const [MOST, HEAD] = [12, 5];

function reference(bytes: Buffer) {
  const lines = bytes.toString("latin1").split("\n").slice(0, -1);
  return lines.map((line) => [line.length, line.length > MOST ? line.slice(0, HEAD) : line]);
}

test("any bytes in any chunks give the lines of a plain split, and no more than a line is held", () => {
  const byte = fc.oneof({ arbitrary: fc.constant(10), weight: 1 }, { arbitrary: fc.nat(255), weight: 9 });
  const chunks = fc.array(fc.array(byte, { maxLength: 40, size: "max" }), { maxLength: 12 });
  const holds = fc.property(chunks, fc.boolean(), (given, oneByOne) => {
    const splitter = new LineSplitter(MOST, HEAD);
    const lines = (oneByOne ? given.flat().map((each) => [each]) : given).flatMap((chunk) => {
      const ended = splitter.split(Buffer.from(chunk));
      if (splitter.unfinished.length > MOST) throw new Error("too much is held");
      return ended;
    });
    const found = lines.map(({ bytes, kept }) => [bytes, kept.toString("latin1")]);
    expect(found).toEqual(reference(Buffer.from(given.flat())));
  });
  fc.assert(holds, { seed: 7, numRuns: 1000 });
});

test("of a line of a gigabyte only the head is held", () => {
  const splitter = new LineSplitter();
  const mebibyte = Buffer.alloc(2 ** 20, "x");
  for (let count = 0; count < 1024; count++) splitter.split(mebibyte);
  expect(splitter.unfinished.buffer.byteLength).toBeLessThanOrEqual(2 * LINE_HEAD_BYTES);
  expect(splitter.split(Buffer.from("\nnext\n")).map(({ bytes }) => bytes)).toEqual([2 ** 30, 4]);
});

test.each([
  ['{"event":"request","id":"a\\"b","type":"fs.wr', "gate", "oversized"],
  ['{"event": "display", "data": "AA', "drop", "oversized"],
  ['{"event":"request","type":"fs.write","id":"late"', "oversized", "oversized"],
  ['{"event":"done","id":"q1","text":"', "oversized", "oversized"],
  ['{"event":"request","id":"a"}', "gate", "whole"],
  ['{"event":"request","id":7}', "not_protocol", "whole"],
  ['{"event":"constructor"}', "not_protocol", "whole"],
  ["", "not_protocol", "whole"],
  ['{"event":"stream","data":"\xff"}', "not_utf8", "whole"],
])("the line %s is judged as %s when %s", (text, verdict, size) => {
  const kept = Buffer.from(text, "latin1");
  const bytes = size === "whole" ? kept.length : MAX_LINE_BYTES + 1;
  expect(lineVerdict(parseLine({ bytes, kept }).facts)).toBe(verdict);
});
