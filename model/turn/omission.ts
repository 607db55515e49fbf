// When a refused request is sent once more, without the part that the provider blamed.
import * as z from "zod";
import { isGenericFailure } from "./failure.ts";
import type { FailureKind } from "./retry.ts";

/**
 * What a request can do without: earlier thinking, the images so far, asking for reasoning summaries, and a user
 * message straight after a tool's result, before which a reply can be put.
 */
export const OptionalPart = z.enum(["thinking", "images", "summaries", "message_order"]);
export type OptionalPart = z.infer<typeof OptionalPart>;

/** The part that an error names, and whether the request held any. */
export const RejectedPart = z.strictObject({ part: OptionalPart, wasSent: z.boolean() });
export type RejectedPart = z.infer<typeof RejectedPart>;

/** `omitted` are the parts that have been left out since the last reply. */
export function omitsPart(
  kind: FailureKind,
  rejected: RejectedPart,
  omitted: readonly OptionalPart[],
): boolean {
  return isGenericFailure(kind) && rejected.wasSent && !omitted.includes(rejected.part);
}
