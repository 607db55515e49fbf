// Writes a formula as SMT-LIB. Each term is defined once, however often it is shared.
import { type Term, type Unknown, within } from "./terms.ts";

interface Written {
  text: string;
  /** The list indexes that it depends on, which become its definition's parameters. */
  indexes: string[];
}

class Script {
  readonly lines: string[] = [];
  readonly unknowns = new Map<string, Unknown>();
  readonly #written = new Map<Term, Written>();

  write(term: Term): Written {
    const written = this.#written.get(term) ?? this.#define(term);
    this.#written.set(term, written);
    return written;
  }

  #declare(unknown: Unknown): void {
    if (this.unknowns.has(unknown.name)) return;
    this.unknowns.set(unknown.name, unknown);
    this.lines.push(
      `(declare-fun ${unknown.name} (${unknown.args.map(() => "Int").join(" ")}) ${unknown.sort})`,
    );
  }

  #define(term: Term): Written {
    if (term.op === "constant") {
      const isNegative = typeof term.value === "bigint" && term.value < 0n;
      return { text: isNegative ? `(- ${-term.value})` : `${term.value}`, indexes: [] };
    }
    if (term.op === "index") {
      // Outside a quantifier it is an unknown, which stands for some index.
      this.lines.push(`(declare-const ${term.name} Int)`);
      return { text: term.name, indexes: [term.name] };
    }
    if (term.op === "unknown") this.#declare(term);
    if (term.op === "unknown" && term.args.length === 0) return { text: term.name, indexes: [] };

    const args = term.args.map((arg) => this.write(arg));
    const texts = args.map(({ text }) => text);
    let indexes = [...new Set(args.flatMap((arg) => arg.indexes))];
    let body = `(${term.op === "unknown" ? term.name : term.op} ${texts.join(" ")})`;
    if (term.op === "every") {
      const [index, length, holds] = texts;
      body = `(forall ((${index} Int)) (=> (and (<= 0 ${index}) (< ${index} ${length})) ${holds}))`;
      indexes = indexes.filter((name) => name !== index);
    }

    const name = `t${this.lines.length}`;
    this.lines.push(
      `(define-fun ${name} (${indexes.map((index) => `(${index} Int)`).join(" ")}) ${term.sort} ${body})`,
    );
    return { text: indexes.length === 0 ? name : `(${name} ${indexes.join(" ")})`, indexes };
  }

  assert(term: Term): void {
    const { text } = this.write(term);
    this.lines.push(`(assert ${text})`);
  }
}

/** With `small`, each unknown also stays that close to zero, or to the nearest value in its range. */
export function scriptOf(formula: Term, small: bigint | null): string {
  const script = new Script();
  script.assert(formula);
  for (const unknown of [...script.unknowns.values()]) {
    if (unknown.sort === "Bool" || unknown.args.length > 0) continue;
    script.assert(within(unknown, unknown.range));
    const centre = nearestToZero(unknown);
    if (small !== null) script.assert(within(unknown, { min: centre - small, max: centre + small }));
  }
  return script.lines.join("\n");
}

export function nearestToZero({ range: { min, max } }: Pick<Unknown, "range">): bigint {
  if (min !== null && min > 0n) return min;
  return max !== null && max < 0n ? max : 0n;
}
