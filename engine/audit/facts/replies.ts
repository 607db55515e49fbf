// Checks the facts about a reply or a call against their texts, by reading them again with the same code.

import { RULES_VERSION } from "../../../model/session/decide.ts";
import type { Intent } from "../../../model/session/schema/facts.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import { countTruncatedCalls, isCallAsText } from "../../adapters/providers/malformed-calls.ts";
import { isTextTooDeep } from "../../base/nesting.ts";
import { holdsMask } from "../../base/secrets/secrets.ts";
import { refTo } from "../../core/texts.ts";
import type { ToolInfo } from "../../core/tool.ts";
import { intentOf } from "../../features/calls/observations.ts";
import { openToolbox } from "../../session/toolbox.ts";
import { checkEqual, checkRange, type Mismatch, type TextOf, withoutNewerFields } from "./mismatch.ts";
import type { JournaledSetup } from "./setup.ts";

const RELEASED_FIELDS = ["deniedBy", "target", "bounded", "children"];
/** From these rules on, `denyCommands` is matched against the parsed command. */
const FIRST_PARSING_RULES = 4;
const ALL_BUILT_IN = openToolbox([]);

export interface JournaledCall {
  path: string;
  name: string;
  arguments: string;
  intent: Intent;
}

/** Releases differ in what they make of an argument that is null, empty or unknown. */
function isReadAlikeByAllReleases(text: string, tool: ToolInfo | undefined): boolean {
  if (tool?.intent === undefined) return true;
  const known = Object(tool.spec.parameters.properties);
  try {
    return Object.entries(JSON.parse(text)).every(
      ([key, value]) => key in known && value !== null && value !== "",
    );
  } catch {
    return true;
  }
}

function denialIn(intent: Intent): { deniedBy: unknown } {
  return { deniedBy: intent.kind === "run" ? intent.deniedBy : undefined };
}

/** With `rules` null, the intent was read by an earlier record, and only the policy has changed since. */
export function checkIntent(call: JournaledCall, setup: JournaledSetup, rules: number | null): Mismatch[] {
  // A call to a tool that the session lacks is refused, whatever its arguments say.
  return setup.config.tools.some(({ name }) => name === call.name) ? compareIntent(call, setup, rules) : [];
}

function compareIntent(call: JournaledCall, setup: JournaledSetup, rules: number | null): Mismatch[] {
  const { name, path } = call;
  // PolicyCheck reads the facts for policies.
  const { facts: _, ...rest } = { facts: undefined, ...call.intent };
  const intent = rest as Intent;
  const isOlder = rules !== RULES_VERSION;
  const policy = rules !== null && rules >= FIRST_PARSING_RULES ? setup.policy : setup.textPolicy;
  const derived = intentOf(call, { toolbox: setup.builtIn, policy }, refTo);
  const [denial, denialDue] = [denialIn(intent), denialIn(derived)];
  const isLetThrough =
    intent.kind === "run" && denial.deniedBy === undefined && denialDue.deniedBy !== undefined;
  const fact = {
    rule: "admission",
    path,
    source: `the arguments of ${name} and the journaled denyCommands`,
    // A mask can hide why a command was denied. It is no excuse for one that is denied as it stands.
    isMasked: !isLetThrough && (setup.masked.policy || holdsMask(call.arguments)),
  };
  if (!isOlder) return checkEqual(fact, intent, derived);
  const isComparable =
    rules !== null &&
    !isTextTooDeep(call.arguments) &&
    isReadAlikeByAllReleases(call.arguments, setup.builtIn.get(name));
  if (isComparable) return checkEqual(fact, intent, withoutNewerFields(derived, intent, RELEASED_FIELDS));
  return intent.kind === "run" && derived.kind === "run" ? checkEqual(fact, denial, denialDue) : [];
}

/** A cell always gets the built-in tools, whatever tools the session has. */
export function checkNestedCall(
  call: InputOf<"nested_call">,
  setup: JournaledSetup,
  rules: number,
  textOf: TextOf,
): Mismatch[] {
  const read = { ...call, path: "intent", arguments: textOf(call.arguments) };
  return compareIntent(read, { ...setup, builtIn: ALL_BUILT_IN }, rules);
}

function checkConformity(
  { parts, conformity }: InputOf<"reply">,
  answer: string,
  setup: JournaledSetup,
): Mismatch[] {
  const isAnswer = parts.every(({ type }) => type !== "tool_call");
  const found = isAnswer ? setup.checkAnswer?.(answer) : undefined;
  const fact = {
    rule: "answer",
    path: "conformity",
    source: "the answer and the journaled outputSchema",
    isMasked: found !== undefined && (setup.masked.outputSchema || holdsMask(answer)),
  };
  // The wording of the problems is the validator's, and differs between releases.
  const recorded = conformity && (conformity.conforms ? conformity : { conforms: false });
  return checkEqual(
    fact,
    recorded,
    found && ("json" in found ? { conforms: true, json: refTo(found.json) } : { conforms: false }),
  );
}

/** The first release read neither fact. */
function checkForm(
  reply: InputOf<"reply">,
  answer: string,
  setup: JournaledSetup,
  textOf: TextOf,
): Mismatch[] {
  const calls = reply.parts.flatMap((part) =>
    part.type === "tool_call" ? { type: part.type, name: part.name, arguments: textOf(part.arguments) } : [],
  );
  const mayBeCall = calls.length === 0 && !reply.conformity?.conforms;
  // A user's tool counts only if the process that ran this turn was given it, which the journal does not say.
  const isTool = (name: string): boolean =>
    setup.builtIn.has(name) ||
    (reply.callAsText === true && (ALL_BUILT_IN.has(name) || setup.toolNames.includes(name)));
  const fact = { rule: "reply", source: "the reply's text" };
  return [
    ...checkEqual(
      { ...fact, path: "cutCalls" },
      reply.cutCalls ?? 0,
      countTruncatedCalls(calls, reply.finish),
    ),
    ...checkEqual(
      { ...fact, path: "callAsText" },
      reply.callAsText ?? false,
      mayBeCall && isCallAsText(answer, isTool),
    ),
  ];
}

export function checkReply(
  reply: InputOf<"reply">,
  setup: JournaledSetup,
  rules: number,
  textOf: TextOf,
): Mismatch[] {
  const answer = reply.parts.map((part) => (part.type === "text" ? textOf(part.text) : "")).join("");
  return [
    ...checkEqual(
      { rule: "reply", path: "blank", source: "the reply's text" },
      reply.blank,
      !/[^\s\0]/.test(answer),
    ),
    ...checkConformity(reply, answer, setup),
    ...(rules === RULES_VERSION ? checkForm(reply, answer, setup, textOf) : []),
    ...checkRange({ rule: "reply", path: "promptBytes", source: "the request's size" }, reply.promptBytes, {
      most: reply.request.bytes,
    }),
    ...reply.parts.flatMap((part, index) => {
      if (part.type !== "tool_call") return [];
      const call = { ...part, path: `parts.${index}.intent`, arguments: textOf(part.arguments) };
      const ofDepth = { rule: "reply", path: `parts.${index}.too_deep`, source: "the call's intent" };
      return [
        ...checkIntent(call, setup, rules),
        ...checkEqual(ofDepth, part.too_deep ?? false, "maxNesting" in part.intent),
      ];
    }),
  ];
}

export function checkSummary({ outcome }: InputOf<"summary">, textOf: TextOf): Mismatch[] {
  if (outcome.kind !== "written") return [];
  const fact = { rule: "summary", path: "outcome.kind", source: "the summary's text" };
  return [
    ...checkEqual(fact, outcome.kind, /[^\s\0]/.test(textOf(outcome.text)) ? "written" : "blank"),
    ...checkRange({ ...fact, path: "outcome.readTo", source: "the transcript's length" }, outcome.readTo, {
      most: outcome.length,
    }),
  ];
}
