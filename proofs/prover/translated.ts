import { OutsideSubset } from "./source/outside.ts";
import { atDeclaration, type Subject } from "./subjects.ts";
import { Translation } from "./symbolic/context.ts";
import { NeedsListBound } from "./symbolic/lists.ts";
import { LIST_BOUND } from "./verdict.ts";

export type Translated<Formulas> = { formulas: Formulas; translation: Translation } | { outside: string };

/** Translates for lists of any length if the code allows, and otherwise up to a bound. */
export function translated<Formulas>(
  subject: Subject,
  inexact: string | null,
  translate: (translation: Translation) => Formulas,
  listBound: number | null = null,
): Translated<Formulas> {
  if (inexact !== null) return { outside: atDeclaration(subject, inexact) };
  const translation = new Translation(subject.program, listBound);
  try {
    return { formulas: translate(translation), translation };
  } catch (error) {
    if (error instanceof OutsideSubset) return { outside: error.message };
    if (!(error instanceof NeedsListBound)) throw error;
    return listBound === null
      ? translated(subject, null, translate, LIST_BOUND)
      : { outside: atDeclaration(subject, "a folded list has no bound; fold an input's own list") };
  }
}
