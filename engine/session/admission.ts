// The admission rule, asked for code in the kernel that does what a built-in tool does.
import { admit } from "../../model/admission.ts";
import { admissionFacts } from "../../model/session/refusals.ts";
import { refTo } from "../journal/texts.ts";
import { denyingPattern } from "../settings/policy.ts";
import { BUILT_IN_TOOLS } from "../tools/toolbox.ts";
import { causeOf } from "../views/words.ts";
import type { Plan } from "./plan.ts";

export function refusalOf(plan: Plan, name: string, input: Record<string, unknown>): string | null {
  const tool = BUILT_IN_TOOLS.find(({ spec }) => spec.name === name);
  if (tool === undefined) throw new Error(`${name} is no built-in tool`);
  const command = tool.command?.(input);
  const pattern = typeof command === "string" ? denyingPattern(plan.policy, command) : undefined;
  const intent = {
    ...(tool.intent?.(input) ?? { kind: "run", narrowTo: null }),
    ...(pattern !== undefined && { deniedBy: refTo(pattern) }),
  } as const;
  const cause = admit(...admissionFacts(plan.config, tool.traits, { name, intent }));
  return cause === "admitted" ? null : causeOf({ cause, tool_name: name, denied_by: pattern });
}
