// How a context that has outgrown its share of the window is made small again. All sizes are tokens.
//
// A context is a fixed part, a digest of what earlier passes dropped, and rounds. A round is a reply with
// the results of its calls and the mail after them, and a plan handles only whole rounds, so it cannot
// separate a call from its result. From the newest to the oldest, rounds are hot (as they were), warm (their
// outputs masked) or cold (dropped, and described in the digest).
import * as z from "zod";
import { Count, MAX_COUNT, plus } from "../common/count.ts";

export const MAX_WINDOW = 1_000_000_000_000;
/** With less room than this beside the fixed part, every round would need a compaction. */
export const MIN_ROOM = 500;
/** Enough for the note that rounds were dropped, even at one token per byte. */
const MIN_DIGEST_TOKENS = 220;
const MAX_DIGEST_TOKENS = 4000;

export const WindowTokens = z.int().min(0).max(MAX_WINDOW);
export const Percent = z.int().min(1).max(100);

export const Tiers = z.strictObject({
  /** Whether a pass that masking alone can finish stops there. */
  masks: z.boolean(),
  /** The hot tier ends at the first of these two bounds. */
  hotMessages: Count,
  hotOutputs: Count,
  warmMessages: Count,
});
export type Tiers = z.infer<typeof Tiers>;

export const Round = z.strictObject({ messages: Count, outputs: Count, full: Count, masked: Count });
export type Round = z.infer<typeof Round>;

export const Outline = z.strictObject({
  /** The system prompt, the tools, the task and the list of running jobs. No pass touches them. */
  fixed: Count,
  digest: Count,
  newest: Round,
  /** From newer to older. */
  older: z.array(Round),
});
export type Outline = z.infer<typeof Outline>;

export function triggerOf(window: number, percent: number): number {
  return Math.floor((window * percent) / 100);
}

/** If the refusal names no window, or one that the request seemed to fit, assume a tenth less than was sent. */
export function windowAfterOverflow(window: number, stated: number | null, sent: number): number {
  const taught = stated !== null && stated < sent ? stated : sent - Math.floor(sent / 10) - 1;
  return Math.max(0, Math.min(window, taught));
}

export const Load = z.strictObject({ tokens: Count, messages: Count, outputs: Count });
export type Load = z.infer<typeof Load>;

/** The rounds that a tier has taken so far. It closes at the first that does not fit, so it has no gaps. */
export const Tier = z.strictObject({ rounds: Count, load: Load, closed: z.boolean() });
export type Tier = z.infer<typeof Tier>;

export const EMPTY_TIER: Tier = { rounds: 0, load: { tokens: 0, messages: 0, outputs: 0 }, closed: false };

export function tierStep(bound: Load, tier: Tier, next: Load): Tier {
  const fits =
    next.tokens <= bound.tokens - tier.load.tokens &&
    next.messages <= bound.messages - tier.load.messages &&
    next.outputs <= bound.outputs - tier.load.outputs;
  if (tier.closed || !fits) return { ...tier, closed: true };
  const load: Load = {
    tokens: tier.load.tokens + next.tokens,
    messages: tier.load.messages + next.messages,
    outputs: tier.load.outputs + next.outputs,
  };
  return { rounds: plus(tier.rounds, 1), load, closed: false };
}

function filled(bound: Load, loads: readonly Load[]): Tier {
  return loads.reduce((tier, next) => tierStep(bound, tier, next), EMPTY_TIER);
}

export interface Shares {
  /** For the newest round: all that it has, unless that cannot fit. */
  newest: number;
  /** For a new digest. */
  digest: number;
  /** For the digest and the older rounds together: half of what is left, so that the next pass is far off. */
  past: number;
}

export const CompactionFailure = z.enum(["prompt_too_large", "batch_too_large"]);
export type CompactionFailure = z.infer<typeof CompactionFailure>;

export function sharesOf(trigger: number, fixed: number, newest: Round): Shares | CompactionFailure {
  const room = trigger - fixed;
  if (room < MIN_ROOM) return "prompt_too_large";
  const digest = Math.min(Math.max(Math.floor(room / 8), MIN_DIGEST_TOKENS), MAX_DIGEST_TOKENS);
  if (Math.min(newest.masked, newest.full) > room - digest) return "batch_too_large";
  const kept = Math.min(newest.full, room - digest);
  return { newest: kept, digest, past: Math.max(digest, Math.floor((room - kept) / 2)) };
}

export const Pass = z.strictObject({
  /** How many of the older rounds go to each tier. */
  hot: Count,
  warm: Count,
  cold: Count,
  newestTokens: Count,
  /** The room for a new digest, or null if the old one stays and no round is cold. */
  digestTokens: Count.nullable(),
  /** The most that the context holds afterwards. */
  tokens: Count,
});
export type Pass = z.infer<typeof Pass>;

export function outlineTokens({ fixed, digest, newest, older }: Outline): number {
  return older.reduce((sum, round) => plus(sum, round.full), plus(plus(fixed, digest), newest.full));
}

function maskedLoad(round: Round): Load {
  return { tokens: Math.min(round.masked, round.full), messages: round.messages, outputs: round.outputs };
}

/** What it costs to keep a round hot rather than warm. */
function extraLoad(round: Round): Load {
  return { tokens: Math.max(0, round.full - round.masked), messages: round.messages, outputs: round.outputs };
}

/** All that a plan needs to know of the older rounds. It holds no list, so laws on a plan hold for any number. */
export interface OlderRounds {
  count: number;
  /** What they hold together once all are masked. */
  maskedTokens: number;
  /** The tier that the first `among` rounds fill, by their masked size or by what unmasking adds. */
  masked(among: number, bound: Load): Tier;
  unmasked(among: number, bound: Load): Tier;
}

export type ContextTotals = Omit<Outline, "older"> & { tokens: number };

export function planOver(
  trigger: number,
  tiers: Tiers,
  { tokens, fixed, digest: oldDigest, newest }: ContextTotals,
  older: OlderRounds,
): Pass | CompactionFailure | "fits" {
  if (tokens <= trigger) return "fits";
  const shares = sharesOf(trigger, fixed, newest);
  if (shares === "prompt_too_large" || shares === "batch_too_large") return shares;

  const masksSuffice = (tiers.masks || older.count === 0) && older.maskedTokens <= shares.past - oldDigest;
  const digest = masksSuffice ? oldDigest : shares.digest;
  const room = shares.past - digest;
  // Dropping rounds is the expensive step, so it leaves room for several passes of masking alone.
  const keptBound: Load = {
    tokens: Math.floor(room / 3),
    messages: Math.max(0, plus(tiers.hotMessages, tiers.warmMessages) - newest.messages),
    outputs: MAX_COUNT,
  };
  // The oldest round is always dropped. Otherwise a summary could be paid for with nothing to summarise.
  const kept = masksSuffice
    ? { rounds: older.count, load: { tokens: older.maskedTokens } }
    : older.masked(Math.max(0, older.count - 1), keptBound);
  const hot = older.unmasked(kept.rounds, {
    tokens: room - kept.load.tokens,
    messages: Math.max(0, tiers.hotMessages - newest.messages),
    outputs: Math.max(0, tiers.hotOutputs - newest.outputs),
  });
  return {
    hot: hot.rounds,
    warm: kept.rounds - hot.rounds,
    cold: older.count - kept.rounds,
    newestTokens: shares.newest,
    digestTokens: masksSuffice ? null : digest,
    tokens: fixed + shares.newest + digest + kept.load.tokens + hot.load.tokens,
  };
}

export function planPass(trigger: number, tiers: Tiers, outline: Outline): Pass | CompactionFailure | "fits" {
  const { fixed, digest, newest } = outline;
  // Without masking to count on, a round stays only if it fits as it is.
  const older = outline.older.map((round) => (tiers.masks ? round : { ...round, masked: round.full }));
  const rounds: OlderRounds = {
    count: older.length,
    maskedTokens: older.reduce((sum, round) => plus(sum, maskedLoad(round).tokens), 0),
    masked: (among, bound) => filled(bound, older.slice(0, among).map(maskedLoad)),
    unmasked: (among, bound) => filled(bound, older.slice(0, among).map(extraLoad)),
  };
  return planOver(trigger, tiers, { fixed, digest, newest, tokens: outlineTokens(outline) }, rounds);
}
