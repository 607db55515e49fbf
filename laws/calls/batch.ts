import { BatchPosition, callTurn } from "../../model/calls/batch.ts";
import { law } from "../law.ts";

export const writers_run_alone_and_in_order = law({
  says: "no call passes one that may write, and one that may write waits for all before it",
  forAll: { place: BatchPosition },
  given: ({ place }) => place.writersAhead >= 1 || (!place.readOnly && place.readersAhead >= 1),
  holds: ({ place }) => callTurn(place) === "hold",
});

export const first_call_is_never_held = law({
  says: "the first unsettled call of a batch is never held, so a batch always moves",
  forAll: { place: BatchPosition },
  given: ({ place }) => place.writersAhead === 0 && place.readersAhead === 0,
  holds: ({ place }) => callTurn(place) !== "hold",
});

export const readers_run_side_by_side = law({
  says: "calls that only read go together, 16 at once and no more",
  forAll: { place: BatchPosition },
  given: ({ place }) => place.readOnly && place.writersAhead === 0,
  holds: ({ place }) => (callTurn(place) === "hold") === place.readersAhead >= 16,
});

export const jobs_are_bounded = law({
  says: "a call whose turn has come starts, unless it could become a 65th job, when it is busy",
  forAll: { place: BatchPosition },
  given: ({ place }) => callTurn(place) !== "hold",
  holds: ({ place }) => callTurn(place) === (place.detaches && place.jobs >= 64 ? "busy" : "start"),
});
