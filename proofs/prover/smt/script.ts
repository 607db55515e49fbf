// Writes a formula as SMT-LIB. Each term is defined once, however often it is shared.
import { isInRange, nearestToZero, type Sort, type Term, type Unknown } from "./terms.ts";
import { isTextOperator } from "./text.ts";

/** V8's strings are shorter. Without this bound, adding to a length could leave the safe integers. */
const MAX_STRING_LENGTH = 2 ** 30;

const CODE_POINT =
  '(re.union re.allchar (re.++ (re.range "\\u{d800}" "\\u{dbff}") (re.range "\\u{dc00}" "\\u{dfff}")))';

interface Reference {
  text: string;
  /** The list indexes that it depends on, which become its definition's parameters. */
  indexes: string[];
}

function operatorsIn(formula: Term): Set<string> {
  const terms = new Set([formula]);
  for (const term of terms) for (const arg of term.args) terms.add(arg);
  return new Set([...terms].map(({ op }) => op));
}

function quoted(text: string): string {
  return `"${text.replace(/[^ -~]|["\\]/g, (unit) => `\\u{${unit.charCodeAt(0).toString(16)}}`)}"`;
}

function parameters(indexes: string[]): string {
  return `(${indexes.map((index) => `(${index} Int)`).join(" ")})`;
}

function applied(name: string, indexes: string[]): Reference {
  return { text: indexes.length === 0 ? name : `(${name} ${indexes.join(" ")})`, indexes };
}

export class Script {
  /**
   * Where strings are only compared, each is written as its index in this list, and any other integer is some
   * other string. The solver is much faster with integers. Null where the formula looks inside a string.
   */
  readonly numberedStrings: string[] | null;
  readonly #measuresStrings: boolean;
  readonly #lines: string[] = [];
  readonly #unknowns = new Map<string, Unknown>();
  readonly #references = new Map<Term, Reference>();

  /** With `small`, each integer also stays that close to zero, or to the nearest value in its range. */
  constructor(formula: Term, small: bigint | null) {
    const operators = operatorsIn(formula);
    this.numberedStrings = [...operators].some(isTextOperator) ? null : [""];
    this.#measuresStrings = operators.has("str.len") || operators.has("str.indexof");
    this.#assert(this.#write(formula).text);
    for (const unknown of [...this.#unknowns.values()]) {
      if (unknown.sort !== "Int" || unknown.args.length > 0) continue;
      this.#assert(this.#write(isInRange(unknown, unknown.range)).text);
      const centre = nearestToZero(unknown.range);
      if (small !== null)
        this.#assert(this.#write(isInRange(unknown, { min: centre - small, max: centre + small })).text);
    }
  }

  get text(): string {
    return this.#lines.join("\n");
  }

  #assert(fact: string, forAll: string[] = []): void {
    this.#lines.push(`(assert ${forAll.length === 0 ? fact : `(forall ${parameters(forAll)} ${fact})`})`);
  }

  #sort(sort: Sort): Sort {
    return sort === "String" && this.numberedStrings !== null ? "Int" : sort;
  }

  #write(term: Term): Reference {
    const reference = this.#references.get(term) ?? this.#define(term);
    this.#references.set(term, reference);
    return reference;
  }

  #constant(value: bigint | boolean | string): string {
    if (typeof value !== "string")
      return typeof value === "bigint" && value < 0n ? `(- ${-value})` : `${value}`;
    if (this.numberedStrings === null) return quoted(value);
    if (!this.numberedStrings.includes(value)) this.numberedStrings.push(value);
    return `${this.numberedStrings.indexOf(value)}`;
  }

  #declare(name: string, arity: number, sort: Sort): void {
    this.#lines.push(`(declare-fun ${name} (${Array(arity).fill("Int").join(" ")}) ${this.#sort(sort)})`);
  }

  #unknown(unknown: Unknown, args: string[], indexes: string[]): Reference {
    if (!this.#unknowns.has(unknown.name)) this.#declare(unknown.name, args.length, unknown.sort);
    this.#unknowns.set(unknown.name, unknown);
    const { text } = applied(unknown.name, args);
    if (unknown.sort === "String" && this.#measuresStrings)
      this.#assert(`(<= (str.len ${text}) ${MAX_STRING_LENGTH})`, indexes);
    return { text, indexes };
  }

  /** A new unknown, with facts that exactly one value satisfies. So they rule out no input. */
  #search(op: "first" | "last", [index, length, matches]: string[], outer: string[]): Reference {
    const name = `found${this.#lines.length}`;
    this.#declare(name, outer.length, "Int");
    const found = applied(name, outer).text;
    const isMatch = `(and (<= 0 ${found}) (< ${found} ${length}) (let ((${index} ${found})) ${matches}))`;
    this.#assert(`(or (= ${found} (- 1)) ${isMatch})`, outer);
    const isPassed = op === "first" ? `(or (< ${found} 0) (< ${index} ${found}))` : `(< ${found} ${index})`;
    this.#assert(`(=> (and (<= 0 ${index}) (< ${index} ${length}) ${isPassed}) (not ${matches}))`, [
      ...outer,
      `${index}`,
    ]);
    return applied(name, outer);
  }

  #define(term: Term): Reference {
    if (term.op === "constant") return { text: this.#constant(term.value), indexes: [] };
    if (term.op === "index") {
      // Outside a quantifier it is an unknown, which stands for some index.
      this.#declare(term.name, 0, "Int");
      return { text: term.name, indexes: [term.name] };
    }

    const args = term.args.map((arg) => this.#write(arg));
    const texts = args.map(({ text }) => text);
    const [first, second, third] = texts;
    const binds = term.op === "every" || term.op === "first" || term.op === "last";
    const indexes = [...new Set(args.flatMap((arg) => arg.indexes))].filter(
      (name) => !binds || name !== first,
    );
    if (term.op === "unknown") return this.#unknown(term, texts, indexes);
    if (term.op === "first" || term.op === "last") return this.#search(term.op, texts, indexes);

    let body = `(${term.op} ${texts.join(" ")})`;
    if (term.op === "every")
      body = `(forall ((${first} Int)) (=> (and (<= 0 ${first}) (< ${first} ${second})) ${third}))`;
    if (term.op === "fits") body = `(str.in_re ${first} ((_ re.loop 0 ${second}) ${CODE_POINT}))`;
    const name = `t${this.#lines.length}`;
    this.#lines.push(`(define-fun ${name} ${parameters(indexes)} ${this.#sort(term.sort)} ${body})`);
    return applied(name, indexes);
  }
}
