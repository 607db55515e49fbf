import { isPutBack, WriteFacts, writeStep } from "../../model/policies/written.ts";
import { law } from "../law.ts";

export const agents_write_stays_only_if_allowed = law({
  says: "what one call or job of the model's wrote is put back unless the policies allow it, and so is a denied hand-back",
  forAll: { write: WriteFacts },
  given: ({ write }) => write.writer === "agent" || write.writer === "hand_back",
  holds: ({ write }) => {
    const stays = write.outcome === "allow" || (write.outcome === "ask" && write.writer === "hand_back");
    return stays ? writeStep(write) === "keep" : isPutBack(writeStep(write));
  },
});

export const write_of_anyone_else_is_never_put_back = law({
  says: "a write that may be someone else's is never put back, and fails the call exactly if it may be the model's and is not allowed",
  forAll: { write: WriteFacts },
  given: ({ write }) => write.writer === "uncertain" || write.writer === "exempt",
  holds: ({ write }) =>
    !isPutBack(writeStep(write)) &&
    writeStep(write) === (write.writer === "uncertain" && write.outcome !== "allow" ? "fail" : "keep"),
});

export const denied_write_is_never_asked_about = law({
  says: "a person is asked about a write exactly if the policies ask and the model's call can wait, so no answer brings a denied write back",
  forAll: { write: WriteFacts },
  holds: ({ write }) =>
    (writeStep(write) === "ask") === (write.outcome === "ask" && write.writer === "agent" && write.canWait),
});
