import {
  stream_journals_two,
  stream_settle_carries_all,
  stream_settles_once,
  tool_call_step_is_model,
} from "../../laws/calls/tool-call.ts";
import { proof } from "../../laws/law.ts";
import type { ToolCall } from "../../model/calls/tool-call.ts";

const endIsSeen = ({ state, ghost }: { state: ToolCall; ghost: { ended: boolean } }): boolean =>
  state.settled === ghost.ended;

export const stepIsModel = proof(tool_call_step_is_model, { using: endIsSeen });

export const settlesOnce = proof(stream_settles_once, { using: endIsSeen });

export const settleCarriesAll = proof(stream_settle_carries_all, { using: endIsSeen });

export const journalsTwo = proof(stream_journals_two, {
  using: ({ state, ghost }) => ghost.journaled === (state.settled ? 2 : 1),
});
