import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import {
  importedTransport,
  SETTING_KINDS,
  SettingChange,
  SettingKind,
  SettingSource,
  settingVerdict,
  TransportKind,
} from "../../model/permissions/setting-trust.ts";
import { invariant, law, machine } from "../law.ts";

export const unclassified_setting_is_the_operators = law({
  says: "nobody but the operator sets a trusted setting, or one that is not in the table, whatever its value",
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

/** Whether some value of a setting of this kind would be applied. */
function canSet(source: SettingSource, kind: SettingKind): boolean {
  return settingVerdict(source, { kind, raises: false, isChosen: false }) === "applied";
}

export const only_operator_chooses_programs = law({
  says: "no project, request or import can set a setting that names a program or a module to run",
  forAll: {
    source: SettingSource,
    key: z.enum(["verify", "extensions", "mcpServers", "transport", "kernel", "providers"]),
  },
  holds: ({ source, key }) => !canSet(source, SETTING_KINDS[key]),
});

export const only_operator_widens_access = law({
  says: "none of them can set what turns the sandbox off, passes a credential, or opens a folder or a memory",
  forAll: {
    source: SettingSource,
    key: z.enum(["sandbox", "passEnv", "writableFolders", "memories", "subjectMemories"]),
  },
  holds: ({ source, key }) => !canSet(source, SETTING_KINDS[key]),
});

export const only_operator_chooses_who_is_paid = law({
  says: "none of them can set which models are called, what they cost, or whose budget pays",
  forAll: {
    source: SettingSource,
    key: z.enum([
      "model",
      "fallbackModels",
      "compaction.summarization",
      "compaction.summarization.model",
      "children.models",
      "prices",
      "budgetSubjects",
    ]),
  },
  holds: ({ source, key }) => !canSet(source, SETTING_KINDS[key]),
});

export const only_operator_raises_spending = law({
  says: "none of them can raise the limit on dollars, even from its default",
  forAll: { source: SettingSource, key: z.enum(["maxSpendUsd", "budget.usd"]), isChosen: z.boolean() },
  holds: ({ source, key, isChosen }) =>
    settingVerdict(source, { kind: SETTING_KINDS[key], raises: true, isChosen }) !== "applied",
});

export const import_stays_confined = law({
  says: "an imported session never runs its export's wrapper, and has a transport exactly if it had one",
  forAll: { exported: TransportKind },
  holds: ({ exported }) => {
    const transport = importedTransport(exported);
    return transport === (exported === "none" ? "none" : "bubblewrap");
  },
  restates: true,
});

export const project_may_choose_how_to_work = law({
  says: "a project may always set thinking, the output schema, how text is shortened, and a further policy or network list",
  restates: true,
  forAll: {
    key: z.enum([
      "thinking",
      "outputSchema",
      "truncation.keep",
      "compaction.strategy",
      "compaction.observationMasking",
      "compaction.memoryTiers",
      "compaction.summarization.preserve",
      "compaction.summarization.instructions",
      "policy",
      "network",
    ]),
  },
  holds: ({ key }) =>
    SETTING_KINDS[key] === (key === "policy" || key === "network" ? "restriction" : "preference"),
});

export const project_may_lower_each_limit_and_raise_none = law({
  says: "a project may lower each limit on time, size, rounds, subagents and spending, and may raise none of them",
  forAll: {
    key: z.enum([
      "truncation",
      "truncation.bytes",
      "truncation.lines",
      "artifactMaxBytes",
      "toolBlockingBudgetMs",
      "killGraceMs",
      "jobWaitMs",
      "clientWaitMs",
      "maxRounds",
      "timeoutMs",
      "firstTokenMs",
      "streamGapMs",
      "quietMs",
      "retryDeadlineMs",
      "maxOutputTokens",
      "contextWindow",
      "compaction",
      "compaction.budgetPercent",
      "compaction.proactive",
      "maxRepeats",
      "maxTimeouts",
      "verifyTimeoutMs",
      "children.maxDepth",
      "children.maxAtOnce",
      "children.stallMs",
      "images",
      "maxSpendUsd",
    ]),
    isChosen: z.boolean(),
  },
  holds: ({ key, isChosen }) =>
    canSet("project", SETTING_KINDS[key]) &&
    settingVerdict("project", { kind: SETTING_KINDS[key], raises: true, isChosen }) === "ignored",
});

export const only_import_brings_its_own_budget = law({
  says: "an import may bring a budget in any currency, and a project or a request may set none",
  forAll: { source: SettingSource, key: z.enum(["budget.usd", "budget.tokens", "budget.credits"]) },
  holds: ({ source, key }) => canSet(source, SETTING_KINDS[key]) === (source === "import"),
});

export const every_setting_has_a_known_kind = law({
  says: "each row of the table names a kind that the rule knows, so no setting is judged by a default",
  forAll: {},
  holds: () => Object.values(SETTING_KINDS).every((kind) => SettingKind.options.includes(kind)),
});
