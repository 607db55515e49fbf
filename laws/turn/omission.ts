import * as z from "zod";
import { OptionalPart, omitsPart, RejectedPart } from "../../model/turn/omission.ts";
import { FailureKind } from "../../model/turn/retry.ts";
import { invariant, law, machine } from "../law.ts";

const anyRefusal = { kind: FailureKind, rejected: RejectedPart, omitted: z.array(OptionalPart).max(4) };

export const refused_part_is_left_out = law({
  says: "the first time that a provider objects to a part which the request held, the request goes again without it, unless the failure has a clear cause of its own",
  restates: true,
  forAll: anyRefusal,
  given: ({ rejected, omitted }) => omitted.every((part) => part !== rejected.part),
  holds: ({ kind, rejected, omitted }) =>
    omitsPart(kind, rejected, omitted) ===
    (rejected.wasSent && ["rejected", "server", "stream"].includes(kind)),
});

export const a_part_is_left_out_once = law({
  says: "no request goes again twice for the same part, so a provider that keeps refusing ends the run",
  restates: true,
  forAll: anyRefusal,
  given: ({ rejected, omitted }) => omitted.some((part) => part === rejected.part),
  holds: ({ kind, rejected, omitted }) => !omitsPart(kind, rejected, omitted),
});

/** One request that a provider keeps refusing. The state is the parts left out so far, one for each resend. */
const refusals = machine({
  setting: z.null(),
  state: z.array(OptionalPart).max(5),
  event: z.strictObject({ kind: FailureKind, rejected: RejectedPart }),
  initial: () => [],
  step: (_, omitted, { kind, rejected }) => ({
    state: omitsPart(kind, rejected, omitted) ? [...omitted, rejected.part] : omitted,
  }),
});

export const refused_request_is_resent_at_most_four_times = invariant(refusals, {
  says: "whatever a provider objects to, a request goes again at most four times, each time without another part",
  holds: ({ state: omitted }) =>
    omitted.length <= 4 && omitted.every((part, index) => omitted.indexOf(part) === index),
});
