// Caps on counts and sums, and calls that must follow another on the same object.
import { tool } from "../../model/policies/atoms.ts";
import { labelOf } from "../../model/policies/compile.ts";
import type { Example, Match, Policy, SeenCall } from "../../model/policies/definition.ts";
import { anyOf, atLeast, policy, remember } from "../policy.ts";

/** Of a memory's JSON, well within its bound. Forgetting an object only refuses more. */
const MAX_OBJECTS_LENGTH = 16_000;

/** Calls that plainly match. */
function examplesOf(match: Match): Example[] {
  if (match.op !== "atom") return match.op === "any" ? match.of.flatMap(examplesOf) : [];
  if (match.test !== undefined) return [];
  const { data } = match;
  if (data.type === "tool") return [{ tool: data.name.replace("*", "a") }];
  const patterns = data.type === "command" ? data.patterns.map((words) => words.join(" ")) : [];
  return patterns.filter((pattern) => /^[\w ./:=-]+$/.test(pattern));
}

/** At most `count` such calls, in the whole tree of sessions. */
export function atMost(count: number, match: Match): Policy {
  const when = atLeast(count, match);
  return policy({
    says: `at most ${count} of ${labelOf(match)}`,
    deny: match,
    when,
    examples: { matches: examplesOf(match) },
  });
}

/** The argument `field` of all calls of the tool adds up to at most `limit`. A call without such a number is refused. */
export function sumAtMost(limit: number, toolName: string, field: string): Policy {
  if (!Number.isFinite(limit) || limit <= 0 || typeof field !== "string")
    throw new Error(
      'sumAtMost takes a limit above 0, a tool and one of its arguments, as in sumAtMost(500, "refund", "amount")',
    );
  const counted = tool(toolName);
  const over = 2 * limit;
  return policy({
    says: `the ${field} of all calls of ${toolName} adds up to at most ${limit}`,
    deny: counted,
    unless: remember({
      says: `its ${field} is a number from 0 up that keeps the sum within ${limit}`,
      watches: { counted },
      value: ({ arguments: { [field]: amount } }) =>
        typeof amount === "number" && amount >= 0 ? Math.min(amount, over) : over,
      values: [limit / 2, limit, over],
      start: 0,
      step: (sum, event) => (event.type === "started" ? Math.min(sum + event.value, over) : sum),
      holds: (sum, call) => sum + call.value <= limit,
    }),
    examples: { matches: examplesOf(counted) },
  });
}

interface Prerequisite {
  says: string;
  /** This call… */
  call: Match;
  /** …needs such a call to have succeeded on the same object. */
  needs: Match;
  /** The object that either call is about, such as a path or an order's id. */
  object(call: SeenCall): unknown;
}

export function prerequisite(parts: Prerequisite): Policy {
  if (typeof parts?.object !== "function")
    throw new Error("prerequisite takes {says, call: match, needs: match, object(call)}");
  const { says, call, needs, object } = parts;
  return policy({
    says,
    deny: call,
    unless: remember<string[], "call" | "needs", string | null>({
      says: `${labelOf(needs)} has succeeded on the same object`,
      watches: { call, needs },
      value: (seen) => JSON.stringify(object(seen) ?? undefined) ?? null,
      values: ["a", "b"],
      start: [],
      step(objects, event) {
        if (
          event.type !== "ended" ||
          !event.success ||
          !event.is.needs ||
          event.value === null ||
          objects.includes(event.value)
        )
          return objects;
        const kept = [...objects, event.value];
        while (JSON.stringify(kept).length > MAX_OBJECTS_LENGTH) kept.shift();
        return kept;
      },
      holds: (objects, { value }) => value !== null && objects.includes(value),
    }),
    examples: { matches: examplesOf(call) },
  });
}

export const read_before_edit = prerequisite({
  says: "read a file with read_file before you edit it",
  call: tool("edit_file"),
  needs: anyOf(tool("read_file"), tool("write_file")),
  object: ({ reads, writes }) => writes[0] ?? reads[0],
});
