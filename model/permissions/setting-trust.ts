// Who may set which setting. The operator's own file and flags may set anything; this rule is for everyone else.
import * as z from "zod";

export const SettingSource = z.enum(["project", "request", "import"]);
export type SettingSource = z.infer<typeof SettingSource>;

export const SettingKind = z.enum([
  /** It changes how the work is done, and grants nothing. */
  "preference",
  /** Each layer of it applies, so a further one can only narrow. */
  "restriction",
  "limit",
  "spending_limit",
  /** A session's own budget, which `maxSpendUsd` gives way to. */
  "budget",
  /** Any setting that is not classified as one of the others. */
  "trusted",
]);
export type SettingKind = z.infer<typeof SettingKind>;

export const SettingChange = z.strictObject({
  kind: SettingKind,
  /** Whether it allows more than what would apply without it. Null and "off" allow the most. */
  raises: z.boolean(),
  /** Whether the operator chose what would apply, or it is only the default. */
  isChosen: z.boolean(),
});
export type SettingChange = z.infer<typeof SettingChange>;

/** "ignored" leaves the earlier value in force. "refused" is an error, for a source that someone can correct. */
export type SettingVerdict = "applied" | "ignored" | "refused";

export function settingVerdict(source: SettingSource, change: SettingChange): SettingVerdict {
  const { kind, raises, isChosen } = change;
  switch (kind) {
    case "preference":
    case "restriction":
      return "applied";
    case "limit":
      // Someone chose to send a request or to import, while a project's file is read unasked.
      return raises && (isChosen || source === "project") ? "ignored" : "applied";
    case "spending_limit":
      return raises ? "ignored" : "applied";
    case "budget":
      if (source !== "import") return "refused";
      return raises ? "ignored" : "applied";
    case "trusted":
      return source === "import" ? "ignored" : "refused";
  }
}
