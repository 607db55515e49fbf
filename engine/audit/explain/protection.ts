// The protected files that were put back.
import {
  ordinary_git_settings_survive,
  protected_change_never_stays,
  protection_loses_nothing,
} from "../../../laws/permissions/protection.ts";
import { STEPS } from "../../views/protection.ts";
import { many } from "./amounts.ts";
import { type Explainers, type ExplanationParts, excerpt } from "./explainer.ts";

export const PROTECTION_EXPLAINERS: Explainers<"protected.restored"> = {
  "protected.restored": (context) => {
    const { changes, unlisted, mailed } = context.event.data;
    return {
      title: `Undid ${many(changes.length + unlisted, "change")} to protected files`,
      tone: changes.some(({ error }) => error !== undefined) ? "bad" : "warning",
      state: changes.flatMap(({ path, area, step, settings, kept_at, error }): ExplanationParts["state"] => [
        [`Changed (${area.replaceAll("_", " ")})`, excerpt(context, path)],
        error === undefined ? ["Step", STEPS[step]] : ["It could not be put back", excerpt(context, error)],
        settings !== undefined && ["Settings", excerpt(context, settings)],
        kept_at !== undefined && ["The changed version is kept at", excerpt(context, kept_at)],
      ]),
      outcome: `These files take effect later, outside the sandbox, so no change to them stays.${mailed ? " The model is told with its next request." : ""}`,
      laws: { protected_change_never_stays, protection_loses_nothing, ordinary_git_settings_survive },
    };
  },
};
