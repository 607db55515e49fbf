// Asks Z3. Each question gets a fresh context, so that no answer depends on an earlier one.
import { createRequire } from "node:module";
import type { Z3_ast, Z3_context, Z3_model, Z3_solver, Z3LowLevel } from "z3-solver";
import { TermInterpreter } from "./interpret.ts";
import { Script } from "./script.ts";
import { and, equal, FALSE, nearestToZero, type Scalar, type Term, type Unknown } from "./terms.ts";

type Z3 = Z3LowLevel["Z3"];

/** Several times what the slowest shipped law needs, so that a busy machine gives the same verdicts. */
const SOLVER_LIMIT_MS = 30_000;

type Answer<Witness> =
  { kind: "none" } | { kind: "found"; witness: Witness } | { kind: "unknown"; reason: string };

let loading: Promise<Z3> | undefined;

/** Z3's threads keep the process alive, and ending them can hang, so callers end the process. */
export function loadSolver(): Promise<Z3> {
  const z3 = createRequire(import.meta.url)("z3-solver") as typeof import("z3-solver");
  // On a busy machine its loader complains of the wait on stderr. A real failure rejects the promise.
  loading ??= z3.init({ printErr: () => {} }).then(({ Z3 }) => Z3);
  return loading;
}

function unescaped(text: string): string {
  return text.replace(/\\u\{(\w+)\}/g, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}

/** A minimum is mostly small, or close to what the solver found. So the first tries stay near each end in turn. */
function nextBound(low: bigint, best: bigint, tries: bigint): bigint {
  const [half, reach] = [(best - low) / 2n, 4n ** tries];
  if (reach > half) return low + half;
  return tries % 2n === 0n ? low + reach : best - reach / 4n;
}

/** One script, in a context of its own. */
class Query {
  readonly #z3: Z3;
  readonly #script: Script;
  readonly #context: Z3_context;
  readonly #solver: Z3_solver;

  constructor(z3: Z3, script: Script) {
    this.#z3 = z3;
    this.#script = script;
    const config = z3.mk_config();
    z3.set_param_value(config, "timeout", String(SOLVER_LIMIT_MS));
    this.#context = z3.mk_context(config);
    z3.del_config(config);
    this.#solver = z3.mk_simple_solver(this.#context);
    z3.solver_inc_ref(this.#context, this.#solver);
  }

  load(): void {
    const [z3, context] = [this.#z3, this.#context];
    const assertions = z3.parse_smtlib2_string(context, this.#script.text, [], [], [], []);
    const error = z3.get_error_code(context);
    if (error !== 0) throw new Error(`Z3 refused a formula: ${z3.get_error_msg(context, error)}`);
    z3.ast_vector_inc_ref(context, assertions);
    for (let index = 0; index < z3.ast_vector_size(context, assertions); index++)
      z3.solver_assert(context, this.#solver, z3.ast_vector_get(context, assertions, index));
  }

  close(): void {
    this.#z3.del_context(this.#context);
  }

  #numeral(value: bigint): Z3_ast {
    return this.#z3.mk_numeral(this.#context, String(value), this.#z3.mk_int_sort(this.#context));
  }

  #isText({ sort }: Unknown): boolean {
    return sort === "String" && this.#script.numberedStrings === null;
  }

  #applied(unknown: Unknown, indexes: bigint[]): Z3_ast {
    const [z3, context] = [this.#z3, this.#context];
    const integers = z3.mk_int_sort(context);
    const sort = this.#isText(unknown) ? z3.mk_string_sort(context) : integers;
    const name = z3.mk_string_symbol(context, unknown.name);
    const declaration = z3.mk_func_decl(
      context,
      name,
      indexes.map(() => integers),
      sort,
    );
    return z3.mk_app(
      context,
      declaration,
      indexes.map((index) => this.#numeral(index)),
    );
  }

  /** An unknown that the formula does not depend on has no value in the model, and gets the simplest. */
  #valueIn(model: Z3_model, unknown: Unknown, indexes: bigint[]): Scalar {
    const [z3, context] = [this.#z3, this.#context];
    const value = z3.model_eval(context, model, this.#applied(unknown, indexes), false);
    if (this.#isText(unknown))
      return value !== null && z3.is_string(context, value) ? unescaped(z3.get_string(context, value)) : "";
    const isKnown = value !== null && z3.is_numeral_ast(context, value);
    const integer = isKnown ? BigInt(z3.get_numeral_string(context, value)) : nearestToZero(unknown.range);
    if (unknown.sort === "Int") return integer;
    return this.#script.numberedStrings?.[Number(integer)] ?? `text ${integer}`;
  }

  async solve(): Promise<Answer<TermInterpreter>> {
    const [z3, context] = [this.#z3, this.#context];
    const outcome = await z3.solver_check(context, this.#solver);
    if (outcome === -1) return { kind: "none" };
    if (outcome === 0)
      return { kind: "unknown", reason: z3.solver_get_reason_unknown(context, this.#solver) };
    const model = z3.solver_get_model(context, this.#solver);
    z3.model_inc_ref(context, model);
    return {
      kind: "found",
      witness: new TermInterpreter((unknown, indexes) => this.#valueIn(model, unknown, indexes)),
    };
  }

  #limit(size: Unknown, most: bigint): void {
    const bound = this.#z3.mk_le(this.#context, this.#applied(size, []), this.#numeral(most));
    this.#z3.solver_assert(this.#context, this.#solver, bound);
  }

  /** A binary search for each size in turn. If the solver gives up, the best values so far are kept. */
  async minimize(start: TermInterpreter, sizes: Unknown[]): Promise<TermInterpreter> {
    const deadline = Date.now() + SOLVER_LIMIT_MS;
    let best = start;
    for (const size of sizes) {
      for (let [low, tries] = [0n, 0n]; low < best.integer(size); tries++) {
        const most = nextBound(low, best.integer(size), tries);
        this.#z3.solver_push(this.#context, this.#solver);
        this.#limit(size, most);
        const answer = await this.solve();
        this.#z3.solver_pop(this.#context, this.#solver, 1);
        if (answer.kind === "found") best = answer.witness;
        else low = most + 1n;
        if (answer.kind === "unknown" || Date.now() > deadline) return best;
      }
      this.#limit(size, best.integer(size));
    }
    return best;
  }
}

async function ask<Witness>(
  formula: Term,
  read: (values: TermInterpreter) => Witness,
  sizes: Term[] = [],
  small: bigint | null = null,
): Promise<Answer<Witness>> {
  const named = sizes.map(
    (_, index): Unknown => ({
      op: "unknown",
      sort: "Int",
      name: `size${index}`,
      args: [],
      range: { min: 0n, max: null },
    }),
  );
  const definitions = named.map((name, index) => equal(name, sizes[index] ?? name));
  const query = new Query(await loadSolver(), new Script(and(formula, ...definitions), small));
  try {
    query.load();
    const answer = await query.solve();
    if (answer.kind !== "found") return answer;
    return { kind: "found", witness: read(await query.minimize(answer.witness, named)) };
  } finally {
    query.close();
  }
}

/** Looks for values that make `formula` true, and makes each of `sizes` as small as it can, in their order. */
export async function find<Witness>(
  formula: Term,
  read: (values: TermInterpreter) => Witness,
  sizes: () => Term[] = () => [],
): Promise<Answer<Witness>> {
  if (formula === FALSE) return { kind: "none" };
  // A proof ends here, so the sizes never slow one down.
  const exists = await ask(formula, (values) =>
    sizes().every((size) => values.integer(size) === 0n) ? { witness: read(values) } : null,
  );
  if (exists.kind === "none") return exists;
  if (exists.kind === "found") {
    if (exists.witness !== null) return { kind: "found", ...exists.witness };
    const smallest = await ask(formula, read, sizes());
    return smallest.kind === "found" ? smallest : ask(formula, read);
  }

  // Among small values, the solver may find what it could not find among all.
  for (const small of [4n, 1000n]) {
    const answer = await ask(formula, read, sizes(), small);
    if (answer.kind === "found") return answer;
    if (answer.kind === "unknown") break;
  }
  return exists;
}
