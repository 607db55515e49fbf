// A plan is proved for any number of rounds in two halves: a tier never takes more than its bound, and the
// plan is right whatever such tiers take. The last law joins the halves on real lists.
import * as z from "zod";
import { Count, plus } from "../../model/common/count.ts";
import {
  EMPTY_TIER,
  Load,
  MAX_WINDOW,
  type Pass,
  Percent,
  planOver,
  Round,
  type Shares,
  sharesOf,
  Tier,
  Tiers,
  tierStep,
  triggerOf,
  WindowTokens,
  windowAfterOverflow,
} from "../../model/limits/compaction.ts";
import { invariant, law, machine, same } from "../law.ts";
import { Example, isTrueToItsRounds } from "./compaction-examples.ts";

export const trigger_is_a_share_of_the_window = law({
  says: "the trigger is the given percentage of the window, rounded down, for windows of up to a trillion tokens",
  restates: true,
  forAll: { window: WindowTokens, percent: Percent },
  holds: ({ window, percent }) => {
    const rest = window * percent - 100 * triggerOf(window, percent);
    return rest >= 0 && rest < 100 && MAX_WINDOW === 10 ** 12;
  },
});

export const overflow_narrows_the_window = law({
  says: "a refusal never widens the window, and leaves it below what was sent: as the provider stated it, or else a tenth less",
  forAll: { window: WindowTokens, stated: Count.nullable(), sent: Count },
  holds: ({ window, stated, sent }) => {
    const after = windowAfterOverflow(window, stated, sent);
    if (sent === 0) return after === 0;
    if (after > window || after >= sent) return false;
    if (stated !== null && stated < sent) return after === window ? window <= stated : after === stated;
    const isTenthLess = (size: number): boolean => 10n * BigInt(size) < 9n * BigInt(sent);
    return isTenthLess(after) && (after === window || !isTenthLess(after + 1));
  },
});

export const shares_fit_the_trigger = law({
  says: "the newest round stays whole if a digest of 220 to 4,000 tokens fits beside it, the past gets half of the rest or just that digest, and together they fit",
  restates: true,
  forAll: { trigger: WindowTokens, fixed: Count, newest: Round },
  holds: ({ trigger, fixed, newest }) => {
    const shares = sharesOf(trigger, fixed, newest);
    const room = trigger - fixed;
    if (room < 500 || shares === "prompt_too_large") return room < 500 && shares === "prompt_too_large";
    const digest = room < 8 * 220 ? 220 : room > 8 * 4000 ? 4000 : Math.floor(room / 8);
    const hasRoom = newest.masked <= room - digest || newest.full <= room - digest;
    if (shares === "batch_too_large") return !hasRoom;
    const rest = room - shares.newest;
    return (
      hasRoom &&
      shares.digest === digest &&
      (shares.newest === newest.full || (shares.newest < newest.full && rest === digest)) &&
      shares.past === (rest < 2 * digest ? digest : Math.floor(rest / 2)) &&
      shares.past <= rest
    );
  },
});

const tier = machine({
  setting: Load,
  state: Tier,
  event: Load,
  initial: () => EMPTY_TIER,
  step: (bound, state, next) => ({ state: tierStep(bound, state, next) }),
});

const isWithin = (bound: Load, load: Load, more: Load): boolean =>
  more.tokens <= bound.tokens - load.tokens &&
  more.messages <= bound.messages - load.messages &&
  more.outputs <= bound.outputs - load.outputs;

const NOTHING: Load = { tokens: 0, messages: 0, outputs: 0 };

export const tier_is_the_longest_run_that_fits = invariant(tier, {
  says: "of any number of rounds, a tier holds those before the first that would pass a bound, and counts exactly their load",
  restates: true,
  ghost: Tier,
  start: () => ({ rounds: 0, load: NOTHING, closed: false }),
  track: ({ setting, ghost: { rounds, load, closed }, event }) => {
    if (closed || !isWithin(setting, load, event)) return { rounds, load, closed: true };
    const tokens = load.tokens + event.tokens;
    const sum = { tokens, messages: load.messages + event.messages, outputs: load.outputs + event.outputs };
    return { rounds: plus(rounds, 1), load: sum, closed };
  },
  holds: ({ setting, state, ghost }) => same(state, ghost) && isWithin(setting, state.load, NOTHING),
});

/** Any number of older rounds of any sizes, of which the tiers take any part that their bounds allow. */
const Taken = z.strictObject({ rounds: Count, tokens: Count });
const Context = z.strictObject({
  trigger: WindowTokens,
  tiers: Tiers,
  totals: z.strictObject({ tokens: Count, fixed: Count, digest: Count, newest: Round }),
  older: z.strictObject({ count: Count, maskedTokens: Count, masked: Taken, unmasked: Taken }),
});
type Context = z.infer<typeof Context>;

function takenWithin(taken: z.infer<typeof Taken>, among: number, bound: Load): Tier {
  const load = { ...NOTHING, tokens: Math.min(taken.tokens, bound.tokens) };
  return { rounds: Math.min(taken.rounds, among), load, closed: taken.rounds < among };
}

function planOf({ trigger, tiers, totals, older }: Context): ReturnType<typeof planOver> {
  return planOver(trigger, tiers, totals, {
    count: older.count,
    maskedTokens: older.maskedTokens,
    masked: (among, bound) => takenWithin(older.masked, among, bound),
    unmasked: (among, bound) => takenWithin(older.unmasked, among, bound),
  });
}

/** True if the plan is no pass. */
function everyPass(context: Context, holds: (pass: Pass, shares: Shares) => boolean): boolean {
  const plan = planOf(context);
  if (plan === "fits" || plan === "prompt_too_large" || plan === "batch_too_large") return true;
  const shares = sharesOf(context.trigger, context.totals.fixed, context.totals.newest);
  return shares !== "prompt_too_large" && shares !== "batch_too_large" && holds(plan, shares);
}

const smallest = (round: Round): number => Math.min(round.masked, round.full);

export const compacted_context_fits = law({
  says: "after a compaction, the context is no larger than the size that triggers one",
  forAll: { context: Context },
  holds: ({ context }) => everyPass(context, (pass) => pass.tokens <= context.trigger),
});

export const compaction_progresses_or_says_why = law({
  says: "a context over the trigger is made smaller, unless the fixed part leaves under 500 tokens, or the newest round leaves no room for a digest even masked",
  forAll: { context: Context },
  given: ({ context }) => context.totals.tokens > context.trigger,
  holds: ({ context }) => {
    const plan = planOf(context);
    const room = context.trigger - context.totals.fixed;
    if (plan === "prompt_too_large") return room < 500;
    if (plan === "batch_too_large") return room >= 500 && smallest(context.totals.newest) > room - 4000;
    return plan !== "fits" && plan.tokens < context.totals.tokens;
  },
});

export const compaction_keeps_rounds_whole = law({
  says: "each older round is hot, warm or cold as a whole, so no call is separated from its result, and none is dropped without a digest",
  forAll: { context: Context },
  holds: ({ context }) =>
    everyPass(
      context,
      ({ hot, warm, cold, digestTokens }) =>
        Math.min(hot, warm, cold) >= 0 &&
        hot + warm + cold === context.older.count &&
        (cold === 0 || (digestTokens ?? 0) >= 220),
    ),
});

export const compaction_keeps_task_and_newest = law({
  says: "a pass leaves room for the fixed part and the newest round, which is narrowed only if it must be, and never below its masked size",
  forAll: { context: Context },
  holds: ({ context }) =>
    everyPass(context, ({ tokens, newestTokens }, shares) => {
      const { fixed, newest } = context.totals;
      const fillsTheRoom = fixed + newestTokens + shares.digest === context.trigger;
      return (
        tokens - fixed >= newestTokens &&
        newestTokens >= smallest(newest) &&
        (newestTokens === newest.full || (newestTokens < newest.full && fillsTheRoom))
      );
    }),
});

export const compaction_folds_well_below = law({
  says: "a pass leaves free half of what the fixed part and the newest round do not need, unless it keeps no more than a digest's share beside them",
  forAll: { context: Context },
  holds: ({ context }) =>
    everyPass(context, ({ tokens, newestTokens }, shares) => {
      const past = tokens - context.totals.fixed - newestTokens;
      return past <= context.trigger - tokens || past <= shares.digest;
    }),
});

export const compaction_stops_once_it_fits = law({
  says: "a context that fits is left alone; a pass ends with masking exactly where that is allowed and enough; and no digest is written with nothing to summarise or to shorten",
  restates: true,
  forAll: { context: Context },
  holds: ({ context }) => {
    const { trigger, tiers, totals, older } = context;
    if (totals.tokens <= trigger) return planOf(context) === "fits";
    return everyPass(context, ({ digestTokens, cold }, shares) => {
      const isEnough = older.maskedTokens <= shares.past - totals.digest;
      if (digestTokens === null) return isEnough && (tiers.masks || older.count === 0);
      return !(isEnough && tiers.masks) && (cold > 0 || (older.count === 0 && !isEnough));
    });
  },
});

export const pass_is_true_to_its_rounds = law({
  says: "on real lists of up to three rounds, a pass reports the size that its parts add up to, and each tier is as long as its bounds allow",
  forAll: { example: Example },
  holds: ({ example }) => isTrueToItsRounds(example),
});
