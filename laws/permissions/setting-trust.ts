import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import { SettingChange, SettingSource, settingVerdict } from "../../model/permissions/setting-trust.ts";
import { invariant, law, machine } from "../law.ts";

export const unclassified_setting_is_the_operators = law({
  says: "nobody but the operator sets a setting that is not classified, whatever its value",
  restates: true,
  forAll: { source: SettingSource, change: SettingChange },
  given: ({ change }) => change.kind === "trusted",
  holds: ({ source, change }) => settingVerdict(source, change) !== "applied",
});

export const untrusted_source_raises_no_limit = law({
  says: "a project raises no limit; a request or an import raises none that the operator chose, and none on money",
  restates: true,
  forAll: { source: SettingSource, change: SettingChange },
  given: ({ change }) => change.raises && ["limit", "spending_limit", "budget"].includes(change.kind),
  holds: ({ source, change }) =>
    (settingVerdict(source, change) === "applied") ===
    (source !== "project" && change.kind === "limit" && !change.isChosen),
});

export const anyone_may_ask_for_less = law({
  says: "every source may lower a limit, add a restriction and state a preference",
  restates: true,
  forAll: { source: SettingSource, change: SettingChange },
  given: ({ change: { kind, raises } }) =>
    kind === "preference" ||
    kind === "restriction" ||
    (!raises && ["limit", "spending_limit"].includes(kind)),
  holds: ({ source, change }) => settingVerdict(source, change) === "applied",
});

export const only_forbidden_settings_are_errors = law({
  says: "a setting is an error exactly if a project or a request may never set it; an import always goes through",
  restates: true,
  forAll: { source: SettingSource, change: SettingChange },
  holds: ({ source, change }) => {
    const verdict = settingVerdict(source, change);
    const isForbidden = source !== "import" && ["trusted", "budget"].includes(change.kind);
    return isForbidden ? verdict === "refused" : verdict === "applied" || verdict === "ignored";
  },
});

export const import_keeps_a_budget_that_holds_it_back = law({
  says: "an imported session keeps its own budget, unless that would let it spend more",
  restates: true,
  forAll: { change: SettingChange },
  given: ({ change }) => change.kind === "budget",
  holds: ({ change }) => (settingVerdict("import", change) === "applied") !== change.raises,
});

/** The limit on spending, from the operator's value on, as other sources try to set it. */
const spendingLimit = machine({
  setting: z.strictObject({ limit: Count, isChosen: z.boolean() }),
  state: Count,
  event: z.strictObject({ source: SettingSource, value: Count }),
  initial: ({ limit }) => limit,
  step: ({ isChosen }, limit, { source, value }) => {
    const verdict = settingVerdict(source, { kind: "spending_limit", raises: value > limit, isChosen });
    return { state: verdict === "applied" ? value : limit };
  },
});

export const spending_limit_survives_every_source = invariant(spendingLimit, {
  says: "no series of project files, requests and imports raises the spending limit above your own value, or above the default",
  holds: ({ setting, state: limit }) => limit <= setting.limit,
});
