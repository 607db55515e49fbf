// A JavaScript caller has no type checker, and a misplaced restriction must not be ignored.
import { closest } from "fastest-levenshtein";
import { badInput } from "./errors.ts";
import { clip } from "./text.ts";

/** `adviceFor` may know where an unknown option belongs. */
export function checkOptionNames(
  method: string,
  options: unknown,
  known: readonly string[],
  adviceFor: (name: string) => string | null = () => null,
): void {
  if (options === undefined || options === null) return;
  if (typeof options !== "object" || Array.isArray(options))
    throw badInput(`the options of ${method} must be an object, with any of ${known.join(", ")}`);
  const [name] =
    Object.entries(options).find(([key, value]) => value !== undefined && !known.includes(key)) ?? [];
  if (name === undefined) return;
  const shown = clip(name, 60);
  const advice = adviceFor(name) ?? `the nearest is "${closest(shown, known)}"`;
  throw badInput(`${method} has no option ${JSON.stringify(shown)}; ${advice}`);
}
