// Small contexts whose sizes fall on and beside each bound, and a plan's promises counted out round by round.
import * as z from "zod";
import {
  type Outline,
  type Pass,
  planPass,
  type Round,
  sharesOf,
  type Tiers,
} from "../../model/limits/compaction.ts";

const TRIGGER = 3000;
const FIXED = 100;

/** Beside these the past gets 1,352 tokens, of which a new digest takes 362, and a third of the rest is 330. */
const NEWEST: Round = { messages: 2, outputs: 1, full: 196, masked: 20 };

const ROUNDS = {
  none: null,
  empty: { messages: 1, outputs: 0, full: 0, masked: 0 },
  grows_when_masked: { messages: 1, outputs: 1, full: 1, masked: 30 },
  a_third: { messages: 2, outputs: 1, full: 990, masked: 330 },
  bulky: { messages: 2, outputs: 1, full: 2704, masked: 1 },
  wordy: { messages: 1, outputs: 0, full: 1352, masked: 1352 },
} satisfies Record<string, Round | null>;
const RoundName = z.enum(Object.keys(ROUNDS) as (keyof typeof ROUNDS)[]);

const TIERS = {
  none: { hotMessages: 0, hotOutputs: 9, warmMessages: 0 },
  no_outputs: { hotMessages: 9, hotOutputs: 0, warmMessages: 0 },
  narrow: { hotMessages: 4, hotOutputs: 2, warmMessages: 1 },
  wide: { hotMessages: 9, hotOutputs: 9, warmMessages: 9 },
};

export const Example = z.strictObject({
  older: z.tuple([RoundName, RoundName, RoundName]),
  tiers: z.enum(Object.keys(TIERS) as (keyof typeof TIERS)[]),
  masks: z.boolean(),
  digest: z.literal([0, 2704]),
});

function total(rounds: readonly Round[], size: (round: Round) => number): number {
  return rounds.reduce((sum, round) => sum + size(round), 0);
}

const full = (round: Round): number => round.full;
const masked = (round: Round): number => Math.min(round.masked, round.full);

/** Whether the newest round and these stay within a count. No rounds always do. */
function stayWithin(most: number, rounds: readonly Round[], part: "messages" | "outputs"): boolean {
  return total(rounds, (round) => round[part]) <= Math.max(0, most - NEWEST[part]);
}

function isRightPass(pass: Pass, tiers: Tiers, { older, digest }: Outline, past: number): boolean {
  const kept = pass.hot + pass.warm;
  const room = past - (pass.digestTokens ?? digest);
  // A strategy that does not count on masks weighs each round whole.
  const warm = tiers.masks ? masked : full;
  const tokensWith = (hot: number): number =>
    total(older.slice(0, hot), full) + total(older.slice(hot, kept), warm);

  const mayKeep = (count: number): boolean =>
    count < Math.max(1, older.length) &&
    3 * total(older.slice(0, count), warm) <= room &&
    stayWithin(tiers.hotMessages + tiers.warmMessages, older.slice(0, count), "messages");
  const mayBeHot = (count: number): boolean =>
    count <= kept &&
    tokensWith(count) <= room &&
    stayWithin(tiers.hotMessages, older.slice(0, count), "messages") &&
    stayWithin(tiers.hotOutputs, older.slice(0, count), "outputs");

  const endsWithMasking = (tiers.masks || older.length === 0) && digest + total(older, masked) <= past;
  return (
    pass.tokens === FIXED + NEWEST.full + (pass.digestTokens ?? digest) + tokensWith(pass.hot) &&
    (pass.digestTokens === null) === endsWithMasking &&
    (endsWithMasking ? kept === older.length : mayKeep(kept) && !mayKeep(kept + 1)) &&
    mayBeHot(pass.hot) &&
    !mayBeHot(pass.hot + 1)
  );
}

export function isTrueToItsRounds(example: z.infer<typeof Example>): boolean {
  const older = example.older.flatMap((name) => ROUNDS[name] ?? []);
  const outline = { fixed: FIXED, digest: example.digest, newest: NEWEST, older };
  const tiers = { ...TIERS[example.tiers], masks: example.masks };
  const [plan, shares] = [planPass(TRIGGER, tiers, outline), sharesOf(TRIGGER, FIXED, NEWEST)];
  if (FIXED + example.digest + total([NEWEST, ...older], full) <= TRIGGER) return plan === "fits";
  return (
    typeof plan !== "string" && typeof shares !== "string" && isRightPass(plan, tiers, outline, shares.past)
  );
}
