// How a law is written. These only describe; proofs/prover/ checks.
import type * as z from "zod";

export type Shape = Record<string, z.ZodType>;
export type ValuesOf<Of extends Shape> = { [Name in keyof Of]: z.output<Of[Name]> };

export interface LawParts<Of extends Shape> {
  /** The promise, in plain words. */
  says: string;
  /** Marks a law that only spells out its rule again. It catches a change to the rule, but not a wrong rule. */
  restates?: true;
  forAll: Of;
  /** Leaves out the inputs that the law does not speak of. */
  given?(values: ValuesOf<Of>): boolean;
  holds(values: ValuesOf<Of>): boolean;
}

export interface Law<Of extends Shape = Shape> extends LawParts<Of> {
  kind: "lawful.law";
}

/** A promise about every input. */
export function law<Of extends Shape>(parts: LawParts<Of>): Law<Of> {
  return Object.freeze({ ...parts, kind: "lawful.law" });
}

type Literals = "" | 0 | 0n | boolean | null | undefined | Literals[] | { [key: string]: Literals };

/**
 * Just `Value`, since `Unused` is always never. TypeScript reads `() => "idle"` before it knows the schema's
 * type, and would widen the result to string if it saw no literals here.
 */
type Unwidened<Value, Unused> = Value | (NoInfer<Unused> & Literals);

/** A rule that is stepped: under one `setting`, from `initial`, with any events. */
export interface Machine<
  Setting = unknown,
  State = unknown,
  Event = unknown,
  Step = { state: State },
  Unused = never,
> {
  setting: z.ZodType<Setting>;
  state: z.ZodType<State>;
  event: z.ZodType<Event>;
  initial(setting: Setting): Unwidened<NoInfer<State>, Unused>;
  step(setting: Setting, state: State, event: Event): Unwidened<Step, Unused>;
  /** For a machine that the solver cannot read: try every trace of up to this many events instead. */
  depth?: number;
}

export function machine<Setting, State, Event, Step extends { state: State }, Unused = never>(
  parts: Machine<Setting, State, Event, Step, Unused>,
): Machine<Setting, State, Event, Step> {
  return Object.freeze({ ...parts }) as Machine<Setting, State, Event, Step>;
}

/** Where a trace has got to. */
export interface Moment<Setting = unknown, State = unknown, Ghost = unknown> {
  setting: Setting;
  state: State;
  ghost: Ghost;
}

export interface InvariantParts<Setting, State, Event, Step, Ghost, Unused = never> {
  says: string;
  restates?: true;
  /** Bookkeeping that only the law sees, such as every byte ever written. */
  ghost?: z.ZodType<Ghost>;
  start?(setting: Setting): Unwidened<NoInfer<Ghost>, Unused>;
  /** The ghost after an event. `state` is the state before it, and `step` is what the machine returned. */
  track?(move: Moment<Setting, State, Ghost> & { event: Event; step: Step }): NoInfer<Ghost>;
  /** Leaves out the events that cannot happen at a moment. */
  given?(move: Moment<Setting, State, Ghost> & { event: Event }): boolean;
  holds(moment: Moment<Setting, State, Ghost>): boolean;
}

export interface Invariant<
  Setting = unknown,
  State = unknown,
  Event = unknown,
  Step = { state: State },
  Ghost = unknown,
> extends InvariantParts<Setting, State, Event, Step, Ghost> {
  kind: "lawful.invariant";
  machine: Machine<Setting, State, Event, Step>;
}

/** A promise about every moment of every trace. */
export function invariant<Setting, State, Event, Step extends { state: State }, Ghost = null, Unused = never>(
  of: Machine<Setting, State, Event, Step>,
  parts: InvariantParts<NoInfer<Setting>, NoInfer<State>, NoInfer<Event>, NoInfer<Step>, Ghost, Unused>,
): Invariant<Setting, State, Event, Step, Ghost> {
  const written = parts as InvariantParts<Setting, State, Event, Step, Ghost>;
  return Object.freeze({ ...written, machine: Object.freeze({ ...of }), kind: "lawful.invariant" });
}

export interface Proof {
  kind: "lawful.proof";
  of: unknown;
  using(moment: Moment): boolean;
}

/** Gives an invariant's induction the lemma that it needs. The lemma is proved along with it. */
export function proof<Setting, State, Event, Step, Ghost>(
  of: Invariant<Setting, State, Event, Step, Ghost>,
  parts: { using(moment: Moment<Setting, State, Ghost>): boolean },
): Proof {
  return Object.freeze({ ...parts, of, kind: "lawful.proof" });
}

/** Whether two values have the same content. A field that is undefined counts as absent. */
export function same<Value>(left: Value, right: Value): boolean {
  if (left === right) return true;
  if (typeof left !== "object" || typeof right !== "object" || left === null || right === null) return false;
  if (Array.isArray(left) || Array.isArray(right)) {
    const bothLists = Array.isArray(left) && Array.isArray(right) && left.length === right.length;
    return bothLists && left.every((item, index) => same(item, right[index]));
  }
  if (![left, right].every((value) => [Object.prototype, null].includes(Object.getPrototypeOf(value)))) {
    throw new Error("same compares plain objects and lists, not maps, sets, dates or instances of a class");
  }
  return Object.keys({ ...left, ...right }).every((key) =>
    same(left[key as keyof Value], right[key as keyof Value]),
  );
}
