// Reads a record's JSON, and refuses whatever this release does not know.
import * as z from "zod";
import { PositiveCount } from "../../model/common/count.ts";
import { RULES_VERSION } from "../../model/session/decide.ts";
import { Event } from "../../model/session/schema/events.ts";
import { Id, Sha256 } from "../../model/session/schema/facts.ts";
import { Input } from "../../model/session/schema/inputs.ts";
import { clip } from "../base/text.ts";
import { quickCheck } from "./quick-check.ts";
import { FORMAT_VERSION, type JournalRecord } from "./record.ts";

const RecordSchema = z.strictObject({
  format: z.literal(FORMAT_VERSION),
  session: Id,
  position: PositiveCount,
  previous: Sha256.nullable(),
  ts: z.iso.datetime(),
  rules: PositiveCount,
  input: Input,
  events: z.array(Event).min(1),
}) satisfies z.ZodType<JournalRecord>;

export type DecodedRecord =
  | { kind: "record"; record: JournalRecord }
  /** It may be valid, but only a newer release can tell. */
  | { kind: "newer"; cause: string }
  | { kind: "malformed"; cause: string };

const VersionFields = z.object({
  format: z.int(),
  rules: z.int().catch(0),
  events: z.array(z.object({ type: z.string() })).catch([]),
});

function newerReleaseCause(value: unknown): string | null {
  const fields = VersionFields.safeParse(value).data;
  if (fields === undefined) return null;
  if (fields.format > FORMAT_VERSION) {
    return `it has format ${fields.format}, and this release reads up to format ${FORMAT_VERSION}`;
  }
  const known = new Set<string>(Event.options.map((option) => option.shape.type.value));
  const unknownEvent = fields.events.find(({ type }) => !known.has(type));
  if (unknownEvent) return `it holds the unknown event ${JSON.stringify(clip(unknownEvent.type, 80))}`;
  return fields.rules > RULES_VERSION
    ? `its rules, version ${fields.rules}, record what this release does not know`
    : null;
}

/** `quickCheck` would hand an array with a minimum length to zod, which is slow, so that is checked separately. */
const hasShape = quickCheck<JournalRecord>(RecordSchema.extend({ events: z.array(Event) }));

export function decodeRecord(body: string): DecodedRecord {
  let value: unknown;
  try {
    value = JSON.parse(body);
  } catch {
    return { kind: "malformed", cause: "it is not JSON" };
  }
  if (hasShape(value) && value.events.length > 0) return { kind: "record", record: value };

  const cause = newerReleaseCause(value);
  if (cause !== null) return { kind: "newer", cause };
  const [issue] = RecordSchema.safeParse(value).error?.issues ?? [];
  return { kind: "malformed", cause: `it is malformed at ${issue?.path.join(".")} (${issue?.message})` };
}
