// The value of a term, once its unknowns have values.
import { floorDivide, type Scalar, type Term, type Unknown } from "./terms.ts";
import { computeText } from "./text.ts";

/** The value of an unknown, at these list indexes if it has any. */
export type Valuation = (unknown: Unknown, indexes: bigint[]) => Scalar;

const ANY_INDEX = { min: 0n, max: null };

export class TermInterpreter {
  readonly #valuation: Valuation;
  readonly #indexes: ReadonlyMap<Term, bigint>;
  readonly #known = new Map<Term, Scalar>();

  constructor(valuation: Valuation, indexes: ReadonlyMap<Term, bigint> = new Map()) {
    this.#valuation = valuation;
    this.#indexes = indexes;
  }

  readonly integer = (term: Term): bigint => this.#valueOf(term) as bigint;
  readonly string = (term: Term): string => this.#valueOf(term) as string;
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
        return this.#valuation(term, term.args.map(integer));
      case "index":
        // Outside its quantifier, as in a hazard, an index is one more unknown.
        return this.#indexes.get(term) ?? this.#valuation({ ...term, op: "unknown", range: ANY_INDEX }, []);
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
        return this.#indexWhere(false, term) === -1n;
      case "first":
      case "last":
        return this.#indexWhere(true, term);
      default:
        return computeText(
          term.op,
          term.args.map((arg) => this.#valueOf(arg)),
        );
    }
  }

  #indexWhere(wanted: boolean, { op, args }: Term): bigint {
    const [variable, length, test] = args as [Term, Term, Term];
    const count = this.integer(length);
    for (let passed = 0n; passed < count; passed++) {
      const index = op === "last" ? count - 1n - passed : passed;
      const atIndex = new TermInterpreter(this.#valuation, new Map(this.#indexes).set(variable, index));
      if (atIndex.isTrue(test) === wanted) return index;
    }
    return -1n;
  }
}
