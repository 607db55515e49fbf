// The formulas of an invariant: its first moment, one step from any moment, and whole short traces.
import type { Invariant } from "../../laws/law.ts";
import { type Domain, readSchema } from "./domain.ts";
import { and, FALSE, not, or, type Term, TRUE } from "./smt/terms.ts";
import { type Declaration, declarationOf, type LawSource } from "./source/declaration.ts";
import type { Subject } from "./subjects.ts";
import { anyHazard, type Hazard, type Translation } from "./symbolic/context.ts";
import { anyValue, isIn } from "./symbolic/inputs.ts";
import { allows, callPart, isTrue } from "./symbolic/parts.ts";
import { caseOf, literal, present, record, type Value } from "./symbolic/values.ts";

type Part = "setting" | "state" | "ghost" | "event";
type Domains = Record<Part, Domain>;

export function readDomains({ machine, ghost }: Invariant): { domains: Domains; inexact: string | null } {
  const setting = readSchema(machine.setting, "the setting");
  const state = readSchema(machine.state, "the state");
  const event = readSchema(machine.event, "the event");
  const kept = ghost && readSchema(ghost, "the ghost");
  return {
    domains: {
      setting: setting.domain,
      state: state.domain,
      event: event.domain,
      ghost: kept?.domain ?? { kind: "literal", value: null },
    },
    inexact: setting.inexact ?? state.inexact ?? event.inexact ?? kept?.inexact ?? null,
  };
}

type Moment = Record<"setting" | "state" | "ghost", Value>;

/** One part of the proof. `formula` is true where it fails, and `shown` is then the counterexample. */
export interface Obligation {
  formula: Term;
  shown: Value;
  hazards: Hazard[];
  leavesSchema: Term;
}

export class Induction {
  readonly #translation: Translation;
  readonly #domains: Domains;
  readonly #law: Declaration;
  readonly #machine: LawSource;
  readonly #lemmas: Declaration[];

  constructor(
    translation: Translation,
    { program, module, name, proofs }: Subject<Invariant>,
    domains: Domains,
  ) {
    this.#translation = translation;
    this.#domains = domains;
    this.#law = declarationOf(program, module, name);
    this.#machine = this.#law.machine ?? this.#law;
    this.#lemmas = proofs.map((proof) => declarationOf(program, proof.module, proof.name));
  }

  #any(part: Part, name: string = part): Value {
    return anyValue(this.#domains[part], name, this.#translation.listBound);
  }

  #first(): Moment {
    const setting = this.#any("setting");
    const state = callPart(this.#translation, this.#machine, "initial", [setting]) ?? [];
    return {
      setting,
      state,
      ghost: callPart(this.#translation, this.#law, "start", [setting]) ?? literal(null),
    };
  }

  #move(moment: Moment, event: Value): { allowed: Term; next: Moment } {
    const { setting, state } = moment;
    const allowed = allows(callPart(this.#translation, this.#law, "given", [record({ ...moment, event })]));
    const step = callPart(this.#translation, this.#machine, "step", [setting, state, event], allowed) ?? [];
    const ghost = callPart(
      this.#translation,
      this.#law,
      "track",
      [record({ ...moment, event, step })],
      allowed,
    );
    // A step that may return no object has no state there, and so leaves the schema.
    const stepped = caseOf(step, "object");
    const nextState = present(stepped?.fields.get("state")).map((each) => ({
      ...each,
      when: and(each.when, stepped?.when ?? FALSE),
    }));
    return { allowed, next: { setting, state: nextState, ghost: ghost ?? moment.ghost } };
  }

  #inSchema({ state, ghost }: Moment): Term {
    return and(isIn(this.#domains.state, state), isIn(this.#domains.ghost, ghost));
  }

  #holds(moment: Moment, path: Term = TRUE): Term {
    return isTrue(callPart(this.#translation, this.#law, "holds", [record(moment)], path));
  }

  #holdsWithLemmas(moment: Moment, path: Term = TRUE): Term {
    const lemmas = this.#lemmas.map((lemma) =>
      isTrue(callPart(this.#translation, lemma, "using", [record(moment)], path)),
    );
    return and(this.#holds(moment, path), ...lemmas);
  }

  base(): Obligation {
    const { result, hazards } = this.#translation.withHazards(() => {
      const moment = this.#first();
      return { moment, inSchema: this.#inSchema(moment), holds: this.#holdsWithLemmas(moment) };
    });
    const formula = or(anyHazard(hazards), not(result.inSchema), not(result.holds));
    return { formula, shown: record(result.moment), hazards, leavesSchema: not(result.inSchema) };
  }

  step(): Obligation {
    const moment = { setting: this.#any("setting"), state: this.#any("state"), ghost: this.#any("ghost") };
    const event = this.#any("event");
    const before = this.#translation.withHazards(() => this.#holdsWithLemmas(moment));
    const { result, hazards } = this.#translation.withHazards(() => {
      const { allowed, next } = this.#move(moment, event);
      return { allowed, inSchema: this.#inSchema(next), holds: this.#holdsWithLemmas(next, allowed) };
    });
    const breaks = or(anyHazard(hazards), and(result.allowed, not(and(result.inSchema, result.holds))));
    const formula = and(before.result, not(anyHazard(before.hazards)), breaks);
    return { formula, shown: record({ ...moment, event }), hazards, leavesSchema: not(result.inSchema) };
  }

  /** Traces of exactly `length` events: that they can happen, and that the law is broken at their end. */
  traces(length: number): { setting: Value; events: Value[]; possible: Term; broken: Term } {
    return this.#translation.withHazards(() => {
      let moment = this.#first();
      let possible = TRUE;
      const events = Array.from({ length }, (_, index) => this.#any("event", `event${index}`));
      for (const event of events) {
        const { allowed, next } = this.#move(moment, event);
        [moment, possible] = [next, and(possible, allowed)];
      }
      return {
        setting: moment.setting,
        events,
        possible,
        broken: not(and(this.#inSchema(moment), this.#holds(moment))),
      };
    }).result;
  }
}
