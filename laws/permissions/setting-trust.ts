import { SettingChange, SettingSource, settingVerdict } from "../../model/permissions/setting-trust.ts";
import { law } from "../law.ts";

export const unclassified_setting_is_the_operators = law({
  says: "nobody but the operator sets a setting that is not classified, whatever its value",
  forAll: { source: SettingSource, change: SettingChange },
  given: ({ change }) => change.kind === "trusted",
  holds: ({ source, change }) => settingVerdict(source, change) !== "applied",
});

export const untrusted_source_raises_no_limit = law({
  says: "a project raises no limit; a request or an import raises none that the operator chose, and none on money",
  forAll: { source: SettingSource, change: SettingChange },
  given: ({ change }) => change.raises && ["limit", "spending_limit", "budget"].includes(change.kind),
  holds: ({ source, change }) =>
    (settingVerdict(source, change) === "applied") ===
    (source !== "project" && change.kind === "limit" && !change.isChosen),
});

export const anyone_may_ask_for_less = law({
  says: "every source may lower a limit, add a restriction and state a preference",
  forAll: { source: SettingSource, change: SettingChange },
  given: ({ change: { kind, raises } }) =>
    kind === "preference" ||
    kind === "restriction" ||
    (!raises && ["limit", "spending_limit"].includes(kind)),
  holds: ({ source, change }) => settingVerdict(source, change) === "applied",
});

export const only_forbidden_settings_are_errors = law({
  says: "a setting is an error exactly if a project or a request may never set it; an import always goes through",
  forAll: { source: SettingSource, change: SettingChange },
  holds: ({ source, change }) => {
    const verdict = settingVerdict(source, change);
    const isForbidden = source !== "import" && ["trusted", "budget"].includes(change.kind);
    return isForbidden ? verdict === "refused" : verdict === "applied" || verdict === "ignored";
  },
});

export const import_keeps_a_budget_that_holds_it_back = law({
  says: "an imported session keeps its own budget, unless that would let it spend more",
  forAll: { change: SettingChange },
  given: ({ change }) => change.kind === "budget",
  holds: ({ change }) => (settingVerdict("import", change) === "applied") !== change.raises,
});
