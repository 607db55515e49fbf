// The canonical form: which states count as one. Besides renaming, it leaves out what no rule will read again, such as
// totals and the age of a wait that is over. test/laws/canonical.test.ts checks that merged states have the same futures.
import type { World, WorldState } from "../../laws/session/worlds/state.ts";
import type { TaskTimer } from "../../model/calls/task-timer.ts";
import { usedOf } from "../../model/limits/budget.ts";
import type { SpendLimit } from "../../model/limits/spend-limit.ts";
import { UNMEASURED } from "../../model/session/schema/compaction.ts";
import type { Config } from "../../model/session/schema/config.ts";
import {
  type ConversationState,
  Next,
  type OpenJob,
  type SessionState,
  UNASSIGNED,
} from "../../model/session/schema/state.ts";
import { runSpending } from "../../model/session/spend-counts.ts";
import { Hash, TAG } from "./hash.ts";
import { atomOf, isSequence, isTime, ORIGIN, type Renaming, rankOf, renamed } from "./renaming.ts";

/** Totals that are only added to and reported, and the slots that have a method of their own below. */
const SET_APART = [
  ...["iterations", "usage", "turnUsage"],
  ...[
    "config",
    "spent",
    "grantedAt",
    "turnSpent",
    "contextTokens",
    "notedJobs",
    "runStartedAt",
    "waitingSince",
    "policyPast",
    "jobs",
  ],
];
const PLAIN_SLOTS = Object.keys(Next.shape).filter((slot) => !SET_APART.includes(slot));

/** A slot that was never assigned counts as one that has its first value. */
const FIRST_VALUES = PLAIN_SLOTS.map(
  (slot) => ({ ...UNASSIGNED, nestedCalls: {}, windows: {}, standings: {} })[slot],
);

/** Their times only give durations to report, but for a task's timer. */
const UNTIMED_SLOTS = PLAIN_SLOTS.map((slot) => slot === "errand" || slot === "compacting");

const BLOCKED = PLAIN_SLOTS.indexOf("blocked");

/** Its stall timer starts anew when it is resumed or answered, and never once it is asked to stop. */
const mayStall = ({ child, job }: OpenJob): boolean =>
  !child?.asleep && !child?.asking && job.stop.phase === "running";

const byKey = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1);

function mostOf(configs: readonly Config[], numbersIn: (config: Config) => unknown[]): number {
  return Math.max(0, ...configs.flatMap(numbersIn).filter((it) => typeof it === "number"));
}

export class CanonicalForm extends Hash {
  /** No rule waits longer, so it cannot tell two earlier times apart. */
  readonly longestWaitMs: number;
  readonly #world: World;
  readonly #configs: readonly Config[];
  readonly #blockingMs: number;
  readonly #jobWaitMs: number;
  readonly #timeoutMs: number;
  /** Past it, the context is measured whatever its size. */
  readonly #mostTokens: number;
  #now = 0;
  #horizonMs = 0;
  /** The job that is being read. */
  #job: OpenJob | undefined;
  #serials: number[] = [];
  #sequences: number[] = [];

  constructor(world: World) {
    super();
    const configs = [world.config, ...(world.otherConfigs ?? [])];
    this.#world = world;
    this.#configs = configs;
    this.#blockingMs = mostOf(configs, ({ rules, deadlines }) => [
      rules.toolBlockingBudgetMs,
      deadlines?.clientWaitMs,
    ]);
    this.#jobWaitMs = mostOf(configs, ({ rules }) => [rules.jobWaitMs]);
    this.#timeoutMs = mostOf(configs, ({ rules }) => [rules.timeoutMs]);
    this.#mostTokens = mostOf(configs, ({ compaction }) =>
      compaction?.proactive ? Object.values(compaction.windows) : [],
    );
    this.longestWaitMs = mostOf(configs, ({ rules, children, verify, deadlines }) =>
      Object.entries({ ...rules, ...children, ...verify, ...deadlines }).map(
        ([name, value]) => name.endsWith("Ms") && value,
      ),
    );
  }

  /** States with the same key have the same futures, once each is renamed. */
  read(state: WorldState): { key: number; renaming: Renaming } {
    const { session, target, now } = state;
    this.#now = now;
    this.#serials = [];
    this.#sequences = [];

    this.add(state.openingLeft);
    this.add(session.config === null ? -1 : this.#configs.indexOf(session.config));
    this.#slots(session, session);
    this.#jobs(session);
    for (const { spending } of this.#configs) if (spending?.limit) this.#spending(session, spending.limit);
    for (const budget of state.funds?.budgets ?? []) this.add(usedOf(budget));
    if (session.config?.policies) this.#policyPast(session);
    this.value(state.children);
    this.value(target && state.isAtTarget);
    if (target !== undefined) {
      const { to: _, conversation, ...past } = target.past;
      this.#slots(conversation, session);
      this.value(past);
      this.value(target.running);
    }

    const met = this.#sequences;
    const sequences = met.length < 2 ? met : [...new Set(met)].sort((a, b) => b - a);
    for (const sequence of met) this.add(rankOf(sequences, sequence));
    return { key: this.finish(), renaming: { serials: this.#serials, sequences, now } };
  }

  /** It keeps what the key leaves out, so that every state which is searched is one that a session can be in. */
  rename(state: WorldState, renaming: Renaming): WorldState {
    const session = { ...state.session, sequence: 0 };
    const copy = renamed({ ...state, session }, renaming, { numbers: true, horizonMs: Infinity });
    copy.session.sequence = ORIGIN.sequence;
    copy.serial = ORIGIN.serial;
    return copy;
  }

  #slots(slots: SessionState | ConversationState, session: SessionState): void {
    const { jobs } = session;
    for (let index = 0; index < PLAIN_SLOTS.length; index++) {
      const value = (slots as Record<string, unknown>)[PLAIN_SLOTS[index] as string];
      this.#horizonMs = UNTIMED_SLOTS[index] ? 0 : this.longestWaitMs;
      if (index === BLOCKED) this.#horizonMs = slots.phase === "waiting" ? 0 : this.#jobWaitMs;
      this.value(value === undefined ? FIRST_VALUES[index] : value);
    }
    const { contextTokens = UNMEASURED, notedJobs = [] } = slots;
    // A note of a job that has ended is out of date for good, as one is that may have been compacted away.
    this.value(notedJobs?.every((mark) => mark.replace(" stopping", "") in jobs) ? notedJobs : null);
    this.add(contextTokens === UNMEASURED ? -1 : Math.min(contextTokens, this.#mostTokens));
    this.value(Boolean(slots.turnSpent));
    // Both times are set anew when a turn is unblocked, and the wait for jobs also with the next answer.
    const isBlocked = slots === session && Boolean(session.blocked);
    this.#age(slots.runStartedAt, isBlocked ? 0 : this.#timeoutMs);
    this.#age(slots.waitingSince, isBlocked || slots.replyOwed ? 0 : this.#jobWaitMs);
  }

  #jobs({ jobs }: SessionState): void {
    this.#horizonMs = this.longestWaitMs;
    for (const id in jobs) {
      this.#job = jobs[id];
      this.field(id, this.#job);
    }
    this.#job = undefined;
    this.add(TAG.end);
  }

  /** Only what has been spent since the grant counts, up to the limit. Without one, the next run gets a new grant. */
  #spending(session: SessionState, limit: NonNullable<SpendLimit>): void {
    const { spending } = this.#world;
    const { spent } = runSpending(session, spending);
    this.value(Boolean(session.grantedAt));
    if (!session.grantedAt && !spending?.root) return;
    this.add(Math.min(spent.usd, limit.usd));
    this.add(Math.min(spent.unpriced, limit.unpriced));
  }

  /** Only the store compares versions, unless the world bounds them. */
  #policyPast({ policyPast }: SessionState): void {
    const { tallies, passes, remembered } = policyPast?.memory ?? {};
    for (const table of [tallies, passes, remembered]) this.value(Object.entries(table ?? {}).sort(byKey));
    this.add(Math.min(policyPast?.version ?? 0, this.#world.policies?.mostChanges ?? 0));
  }

  #age(time: number, horizonMs: number): void {
    this.add(TAG.time);
    this.add(Math.min(this.#now - time, horizonMs));
  }

  protected override field(key: string, value: unknown): void {
    this.text(key);
    if (key === "timer") this.#horizonMs = (value as TaskTimer).phase === "off" ? 0 : this.longestWaitMs;
    if (typeof value !== "number") this.value(value);
    else if (key === "sentAt") this.#age(value, 0);
    // Of the jobs, only a command that the user waits for is timed from its start.
    else if (key === "startedAt") this.#age(value, this.#job && !this.#job.blocking ? 0 : this.#blockingMs);
    else if (key === "quietSince" && this.#job && !mayStall(this.#job)) this.#age(value, 0);
    // Only the first attempt of a call is special.
    else this.number(key === "attempts" ? Math.min(value, 1) : value);
  }

  protected override text(text: string): void {
    const { code, id, sequence, pieces } = atomOf(text);
    if (pieces !== null) for (const piece of pieces) this.text(piece);
    else if (sequence !== null) this.number(sequence);
    else this.add(code);
    if (id === null) return;
    const index = this.#serials.indexOf(id.serial);
    this.add(TAG.id);
    this.add(index >= 0 ? index : this.#serials.push(id.serial) - 1);
  }

  protected override number(number: number): void {
    if (isTime(number)) this.#age(number, this.#horizonMs);
    else if (isSequence(number)) {
      this.add(TAG.sequence);
      this.#sequences.push(number);
    } else super.number(number);
  }
}
