// Reads an age, such as `30d`, from a flag.
import { badInput } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";

/** There is no "m", which one person means as months and another as minutes. */
const UNIT_MS: Record<string, number> = { s: 1000, min: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

export function millisecondsIn(flag: string, age: string): number {
  const [, count, unit = ""] = /^(\d{1,6})(s|min|h|d|w)$/.exec(age) ?? [];
  const unitMs = UNIT_MS[unit];
  if (unitMs !== undefined) return Number(count) * unitMs;
  throw badInput(
    `${flag} cannot be ${JSON.stringify(clip(age, 40))}; give a whole number and s, min, h, d or w, such as 30d`,
  );
}
