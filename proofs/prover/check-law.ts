// Checks a law about every input: by running it, and then with the solver.
import type { Law } from "../../laws/law.ts";
import { attempted, copyOf, failed, judged, type Trial, withinLimit } from "./concrete/running.ts";
import { samplesOf } from "./concrete/samples.ts";
import { hasLargeInteger, shrunk } from "./concrete/shrink.ts";
import { smallSpaceOf, valuesOf, wholeSpaceOf } from "./concrete/spaces.ts";
import { readShape, type SchemaDomain } from "./domain.ts";
import { find } from "./smt/solver.ts";
import { and, not, or, type Term } from "./smt/terms.ts";
import { declarationOf } from "./source/declaration.ts";
import type { Subject } from "./subjects.ts";
import { anyHazard, type Hazard, type Translation } from "./symbolic/context.ts";
import { anyValue, concrete, nullIfTooLarge, sizesOf } from "./symbolic/inputs.ts";
import { allows, callPart, isTrue } from "./symbolic/parts.ts";
import type { Value } from "./symbolic/values.ts";
import { translated } from "./translated.ts";
import { BEYOND_BOUND, describeHazard, LIST_BOUND, LISTS_COVERED, type Outcome } from "./verdict.ts";

const SMALL_CASES = 3000;
const WHOLE_CASES = 200_000;
const SAMPLES = 200;
/** For a law that neither the solver nor enumeration can cover. */
const MORE_SAMPLES = 10_000;

type Inputs = Record<string, unknown>;

interface Formulas {
  inputs: Value;
  given: Term;
  holds: Term;
  hazards: Hazard[];
}

class LawCheck {
  readonly #subject: Subject<Law>;
  readonly #reading: SchemaDomain;
  readonly #counts = { enumerated: 0, samples: 0 };
  #applied = false;

  constructor(subject: Subject<Law>) {
    this.#subject = subject;
    this.#reading = readShape(subject.law.forAll);
  }

  #isValid(inputs: Inputs): boolean {
    return Object.entries(this.#subject.law.forAll).every(
      ([name, schema]) => schema.safeParse(inputs[name]).success,
    );
  }

  #run(inputs: Inputs): Trial {
    const { law } = this.#subject;
    return attempted(() => {
      if (!this.#isValid(inputs) || (law.given && !law.given(copyOf(inputs)))) return "skipped";
      return judged(law.holds(copyOf(inputs)));
    });
  }

  #outcome(verdict: Outcome["verdict"], more: Partial<Outcome> = {}): Outcome {
    return { verdict, ...more, ...this.#counts };
  }

  /** A law is only ever refuted by running it. */
  #refutedBy(cases: unknown[], count?: "enumerated" | "samples"): Outcome | null {
    return withinLimit(() => {
      for (const inputs of cases as Inputs[]) {
        const trial = this.#run(inputs);
        this.#applied ||= trial === "holds";
        if (count !== undefined) this.#counts[count] += 1;
        if (!failed(trial)) continue;
        const counterexample = shrunk(inputs, (candidate) => failed(this.#run(candidate)));
        const last = this.#run(counterexample);
        return this.#outcome("refuted", { reason: (failed(last) ? last : trial).failure, counterexample });
      }
      return null;
    });
  }

  #withoutSolver(reason: string): Outcome {
    const whole = wholeSpaceOf(this.#reading.domain, WHOLE_CASES);
    this.#counts[whole === null ? "samples" : "enumerated"] = 0;
    const refuted =
      whole === null
        ? this.#refutedBy(samplesOf(this.#reading.domain, MORE_SAMPLES), "samples")
        : this.#refutedBy(valuesOf(whole), "enumerated");
    if (refuted !== null) return refuted;
    if (whole !== null) return this.#applied ? this.#outcome("exhaustive") : this.#vacuous();
    if (this.#applied) return this.#outcome("sampled", { reason });
    return this.#outcome("unknown", { reason: `no sample satisfied its schemas and given, and ${reason}` });
  }

  #vacuous(): Outcome {
    return this.#outcome("vacuous", { reason: "no input satisfies its schemas and given" });
  }

  readonly #translate = (translation: Translation): Formulas => {
    const { program, module, name } = this.#subject;
    const written = declarationOf(program, module, name);
    const inputs = anyValue(this.#reading.domain, "x", translation.listBound);
    const given = allows(callPart(translation, written, "given", [inputs]));
    const holds = isTrue(callPart(translation, written, "holds", [inputs], given));
    return { inputs, given, holds, hazards: translation.hazards };
  };

  /** Null if the solver shows that nothing can go wrong. */
  async #fault({ inputs, given, holds, hazards }: Formulas): Promise<Outcome | null> {
    const hazardous = anyHazard(hazards);
    const falsified = and(given, not(holds));
    const ask = (formula: Term) =>
      find(
        formula,
        (known) => ({
          case: concrete(inputs, known),
          hazard: hazards.find(({ when }) => known.isTrue(when)),
        }),
        () => sizesOf(inputs),
      );

    const answer = await ask(or(hazardous, falsified));
    if (answer.kind === "none") return null;
    if (answer.kind === "unknown")
      return this.#outcome("unknown", { reason: `the solver gave up: ${answer.reason}` });
    const { hazard, case: counterexample } = answer.witness;
    // A plain counterexample says more than one that goes through a hazard.
    const plain = hazard === undefined ? answer : await ask(and(not(hazardous), falsified));
    const refuted = this.#refutedBy(
      plain.kind === "found" ? [plain.witness.case, counterexample] : [counterexample],
    );
    const reason = hazard
      ? describeHazard(hazard)
      : "the solver's counterexample does not fail when it is run";
    return refuted ?? this.#outcome("unknown", { reason, counterexample });
  }

  async check(): Promise<Outcome> {
    const { domain, inexact } = this.#reading;
    const refuted =
      this.#refutedBy(valuesOf(smallSpaceOf(domain, SMALL_CASES)), "enumerated") ??
      this.#refutedBy(samplesOf(domain, SAMPLES), "samples");
    if (refuted !== null && !hasLargeInteger(refuted.counterexample)) return refuted;

    const law = translated(this.#subject, inexact, this.#translate);
    if ("outside" in law) return refuted ?? this.#withoutSolver(law.outside);
    if (refuted !== null) {
      const smallest = await this.#fault(law.formulas).catch(nullIfTooLarge);
      return smallest?.verdict === "refuted" ? smallest : refuted;
    }

    const isBounded = law.translation.listBound !== null;
    const fault = await this.#fault(law.formulas);
    if (fault === null) return this.#held(law.formulas, isBounded);
    if (fault.verdict !== "unknown" || isBounded) return fault;

    // Quantifiers can hide a counterexample that short lists show.
    const short = translated(this.#subject, inexact, this.#translate, LIST_BOUND);
    if ("outside" in short) return fault;
    const shortFault = await this.#fault(short.formulas);
    if (shortFault !== null) return shortFault.verdict === "refuted" ? shortFault : fault;
    // With a suspect input among the longer lists, or a `given` that needs them, the bound would mislead.
    const held = fault.counterexample === undefined ? await this.#held(short.formulas, true) : null;
    return held?.verdict === "bounded" ? { ...held, reason: `for longer lists, ${fault.reason}` } : fault;
  }

  /** The verdict where the solver found no fault: the law must also apply to some input. */
  async #held({ given }: Formulas, isBounded: boolean): Promise<Outcome> {
    // A case that was run may have had lists beyond the bound, of which the solver has shown nothing.
    const example = this.#applied && !isBounded ? null : await find(given, () => null);
    if (example?.kind === "none")
      return isBounded ? this.#outcome("vacuous", { reason: BEYOND_BOUND }) : this.#vacuous();
    if (example !== null && example.kind !== "found")
      return this.#outcome("unknown", { reason: "no input was found that satisfies given" });
    return isBounded ? this.#outcome("bounded", { bound: LISTS_COVERED }) : this.#outcome("proved");
  }
}

export function checkLaw(subject: Subject<Law>): Promise<Outcome> {
  return new LawCheck(subject).check();
}
