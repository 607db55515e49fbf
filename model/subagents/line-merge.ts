// Whether two edits of one text file can both be kept.
import * as z from "zod";
import { Count } from "../common/count.ts";

/** The lines of the base that an edit replaces, counted from 0. An insertion has `count` 0, and comes before `first`. */
export const LineRange = z.strictObject({ first: Count, count: Count });
export type LineRange = z.infer<typeof LineRange>;

/** Edits that only touch collide too: with no unchanged line between them, nothing says which comes first. */
export function editsCollide(one: LineRange, other: LineRange): boolean {
  return one.first - other.first <= other.count && other.first - one.first <= one.count;
}
