import { OutsideSubset } from "./source/outside.ts";
import type { Program } from "./source/program.ts";
import { NeedsListBound, Translation } from "./symbolic/context.ts";
import { LIST_BOUND } from "./verdict.ts";

export type Translated<Formulas> = { formulas: Formulas; translation: Translation } | { outside: string };

/** Translates for lists of any length if the code allows, and otherwise up to a bound. */
export function translated<Formulas>(
  program: Program,
  inexact: string | null,
  translate: (translation: Translation) => Formulas,
  listBound: number | null = null,
): Translated<Formulas> {
  if (inexact !== null) return { outside: inexact };
  const translation = new Translation(program, listBound);
  try {
    return { formulas: translate(translation), translation };
  } catch (error) {
    if (error instanceof OutsideSubset) return { outside: error.message };
    if (!(error instanceof NeedsListBound)) throw error;
    return listBound === null
      ? translated(program, null, translate, LIST_BOUND)
      : { outside: "a folded list has no bound" };
  }
}
