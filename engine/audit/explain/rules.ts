// What each rule is for, and where to read it.
import { RULE_DESCRIPTIONS, type Rule } from "../../../model/session/schema/rules.ts";

export interface RuleNote {
  name: Rule;
  file: string;
  does: string;
}

export function describeRule(name: Rule): RuleNote {
  const [folder, does] = RULE_DESCRIPTIONS[name];
  return { name, file: `model/${folder}/${name === "session" ? "decide" : name}.ts`, does };
}
