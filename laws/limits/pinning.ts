import * as z from "zod";
import { MIN_ROOM, Round, sharesOf, WindowTokens } from "../../model/limits/compaction.ts";
import { choosePinned, EntryKind, opensRound, pinBudget, pinStep } from "../../model/limits/pinning.ts";
import { invariant, law, machine } from "../law.ts";

const Frame = z.strictObject({ trigger: WindowTokens, overhead: WindowTokens, task: WindowTokens });
type Frame = z.infer<typeof Frame>;

/** What the prompt and the task leave beyond the least room for work. */
const spareIn = ({ trigger, overhead, task }: Frame): number => trigger - overhead - task - MIN_ROOM;

const pinning = machine({
  setting: Frame,
  state: z.int(),
  event: WindowTokens,
  initial: ({ trigger, overhead, task }) => pinBudget(trigger, overhead, task),
  step: (_, budget, message) => {
    const step = pinStep(budget, message);
    return { state: step.budget, isPinned: step.isPinned };
  },
});

export const pinned_messages_take_at_most_a_quarter = invariant(pinning, {
  says: "however many messages there are, the pinned ones take at most a quarter of the spare room, and the rest of that quarter is still on offer",
  ghost: WindowTokens,
  start: () => 0,
  track: ({ ghost, event, step }) => (step.isPinned ? ghost + event : ghost),
  holds: ({ setting, state, ghost }) => {
    const unused = spareIn(setting) - 4 * (ghost + state);
    return unused >= 0 && unused < 4 && (ghost === 0 || state >= 0);
  },
});

export const pinning_never_makes_a_prompt_too_large = law({
  says: "if the prompt and the task leave room for work, they still do with whatever the budget lets be pinned",
  forAll: { frame: Frame, pinned: WindowTokens, newest: Round },
  given: ({ frame: { trigger, overhead, task }, pinned }) => pinned <= pinBudget(trigger, overhead, task),
  holds: ({ frame: { trigger, overhead, task }, pinned, newest }) =>
    sharesOf(trigger, overhead + task + pinned, newest) !== "prompt_too_large",
});

const conversation = {
  frame: Frame,
  first: WindowTokens,
  later: z.tuple([WindowTokens, WindowTokens, WindowTokens]),
};

function pinnedIn({ trigger, overhead, task }: Frame, first: number, later: readonly number[]) {
  return choosePinned(trigger, overhead, { task, first, later });
}

export const first_message_survives_if_it_fits = law({
  says: "the conversation's first message is pinned exactly when it fits in a quarter of the spare room, whatever came after it",
  forAll: conversation,
  holds: ({ frame, first, later }) => pinnedIn(frame, first, later).first === 4 * first <= spareIn(frame),
});

export const no_message_gives_way_to_an_older_one = law({
  says: "of three later messages, each is pinned exactly when it fits beside the first message and the newer ones that are pinned",
  forAll: conversation,
  holds: ({ frame, first, later }) => {
    const pinned = pinnedIn(frame, first, later);
    const fitsBeside = (taken: number, message: number): boolean => 4 * (taken + message) <= spareIn(frame);
    const afterFirst = pinned.first ? first : 0;
    const afterNewest = afterFirst + (pinned.later[0] ? later[0] : 0);
    const afterMiddle = afterNewest + (pinned.later[1] ? later[1] : 0);
    return (
      pinned.later.length === 3 &&
      pinned.later[0] === fitsBeside(afterFirst, later[0]) &&
      pinned.later[1] === fitsBeside(afterNewest, later[1]) &&
      pinned.later[2] === fitsBeside(afterMiddle, later[2])
    );
  },
});

export const results_stay_with_their_calls = law({
  says: "neither results nor a message in the middle of a turn start a round, so dropping rounds never parts them from the reply before",
  restates: true,
  forAll: { kind: EntryKind, roundHasReply: z.boolean() },
  given: ({ kind }) => kind === "results" || kind === "message",
  holds: ({ kind, roundHasReply }) => !opensRound(kind, roundHasReply),
});

export const a_new_task_can_drop_all_before_it = law({
  says: "a task always starts a round, and a reply starts one exactly when the open round has a reply already",
  restates: true,
  forAll: { roundHasReply: z.boolean() },
  holds: ({ roundHasReply }) =>
    opensRound("task", roundHasReply) && opensRound("reply", roundHasReply) === roundHasReply,
});
