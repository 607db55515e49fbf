import * as z from "zod";
import type { Remembered } from "../../model/policies/definition.ts";
import { PossibleMemories, type UncertainEvent, userCodeOf } from "../../model/policies/remembered.ts";
import { Truth } from "../../model/policies/truth.ts";
import { invariant, machine } from "../law.ts";
import { allowsFor } from "./truth.ts";

const THROWS_AT = 3;

/** A sum that a change of files resets. It fails on one value, as a user's function may. */
const SUM: Remembered = {
  says: "the sum would pass 2",
  watches: { pay: { kind: "lawful.match", op: "any", of: [] } },
  start: 0,
  step(sum, event) {
    if (event.type === "changed") return 0;
    if (event.value === THROWS_AT) throw new Error("a user's step fails");
    return event.type === "started" ? Math.min(3, Number(sum) + Number(event.value)) : sum;
  },
  holds: (sum, { is, value }) => Number(sum) + (is.pay ? Number(value) : 0) > 2,
};

const code = userCodeOf({ sum: SUM });

/** `seen` is what the engine can tell of whether it is a payment, or a change, and `really` whether it is. */
const Step = z.strictObject({
  type: z.enum(["started", "changed"]),
  seen: Truth,
  really: z.boolean(),
  value: z.int().min(1).max(THROWS_AT),
});

function eventOf({ type, seen, value }: z.infer<typeof Step>): UncertainEvent {
  return type === "changed"
    ? { type, by: null, isSure: seen === "yes" }
    : { type, id: "call", is: [seen], value: `${value}` };
}

const sums = machine({
  setting: z.null(),
  state: PossibleMemories,
  event: Step,
  initial: () => ["0"],
  step: (_, memories, step) => ({ state: code.step("sum", memories, eventOf(step)) }),
  depth: 12,
});

const nextPayment = (memories: PossibleMemories): Truth =>
  code.holds("sum", memories, { id: "call", is: ["yes"], value: "1" });

export const general_form_is_never_wrong = invariant(sums, {
  says: "a sum in the general form answers yes or no only as it would have if it had seen what really happened, and it answers whenever it has seen all and never failed",
  ghost: z.strictObject({ sum: z.int(), isExact: z.boolean() }),
  start: () => ({ sum: 0, isExact: true }),
  given: ({ event: { type, seen, really } }) =>
    allowsFor(seen, really) && (type === "started" || seen !== "no"),
  track: ({ ghost: { sum, isExact }, event: { type, seen, really, value } }) => ({
    sum: !really ? sum : type === "changed" ? 0 : Math.min(3, sum + value),
    isExact: isExact && seen !== "unknown" && !(type === "started" && really && value === THROWS_AT),
  }),
  holds: ({ state, ghost: { sum, isExact } }) =>
    allowsFor(nextPayment(state), sum + 1 > 2) && (!isExact || nextPayment(state) !== "unknown"),
});
