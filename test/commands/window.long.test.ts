import fs from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Capture } from "../../engine/adapters/process/capture.ts";
import { countNewlines } from "../../engine/adapters/process/newlines.ts";
import { renderTerminalOutput } from "../../engine/views/terminal.ts";
import { noticeOf, type OutputLimits, outputWindow, readUnder } from "../../model/output/window.ts";
import { afterCalls, bash } from "../support/commands.ts";
import { call } from "../support/strict-provider.ts";

const limits = fc.record({
  bytes: fc.integer({ min: 1, max: 40 }),
  lines: fc.integer({ min: 1, max: 6 }),
  keep: fc.constantFrom("head" as const, "tail" as const),
});
const text = fc.string({
  unit: fc.constantFrom("a", "\n", "\r", "é", "你", "😀"),
  maxLength: 90,
  size: "max",
});
const bytes = fc
  .array(fc.oneof(fc.constant(10), fc.nat(255)), { maxLength: 300, size: "max" })
  .map((values) => Buffer.from(values));
const chunkSizes = fc.array(fc.integer({ min: 1, max: 100 }), { minLength: 1 });

const linesIn = (output: string): string[] => output.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** The window as the manual words it, read off the whole text. */
function expectedWindow({ bytes, lines, keep }: OutputLimits, output: string) {
  const most = (pieces: string[], count: number) => {
    for (let taken = Math.min(count, pieces.length); taken > 0; taken--) {
      const kept = (keep === "head" ? pieces.slice(0, taken) : pieces.slice(-taken)).join("");
      if (Buffer.byteLength(kept) <= bytes) return { kept, taken };
    }
    return { kept: "", taken: 0 };
  };
  const whole = most(linesIn(output), lines);
  const kept = whole.taken > 0 ? whole.kept : most([...output], Infinity).kept;
  return { kept, droppedLines: linesIn(output).length - whole.taken };
}

function captured(limits: OutputLimits, output: Buffer, sizes: number[]) {
  const spilled: Buffer[] = [];
  const capture = new Capture(limits, (chunk) => spilled.push(Buffer.from(chunk)));
  let mostStored = 0;
  for (let at = 0, turn = 0; at < output.length; turn++) {
    const chunk = Buffer.from(output.subarray(at, at + (sizes[turn % sizes.length] as number)));
    capture.add(chunk);
    at += chunk.length;
    // The pipe reuses its buffer, and watchers look at any time.
    chunk.fill(0);
    capture.snapshot();
    mostStored = Math.max(mostStored, capture.storedBytes);
  }
  return { ...capture.snapshot(), spilled: Buffer.concat(spilled), mostStored };
}

describe("the window", () => {
  test("keeps the most whole lines that fit, or else cuts one between characters", () => {
    const property = fc.property(limits, text, chunkSizes, (limits, text, sizes) => {
      const { kept, facts } = captured(limits, Buffer.from(text), sizes);
      const { droppedLines } = outputWindow(limits, facts);
      expect({ kept: kept.toString(), droppedLines }).toEqual(expectedWindow(limits, text));
    });
    fc.assert(property, { numRuns: 2000 });
  });

  test("accounts for every raw byte under any chunking, in bounded memory", () => {
    const property = fc.property(limits, bytes, chunkSizes, (limits, output, sizes) => {
      const { kept, facts, spilled, mostStored } = captured(limits, output, sizes);
      const { droppedBytes } = outputWindow(limits, facts);
      const end = limits.keep === "head" ? output.subarray(0, kept.length) : output.subarray(droppedBytes);
      expect(kept.equals(end)).toBe(true);
      expect(kept.length + droppedBytes).toBe(output.length);
      expect(kept.length).toBeLessThanOrEqual(limits.bytes);
      expect(facts).toEqual(captured(limits, output, [output.length]).facts);
      expect(facts.lines).toBe(linesIn(output.toString("latin1")).length);
      expect(readUnder(limits, facts)).toBe(true);
      expect(spilled.equals(droppedBytes > 0 ? output : Buffer.alloc(0))).toBe(true);
      expect(noticeOf(limits, facts, spilled.length) !== null).toBe(droppedBytes > 0);
      expect(mostStored).toBeLessThanOrEqual(2 * (limits.bytes + 4));
    });
    fc.assert(property, { numRuns: 1000 });
  });

  test("counts newlines at any alignment", () => {
    const property = fc.property(bytes, fc.nat(7), (all, offset) => {
      const part = all.subarray(offset);
      expect(countNewlines(part)).toBe(part.filter((byte) => byte === 10).length);
    });
    fc.assert(property, { numRuns: 1000 });
  });
});

test.each([
  ["colours", "\x1b[1;31mred\x1b(B\x1b[m \x1b[38:5:2mgreen\x1b[0m", "red green"],
  ["a window title", "\x1b]0;my build, step 2\x07built", "built"],
  ["a link", "\x1b]8;;file:///a b\x1b\\name\x1b]8;;\x1b\\", "name"],
  ["redraws by cursor", "10%\x1b[2K\x1b[1G50%\x1b[2K\x1b[G100%\n", "100%\n"],
  ["CRLF", "a\r\nb\r\n", "a\nb\n"],
  ["a title that never ends", "\x1b]0;oops\nnext", "0;oops\nnext"],
])("the model reads plain text from output with %s", (_, output, shown) => {
  expect(renderTerminalOutput(output)).toBe(shown);
});

describe("a command's output", () => {
  test("has a notice and an artifact only when something was dropped", async () => {
    const it = await afterCalls([bash("seq 3"), bash("seq 10")], { settings: { "truncation.lines": 3 } });
    expect(it.told[0]).toBe("1\n2\n3\n");
    expect(it.settled[0].output).toEqual({ produced_bytes: 6, kept_bytes: 6, dropped_bytes: 0 });
    const { artifact } = it.settled[1].output;
    expect(it.told[1]).toBe(
      `[Output cut: 14 bytes and 7 lines left out above, of 21 and 10. The whole output is in ${artifact}]\n8\n9\n10\n`,
    );
    expect(it.read(artifact)).toBe("1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n");
    await it.replaysClean();
  });

  test("says how much the artifact lacks once it reaches artifactMaxBytes", async () => {
    const settings = { truncation: { lines: 1, keep: "head" }, artifactMaxBytes: 8 };
    const it = await afterCalls([bash("seq 10")], { settings });
    expect(it.told[0]).toMatch(
      /^1\n\[Output cut: 19 bytes .* below.* its last 13 bytes, which were not saved/,
    );
    expect(it.read(it.settled[0].output.artifact)).toBe("1\n2\n3\n4\n");
  });

  test('is kept whole with truncation "off", unless the call asks for less', async () => {
    const silent = call("bash", { command: "seq 30000", output: "silent" });
    const it = await afterCalls([bash("seq 30000"), silent], { settings: { truncation: "off" } });
    expect(it.settled[0].output).toEqual({ produced_bytes: 168_894, kept_bytes: 168_894, dropped_bytes: 0 });
    expect(it.told[0]).toHaveLength(168_894);
    expect(it.settled[1].output.kept_bytes).toBe(198);
  });

  test("reaches the model well formed, whatever its bytes", async () => {
    const it = await afterCalls([
      bash("printf a; printf '😀%.0s' $(seq 100000); printf b"),
      bash(String.raw`printf '\xe4\xbd'; sleep .2; printf '\xa0'`),
      bash(String.raw`printf 'a\0\xff'`),
      bash(String.raw`printf '\r\033[32m%05d\033[0m' $(seq 50000)`),
    ]);
    expect(it.told[0]?.split("\n")[1]).toBe(`${"😀".repeat(12_799)}b`);
    expect(it.told.slice(1, 3)).toEqual(["你", "a\uFFFD\uFFFD"]);
    expect(it.told[3]).toBe("50000");
    expect(it.settled[3].output.produced_bytes).toBe(5);
    expect(it.provider.requests[1]?.raw).not.toMatch(/\\u0000|\\u001b/);
  });

  test("leaves memory flat through 2 GiB of lines and 600 MB without one, with an observer", async () => {
    const peak = bash("awk '/VmHWM/ { print $2 }' /proc/$PPID/status");
    const it = await afterCalls([peak, bash("yes | head -c 2G"), bash("head -c 600MB /dev/zero"), peak], {
      settings: { artifactMaxBytes: 1_000_000, toolBlockingBudgetMs: 600_000 },
    });
    expect(it.settled[1].output).toMatchObject({ produced_bytes: 2 ** 31, kept_bytes: 4000 });
    expect(it.settled[2].output).toMatchObject({ produced_bytes: 600_000_000, kept_bytes: 51_200 });
    expect(fs.statSync(it.settled[1].output.artifact).size).toBe(1_000_000);
    expect(Number(it.told[3]) - Number(it.told[0])).toBeLessThan(100 * 1024);
  });
});
