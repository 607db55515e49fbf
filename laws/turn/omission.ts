import * as z from "zod";
import { OptionalPart, omitsPart, RejectedPart } from "../../model/turn/omission.ts";
import { FailureKind } from "../../model/turn/retry.ts";
import { law } from "../law.ts";

const anyRefusal = { kind: FailureKind, rejected: RejectedPart, omitted: z.array(OptionalPart).max(4) };

export const refused_part_is_left_out = law({
  says: "the first time that a provider objects to a part which the request held, the request goes again without it, unless the failure has a clear cause of its own",
  forAll: anyRefusal,
  given: ({ rejected, omitted }) => omitted.every((part) => part !== rejected.part),
  holds: ({ kind, rejected, omitted }) =>
    omitsPart(kind, rejected, omitted) ===
    (rejected.wasSent && ["rejected", "server", "stream"].includes(kind)),
});

export const a_part_is_left_out_once = law({
  says: "no request goes again twice for the same part, so a provider that keeps refusing ends the run",
  forAll: anyRefusal,
  given: ({ rejected, omitted }) => omitted.some((part) => part === rejected.part),
  holds: ({ kind, rejected, omitted }) => !omitsPart(kind, rejected, omitted),
});
