// A world is a session with everything around it made finite: its settings, what can happen to it, and how much at once.
import type { CallFacts } from "../../../model/policies/facts.ts";
import type { UserCode } from "../../../model/policies/remembered.ts";
import { alarmsOf } from "../../../model/session/clock.ts";
import { hasRunningWork, liveJobs, startedCalls, workOf } from "../../../model/session/lookup.ts";
import type { RewindTarget } from "../../../model/session/rewind-target.ts";
import type { Funds, TreeSpend } from "../../../model/session/schema/budgets.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import type { Report, TextRef } from "../../../model/session/schema/facts.ts";
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { UserMessage } from "../../../model/session/schema/turns.ts";

/** A move that would pass one of these is not made. Runs, crashes and rewinds have no bound. */
export interface Bounds {
  /** Jobs at once, with the calls that could become one. */
  jobs: number;
  /** Waiting mail, at which the user adds no more. */
  messages: number;
  /** Subagents ever spawned. Each can be given any number of assignments. */
  subagents: number;
  /** Nested calls at once. */
  nestedCalls: number;
}

/** A call that stands for all those of its class. */
export interface CallClass {
  tool: string;
  facts: CallFacts;
  /** To follow "a call that", in the story of a counterexample. */
  words: string;
  /** It does one thing, and the engine can tell of every match whether it holds. */
  isPlain: boolean;
}

/** What goes with the policies of a world's Config. */
export interface WorldPolicies {
  calls: readonly CallClass[];
  code: UserCode;
  /** Each input is decided from the recorded answers of `code`, as in replay. */
  isReplayed?: boolean;
  /** The facts of the calls that other moves make, by the tool's name. */
  factsOf?(tool: string): CallFacts;
  /** After so many changes to what the conditions remember, no more calls are made. */
  mostChanges?: number | undefined;
  /** Its counts, changes or values stand for more than were tried. */
  isPartial?: boolean;
}

export interface World<Move extends string = string> {
  name: string;
  config: Config;
  /** What the move `reconfigure` can change it to, and back. */
  otherConfigs?: Config[];
  /** The budgets at the start. */
  funds?: Funds;
  spending?: TreeSpend;
  policies?: WorldPolicies;
  bounds: Bounds;
  /** The session is created with it, as a subagent is with its task. */
  firstMessage?: UserMessage;
  /** Played once after the session's creation, without the bounds. */
  opening?: Move[];
  /** Rewinds go back to the first event of this move of the opening. */
  target?: Move;
  /** Or else any event of any of these moves can become the target of one rewind or fork. */
  targets?: Move[];
  moves: Move[];
  /** It has a few thousand states at most, so `lawful laws --quick` searches it. */
  isSmall?: boolean;
}

export interface WorldState {
  session: SessionState;
  now: number;
  /** How many steps of the opening are left, counting the creation. */
  openingLeft: number;
  /** The serial number of the next new id. */
  serial: number;
  /** The store's side of the budgets, which every input carries. */
  funds: Funds | undefined;
  /** What a rewind goes back to. */
  target: RewindTarget | undefined;
  /** Whether the latest record holds that target, so that a fork can start from here. */
  isAtTarget: boolean;
  /** The subagents that have been spawned. */
  children: readonly string[];
}

export type Untimed<Each = Input> = Each extends Input ? Omit<Each, "now"> & { now?: number } : never;

/** One way that a move can go: an input, or a change that the session does not see. */
export type Choice = Untimed | { type: "unseen"; change: Partial<WorldState> };

export interface MoveKind {
  /** For the story of a counterexample. */
  says: string;
  /** Empty if it cannot happen now. */
  choices(state: WorldState, world: World): Choice[];
}

/** No rule reads a text, so one serves for all. It is long, so that any text calls for measuring the context. */
export const TEXT: TextRef = { $text: "0".repeat(64), bytes: 10_000 };
export const REPORT: Report = { output: { bytes: 1, lines: 1, cut: null }, text: TEXT };

/** The most new ids that one move takes. */
export const IDS_IN_A_MOVE = 16;

const ids = new Map<string, string[]>();

export function idOf(prefix: string, serial: number): string {
  const known = ids.get(prefix) ?? [];
  if (known.length === 0) ids.set(prefix, known);
  known[serial] ??= `${prefix}_${serial.toString(16).padStart(32, "0")}`;
  return known[serial];
}

/** Each new thing of one move needs its own index. A call and its job share a serial number. */
export function freshId({ serial }: WorldState, prefix: string, index = 0): string {
  return idOf(prefix, serial + index);
}

/** For what a world never makes anew, such as a budget. The checker does not rename it. */
export function fixedId(prefix: string, digit: number): string {
  return `${prefix}_${String(digit).padStart(32, "f")}`;
}

/** A full table is past every bound, and must still be tried with one more. */
export function hasRoom(count: number, bound: number, limit: number): boolean {
  return count < bound || count >= limit;
}

export function requestIsOut({ request }: SessionState): boolean {
  return request !== null && request.sentAt !== null;
}

/** The calls and jobs that have yet to report their end. */
export function runningWork(session: SessionState): string[] {
  const calls = startedCalls(session).filter(hasRunningWork);
  return [...liveJobs(session), ...calls.map((call) => workOf(call.id))];
}

/** A reading of the clock, with the reports that the alarms due by then ask for, and no others. */
export function clockAt(session: SessionState, now: number, report = REPORT): Input {
  const read = alarmsOf(session).flatMap(({ at, reads }) => (at <= now && reads ? [reads] : []));
  return { type: "clock", now, reports: Object.fromEntries(read.map((work) => [work, report])) };
}

/** Infinity if there is none. */
export function nextAlarm(session: SessionState): number {
  return alarmsOf(session).reduce((first, { at }) => Math.min(first, at), Infinity);
}

export function awaitsReport(session: SessionState): boolean {
  if (session.errand) return true;
  return requestIsOut(session) || runningWork(session).length > 0 || nextAlarm(session) < Infinity;
}
