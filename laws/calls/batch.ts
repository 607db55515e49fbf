import * as z from "zod";
import { BatchPosition, batchVerdict } from "../../model/calls/batch.ts";
import { plus } from "../../model/common/count.ts";
import { law } from "../law.ts";

export const writers_run_alone_and_in_order = law({
  says: "no call passes one that may write, and one that may write waits for all before it",
  restates: true,
  forAll: { position: BatchPosition },
  given: ({ position }) => position.writersAhead >= 1 || (!position.readOnly && position.readersAhead >= 1),
  holds: ({ position }) => batchVerdict(position) === "hold",
});

export const first_call_is_never_held = law({
  says: "the first unsettled call of a batch is never held, so a batch always moves",
  forAll: { position: BatchPosition },
  given: ({ position }) => position.writersAhead === 0 && position.readersAhead === 0,
  holds: ({ position }) => batchVerdict(position) !== "hold",
});

export const readers_run_side_by_side = law({
  says: "calls that only read go together, 16 at once and no more",
  restates: true,
  forAll: { position: BatchPosition },
  given: ({ position }) => position.readOnly && position.writersAhead === 0,
  holds: ({ position }) => (batchVerdict(position) === "hold") === position.readersAhead >= 16,
});

export const jobs_are_bounded = law({
  says: "a call whose turn has come starts, unless it could become a 65th job, when it is busy",
  restates: true,
  forAll: { position: BatchPosition },
  given: ({ position }) => batchVerdict(position) !== "hold",
  holds: ({ position }) =>
    batchVerdict(position) === (position.detaches && position.jobs >= 64 ? "busy" : "start"),
});

export const writer_never_runs_beside_another_call = law({
  says: "a call starts before an earlier one of its batch has finished only if both just read",
  forAll: { earlierReads: z.boolean(), position: BatchPosition },
  holds: ({ earlierReads, position }) => {
    const behindIt = earlierReads
      ? { ...position, readersAhead: plus(position.readersAhead, 1) }
      : { ...position, writersAhead: plus(position.writersAhead, 1) };
    return batchVerdict(behindIt) !== "start" || (earlierReads && position.readOnly);
  },
});
