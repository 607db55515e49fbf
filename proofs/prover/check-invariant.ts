// Checks a law about every trace: by running traces, and then by induction.
import type { Invariant } from "../../laws/law.ts";
import { withinLimit } from "./concrete/running.ts";
import { samplesOf } from "./concrete/samples.ts";
import { hasLargeInteger, shrunk } from "./concrete/shrink.ts";
import { smallSpaceOf, valuesOf, wholeSpaceOf } from "./concrete/spaces.ts";
import {
  type MachineTrace,
  runTrace,
  searchTraces,
  stateAfter,
  type TraceSearch,
} from "./concrete/traces.ts";
import { type Domain, readSchema, UnusableSchema } from "./domain.ts";
import { Induction, type Obligation, readDomains } from "./induction.ts";
import { find } from "./smt/solver.ts";
import { and } from "./smt/terms.ts";
import { atDeclaration, type Subject } from "./subjects.ts";
import { concrete, nullIfTooLarge, sizesOf } from "./symbolic/inputs.ts";
import { fixedList } from "./symbolic/lists.ts";
import { listValue } from "./symbolic/values.ts";
import { type Translated, translated } from "./translated.ts";
import { BEYOND_BOUND, describeHazard, LISTS_COVERED, type Outcome } from "./verdict.ts";

const SMALL = { settings: 12, events: 80, depth: 4, steps: 3000 };
const WHOLE = { values: 5000, steps: 300_000 };
const SAMPLES = 100;
const MORE_SAMPLES = 3000;
/** The solver looks for a real trace of up to this many events before it calls a law not inductive. */
const TRACE_SEARCH = 6;

const IMPURE =
  "one trace gave two results, as when a step changes what initial returns each time; return a new state, with a spread";

interface Formulas {
  induction: Induction;
  base: Obligation;
  step: Obligation;
}

class InvariantCheck {
  readonly #subject: Subject<Invariant>;
  readonly #law: Invariant;
  readonly #setting: Domain;
  readonly #event: Domain;
  readonly #counts = { enumerated: 0, samples: 0 };

  constructor(subject: Subject<Invariant>) {
    this.#subject = subject;
    this.#law = subject.law;
    this.#setting = readSchema(subject.law.machine.setting, "the setting").domain;
    this.#event = readSchema(subject.law.machine.event, "the event").domain;
  }

  #outcome(verdict: Outcome["verdict"], more: Partial<Outcome> = {}): Outcome {
    return { verdict, ...more, ...this.#counts };
  }

  #valid(part: "setting" | "event", values: unknown[]): unknown[] {
    return values.filter((value) => this.#law.machine[part].safeParse(value).success);
  }

  #run({ setting, events }: MachineTrace): ReturnType<typeof runTrace> | null {
    if (this.#valid("setting", [setting]).length === 0) return null;
    return runTrace(this.#law, { setting, events: this.#valid("event", events) });
  }

  /** A law is only ever refuted by running it. */
  #refutedBy(traces: MachineTrace[]): Outcome | null {
    return withinLimit(() => {
      for (const each of traces) {
        const run = this.#run(each);
        this.#counts.samples += run?.trace.events.length ?? 0;
        if (!run?.failure) continue;
        const { trace, failure } =
          this.#run(shrunk(run.trace, (shorter) => Boolean(this.#run(shorter)?.failure))) ?? run;
        const state = this.#law.machine.depth === undefined ? stateAfter(this.#law, trace) : undefined;
        return this.#outcome("refuted", {
          reason: failure ?? run.failure,
          counterexample: { ...trace, ...(state !== undefined && { state }) },
        });
      }
      return null;
    });
  }

  #search(
    settings: unknown[],
    events: unknown[],
    limits: { depth: number; steps: number },
  ): TraceSearch & { refuted: Outcome | null } {
    const found = withinLimit(() =>
      searchTraces(this.#law, this.#valid("setting", settings), this.#valid("event", events), limits),
    );
    this.#counts.enumerated = found.steps;
    if (found.broken === null) return { ...found, refuted: null };
    const unrepeatable = this.#outcome("unknown", {
      reason: "it failed once and not again, so it is not pure",
    });
    return { ...found, refuted: this.#refutedBy([found.broken]) ?? unrepeatable };
  }

  #sample(count: number): Outcome | null {
    const events: Domain = { kind: "list", item: this.#event, min: 0, max: 16 };
    const traces = samplesOf(
      { kind: "object", fields: { setting: this.#setting, events }, optional: [] },
      count,
    );
    return this.#refutedBy(traces as MachineTrace[]);
  }

  #vacuous(): Outcome {
    return this.#outcome("vacuous", { reason: "no event satisfies given at the start" });
  }

  #withoutSolver(reason: string): Outcome {
    const { depth } = this.#law.machine;
    const [settings, events] = [this.#setting, this.#event].map((domain) =>
      wholeSpaceOf(domain, WHOLE.values, depth === undefined),
    );
    if (settings && events) {
      const limits =
        depth === undefined ? { depth: Infinity, steps: WHOLE.steps } : { depth, steps: Infinity };
      const found = this.#search(valuesOf(settings), valuesOf(events), limits);
      if (found.refuted !== null) return found.refuted;
      if (found.impure) return this.#outcome("unknown", { reason: atDeclaration(this.#subject, IMPURE) });
      if (found.steps === 0) return this.#vacuous();
      if (found.closed && depth === undefined) return this.#outcome("exhaustive");
      const starts = settings.size > 1 ? `, from each of ${settings.size} settings` : "";
      const bound = `every trace of up to ${depth ?? found.depth} events${starts}`;
      const outcome = (): Outcome =>
        this.#outcome("bounded", { bound, ...(depth === undefined && { reason }) });
      // A search that did not get through the first event has covered too little to be called bounded.
      if (found.depth > 0) return this.#sample(SAMPLES) ?? outcome();
    }
    const refuted = this.#sample(MORE_SAMPLES);
    if (refuted !== null) return refuted;
    const ran = this.#counts.samples > 0;
    return ran
      ? this.#outcome("sampled", { reason })
      : this.#outcome("unknown", { reason: `no sampled event satisfied given, and ${reason}` });
  }

  #translate(): Translated<Formulas> {
    try {
      const { domains, inexact } = readDomains(this.#law);
      return translated(this.#subject, inexact, (translation) => {
        const induction = new Induction(translation, this.#subject, domains);
        return { induction, base: induction.base(), step: induction.step() };
      });
    } catch (error) {
      if (error instanceof UnusableSchema) return { outside: atDeclaration(this.#subject, error.message) };
      throw error;
    }
  }

  async #realTrace(induction: Induction, longest = TRACE_SEARCH): Promise<Outcome | null> {
    for (let length = 0; length <= Math.min(longest, TRACE_SEARCH); length++) {
      const { setting, events, possible, broken } = induction.traces(length);
      const answer = await find(
        and(possible, broken),
        (known) => ({
          setting: concrete(setting, known),
          events: events.map((event) => concrete(event, known)),
        }),
        () => sizesOf(listValue(fixedList([setting, ...events]))),
      );
      if (answer.kind === "unknown") return null;
      if (answer.kind === "found") return this.#refutedBy([answer.witness]);
    }
    return null;
  }

  /** Null if the solver proves this part. */
  async #fault(induction: Induction, obligation: Obligation, where: string): Promise<Outcome | null> {
    const answer = await find(
      obligation.formula,
      (known) => {
        // First, since it refuses a list that is too long to walk.
        const counterexample = concrete(obligation.shown, known);
        const hazard = obligation.hazards.find(({ when }) => known.isTrue(when));
        const broken = known.isTrue(obligation.leavesSchema)
          ? "the state or the ghost leaves its schema"
          : "the law or a lemma is false";
        return {
          counterexample,
          reason: `${where}, ${hazard ? describeHazard(hazard) : broken}`,
        };
      },
      () => sizesOf(obligation.shown),
    );
    if (answer.kind === "none") return null;
    const unproved =
      answer.kind === "found"
        ? this.#outcome("not_inductive", answer.witness)
        : this.#outcome("unknown", { reason: `the solver gave up: ${answer.reason}` });
    return (await this.#realTrace(induction)) ?? unproved;
  }

  async check(): Promise<Outcome> {
    if (this.#law.machine.depth !== undefined)
      return this.#withoutSolver("its settings or events are too many to search");

    const settings = valuesOf(smallSpaceOf(this.#setting, SMALL.settings));
    const small = this.#search(settings, valuesOf(smallSpaceOf(this.#event, SMALL.events)), SMALL);
    const refuted = small.refuted ?? this.#sample(SAMPLES);
    if (refuted !== null && !hasLargeInteger(refuted.counterexample)) return refuted;

    const law = this.#translate();
    if ("outside" in law) return refuted ?? this.#withoutSolver(law.outside);
    const { induction, base, step } = law.formulas;
    if (refuted !== null) {
      const { events } = refuted.counterexample as MachineTrace;
      return (await this.#realTrace(induction, events.length).catch(nullIfTooLarge)) ?? refuted;
    }
    const fault =
      (await this.#fault(induction, base, "at the start")) ??
      (await this.#fault(induction, step, "after one step from this moment, which no short trace reaches"));
    if (fault !== null) return fault;

    // A step that was run may have had lists beyond the bound, of which the solver has shown nothing.
    const isBounded = law.translation.listBound !== null;
    const example =
      small.steps > 0 && !isBounded ? null : await find(induction.traces(1).possible, () => null);
    if (example?.kind === "none")
      return isBounded ? this.#outcome("vacuous", { reason: BEYOND_BOUND }) : this.#vacuous();
    if (example !== null && example.kind !== "found")
      return this.#outcome("unknown", { reason: "no event was found that satisfies given" });
    return isBounded ? this.#outcome("bounded", { bound: LISTS_COVERED }) : this.#outcome("proved");
  }
}

export function checkInvariant(subject: Subject<Invariant>): Promise<Outcome> {
  return new InvariantCheck(subject).check();
}
