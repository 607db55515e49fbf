// The limits of one call's output, from the setting, the tool's own choice and the call's.
import * as z from "zod";
import { MAX_COUNT, PositiveCount } from "../common/count.ts";
import { Keep, MAX_WINDOW_BYTES, type OutputLimits } from "./window.ts";

/** The session's setting. Null is "off". */
export const Truncation = z
  .strictObject({ bytes: PositiveCount, lines: PositiveCount, keep: Keep })
  .nullable();
export type Truncation = z.infer<typeof Truncation>;

/** What a tool registers. A null part follows the setting. */
export const OwnTruncation = z.strictObject({
  bytes: PositiveCount.nullable(),
  lines: PositiveCount.nullable(),
  keep: Keep.nullable(),
});
export type OwnTruncation = z.infer<typeof OwnTruncation>;

export const NO_OWN_TRUNCATION: OwnTruncation = { bytes: null, lines: null, keep: null };

/** `narrowTo` is the call's own request for fewer bytes. It never raises the limit. */
export function limitsFor(setting: Truncation, own: OwnTruncation, narrowTo: number | null): OutputLimits {
  const base = setting ?? { bytes: MAX_COUNT, lines: MAX_COUNT, keep: "tail" };
  return {
    bytes: Math.min(own.bytes ?? base.bytes, narrowTo ?? MAX_COUNT, MAX_WINDOW_BYTES),
    lines: own.lines ?? base.lines,
    keep: own.keep ?? base.keep,
  };
}
