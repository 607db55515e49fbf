// The value of a term, once its unknowns have values.
import { floorDivide, type Term, type Unknown } from "./terms.ts";

export type Scalar = bigint | boolean;

/** The value of an unknown, at these list indexes if it has any. */
export type Assignment = (unknown: Unknown, indexes: bigint[]) => Scalar;

const ANY_INDEX = { min: 0n, max: null };

export class Interpreter {
  readonly #assignment: Assignment;
  readonly #indexes: ReadonlyMap<Term, bigint>;
  readonly #known = new Map<Term, Scalar>();

  constructor(assignment: Assignment, indexes: ReadonlyMap<Term, bigint> = new Map()) {
    this.#assignment = assignment;
    this.#indexes = indexes;
  }

  readonly integer = (term: Term): bigint => this.#valueOf(term) as bigint;
  readonly isTrue = (term: Term): boolean => this.#valueOf(term) === true;

  #valueOf(term: Term): Scalar {
    const value = this.#known.get(term) ?? this.#compute(term);
    this.#known.set(term, value);
    return value;
  }

  #compute(term: Term): Scalar {
    const [a, b, c] = term.args as [Term, Term, Term];
    const { integer, isTrue } = this;
    switch (term.op) {
      case "constant":
        return term.value;
      case "unknown":
        return this.#assignment(term, term.args.map(integer));
      case "index":
        // Outside its quantifier, as in a hazard, an index is one more unknown.
        return this.#indexes.get(term) ?? this.#assignment({ ...term, op: "unknown", range: ANY_INDEX }, []);
      case "+":
        return integer(a) + integer(b);
      case "-":
        return integer(a) - integer(b);
      case "*":
        return integer(a) * integer(b);
      case "div":
        return floorDivide(integer(a), integer(b));
      case "<":
        return integer(a) < integer(b);
      case "<=":
        return integer(a) <= integer(b);
      case "=":
        return this.#valueOf(a) === this.#valueOf(b);
      case "and":
        return term.args.every(isTrue);
      case "or":
        return term.args.some(isTrue);
      case "not":
        return !isTrue(a);
      case "ite":
        return this.#valueOf(isTrue(a) ? b : c);
      case "every":
        for (let index = 0n; index < integer(b); index++) {
          if (!new Interpreter(this.#assignment, new Map(this.#indexes).set(a, index)).isTrue(c))
            return false;
        }
        return true;
    }
  }
}
