// The protected files that were put back.
import {
  ordinary_git_settings_survive,
  protected_change_never_stays,
  protection_loses_nothing,
} from "../../../laws/permissions/protection.ts";
import { STEPS } from "../../views/protection.ts";
import { type Account, type Accounts, excerpt } from "./account.ts";
import { many } from "./amounts.ts";

export const PROTECTION_ACCOUNTS: Accounts<"protected.restored"> = {
  "protected.restored": (moment) => {
    const { changes, unlisted, mailed } = moment.event.data;
    return {
      title: `Undid ${many(changes.length + unlisted, "change")} to protected files`,
      tone: changes.some(({ error }) => error !== undefined) ? "bad" : "warning",
      state: changes.flatMap(({ path, area, step, settings, kept_at, error }): Account["state"] => [
        [`Changed (${area.replaceAll("_", " ")})`, excerpt(moment, path)],
        error === undefined ? ["Step", STEPS[step]] : ["It could not be put back", excerpt(moment, error)],
        settings !== undefined && ["Settings", excerpt(moment, settings)],
        kept_at !== undefined && ["The changed version is kept at", excerpt(moment, kept_at)],
      ]),
      outcome: `These files take effect later, outside the sandbox, so no change to them stays.${mailed ? " The model is told with its next request." : ""}`,
      laws: { protected_change_never_stays, protection_loses_nothing, ordinary_git_settings_survive },
    };
  },
};
