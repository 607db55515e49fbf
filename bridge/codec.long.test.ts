import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decodeRecord } from "../engine/core/codec.ts";
import { FORMAT_VERSION, type JournalRecord, seal } from "../engine/core/record.ts";
import { Event } from "../model/session/schema/events.ts";
import { Input } from "../model/session/schema/inputs.ts";
import { arbitraryOf } from "./codec/arbitrary.ts";
import { damagedCopies } from "./codec/damage.ts";

const RECORD: JournalRecord = {
  format: FORMAT_VERSION,
  session: `session_${"0".repeat(32)}`,
  position: 1,
  previous: null,
  ts: "2026-01-01T00:00:00.000Z",
  rules: 1,
  input: { type: "cancel", now: 0 },
  events: [{ type: "input.reminder", rule: "reply", data: { reason: "refusal" }, next: {} }],
};

/** Through UTF-8, as a store keeps it. */
const stored = (record: object) => Buffer.from(seal(record as JournalRecord, 0).body).toString();

describe.each([
  { name: "input", schemas: Input.options, holding: (input: unknown) => ({ ...RECORD, input }) },
  { name: "event", schemas: Event.options, holding: (event: unknown) => ({ ...RECORD, events: [event] }) },
])("every $name", ({ schemas, holding }) => {
  /** Checks values of each type in turn, and that none was left out. */
  function forEveryType(numRuns: number, check: (value: unknown, pick: number) => void) {
    const covered = new Set<string>();
    for (const schema of schemas) {
      const holds = fc.property(arbitraryOf(schema), fc.nat(), (value, pick) => {
        check(value, pick);
        covered.add((value as Input | Event).type);
      });
      fc.assert(holds, { numRuns, seed: 1 });
    }
    expect([...covered]).toEqual(schemas.map((schema) => schema.shape.type.value));
  }

  test("survives the codec, to the byte", () => {
    forEveryType(30, (value) => {
      const body = stored(holding(value));
      const decoded = decodeRecord(body);
      expect(decoded).toEqual({ kind: "record", record: holding(value) });
      expect(decoded.kind === "record" && stored(decoded.record)).toBe(body);
    });
  });

  test("is refused with any one thing wrong, or cut short", () => {
    const tried = new Set<string>();
    let count = 0;
    forEveryType(2, (whole, pick) => {
      // Every event has the same schema for `next`, which is most of its size, so one in eight keeps it.
      const value = "next" in Object(whole) && count++ % 8 > 0 ? { ...Object(whole), next: {} } : whole;
      const accepted = damagedCopies(value).filter((copy) => {
        tried.add(copy.how);
        return decodeRecord(stored(holding(copy.value))).kind === "record";
      });
      expect(accepted).toEqual([]);

      const body = stored(holding(value));
      expect(decodeRecord(body.slice(0, pick % body.length)).kind).toBe("malformed");
    });
    expect(tried.size).toBe(8);
  });
});
