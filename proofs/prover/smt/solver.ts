// Asks Z3. Each question gets a fresh context, so that no answer depends on an earlier one.
import { createRequire } from "node:module";
import type { Z3_context, Z3_model, Z3LowLevel } from "z3-solver";
import { type Assignment, Interpreter } from "./interpret.ts";
import { nearestToZero, scriptOf } from "./script.ts";
import { FALSE, type Term } from "./terms.ts";

type Z3 = Z3LowLevel["Z3"];

const SOLVER_LIMIT_MS = 10_000;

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

function assignmentOf(z3: Z3, context: Z3_context, model: Z3_model): Assignment {
  const integers = z3.mk_int_sort(context);
  return (unknown, indexes) => {
    const sort = unknown.sort === "Int" ? integers : z3.mk_bool_sort(context);
    const name = z3.mk_string_symbol(context, unknown.name);
    const declaration = z3.mk_func_decl(
      context,
      name,
      indexes.map(() => integers),
      sort,
    );
    const args = indexes.map((index) => z3.mk_numeral(context, String(index), integers));
    const value = z3.model_eval(context, model, z3.mk_app(context, declaration, args), false);
    // An unknown that the formula does not depend on has no value in the model.
    if (unknown.sort === "Bool") return value !== null && z3.get_bool_value(context, value) === 1;
    const isKnown = value !== null && z3.is_numeral_ast(context, value);
    return isKnown ? BigInt(z3.get_numeral_string(context, value)) : nearestToZero(unknown);
  };
}

async function ask<Witness>(
  script: string,
  read: (values: Interpreter) => Witness,
): Promise<Answer<Witness>> {
  const z3 = await loadSolver();
  const config = z3.mk_config();
  z3.set_param_value(config, "timeout", String(SOLVER_LIMIT_MS));
  const context = z3.mk_context(config);
  z3.del_config(config);
  try {
    const assertions = z3.parse_smtlib2_string(context, script, [], [], [], []);
    const error = z3.get_error_code(context);
    if (error !== 0) throw new Error(`Z3 refused a formula: ${z3.get_error_msg(context, error)}`);
    z3.ast_vector_inc_ref(context, assertions);

    const solver = z3.mk_simple_solver(context);
    z3.solver_inc_ref(context, solver);
    for (let index = 0; index < z3.ast_vector_size(context, assertions); index++) {
      z3.solver_assert(context, solver, z3.ast_vector_get(context, assertions, index));
    }
    const outcome = await z3.solver_check(context, solver);
    if (outcome === -1) return { kind: "none" };
    if (outcome === 0) return { kind: "unknown", reason: z3.solver_get_reason_unknown(context, solver) };

    const model = z3.solver_get_model(context, solver);
    z3.model_inc_ref(context, model);
    return { kind: "found", witness: read(new Interpreter(assignmentOf(z3, context, model))) };
  } finally {
    z3.del_context(context);
  }
}

/** Looks for values that make `formula` true, and prefers small ones. */
export async function find<Witness>(
  formula: Term,
  read: (values: Interpreter) => Witness,
): Promise<Answer<Witness>> {
  if (formula === FALSE) return { kind: "none" };
  const exists = await ask(scriptOf(formula, null), () => null);
  if (exists.kind === "none") return exists;

  for (const small of [4n, 1000n]) {
    const answer = await ask(scriptOf(formula, small), read);
    if (answer.kind === "found") return answer;
    if (answer.kind === "unknown") break;
  }
  return exists.kind === "unknown" ? exists : ask(scriptOf(formula, null), read);
}
