// What other `denyCommands` would have made of the commands in a reply, or of a cell's. The rules get that as a fact.
import type { Intent, TextRef } from "../../../model/session/schema/facts.ts";
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { CommandPolicy } from "../../base/settings/policy.ts";
import type { ChainLink } from "../../core/chain.ts";
import { refTo } from "../../core/texts.ts";
import { parseArguments } from "../../core/tool.ts";
import { sequenceAt } from "../decisions.ts";
import type { Divergence } from "./divergence.ts";

interface Denials {
  /** The pattern that would have denied each call. */
  patterns: Map<string, string>;
  doubt: Divergence | null;
}

function callsIn(input: Input): { id: string; name: string; arguments: TextRef }[] {
  if (input.type === "nested_call") return [input];
  return input.type === "reply" ? input.parts.filter((part) => part.type === "tool_call") : [];
}

export function denialsIn(link: ChainLink, policy: CommandPolicy | null): Denials {
  const { input } = link.record;
  const denials: Denials = { patterns: new Map(), doubt: null };
  if (policy === null) return denials;
  for (const part of callsIn(input)) {
    if (part.name !== "bash") continue;
    const text = link.texts.get(part.arguments.$text);
    if (text === undefined) {
      const message = "a command may have been refused; its text was left out of the journal";
      denials.doubt = { certain: false, sequence: sequenceAt(link, 0), rule: "admission", message };
    }
    const command = parseArguments(text ?? "")?.command;
    const pattern = typeof command === "string" ? policy.denyingPattern(command) : undefined;
    if (pattern !== undefined) denials.patterns.set(part.id, pattern);
  }
  return denials;
}

export function denied<Call extends { intent: Intent }>(call: Call, pattern: string | undefined): Call {
  if (pattern === undefined || call.intent.kind !== "run") return call;
  return { ...call, intent: { deniedBy: refTo(pattern), ...call.intent } };
}

export function withDenials(input: Input, patterns: ReadonlyMap<string, string>): Input {
  if (input.type === "nested_call") return denied(input, patterns.get(input.id));
  if (input.type !== "reply") return input;
  const parts = input.parts.map((part) =>
    part.type === "tool_call" ? denied(part, patterns.get(part.id)) : part,
  );
  return { ...input, parts };
}
