// Puts what the matches say of a call into the form that the rules read.
import type { Compiled } from "../../../model/policies/compile.ts";
import type { Remembered, SeenCall } from "../../../model/policies/definition.ts";
import { type CallFacts, matchTruth } from "../../../model/policies/facts.ts";
import { leavesOf } from "../../../model/policies/formula.ts";
import type { PutText } from "../../core/texts.ts";
import { type CallReading, type Place, readCall } from "./matches/index.ts";

const MAX_VALUE_LENGTH = 8192;

/** JSON would turn these into null, which a sum would then count as nothing. */
function refuseLosses(_: string, value: unknown): unknown {
  if (value instanceof Promise || (typeof value === "number" && !Number.isFinite(value)))
    throw new Error("no JSON");
  return value;
}

/** Null if the function throws, or gives what is not small JSON. */
function valueFor({ value }: Remembered, call: () => SeenCall): string | null {
  try {
    const json = JSON.stringify(value?.(call()), refuseLosses);
    return json.length <= MAX_VALUE_LENGTH ? json : null;
  } catch {
    return null;
  }
}

/** `reading` has one fact for each of the atoms, in their order. */
export function factsFrom(
  compiled: Compiled,
  reading: CallReading,
  isCommand: boolean,
  put: PutText,
): CallFacts {
  const facts: CallFacts = {};
  for (const [index, id] of Object.keys(compiled.atoms).entries()) {
    const fact = reading.facts[index] ?? { truth: "unknown", times: 1 };
    const { truth, times, reason = "test", inexact, afterOtherWork } = fact;
    if (truth === "no") continue;
    if (truth === "yes") facts.yes = [...(facts.yes ?? []), id];
    else facts.unknown = { ...facts.unknown, [id]: reason };
    if (inexact !== undefined) facts.inexact = { ...facts.inexact, [id]: inexact };
    if (afterOtherWork) facts.afterOtherWork = [...(facts.afterOtherWork ?? []), id];
    if (isCommand) facts.times = { ...facts.times, [id]: Math.max(1, times) };
  }
  const { conditions, policies } = compiled.rules;
  for (const [id, condition] of Object.entries(compiled.remembered)) {
    const machine = conditions[id];
    if (condition.value === undefined || machine?.type !== "remember") continue;
    const asking = policies.filter(({ when, unless }) =>
      [...leavesOf(when), ...leavesOf(unless)].includes(id),
    );
    const matches = [...machine.watches, ...asking.map(({ match }) => match)];
    if (matches.some((match) => matchTruth(match, facts) !== "no"))
      facts.values = { ...facts.values, [id]: valueFor(condition, reading.seen) };
  }
  return Object.keys(reading.disk).length > 0 ? { ...facts, disk: put(JSON.stringify(reading.disk)) } : facts;
}

export function readFacts(
  compiled: Compiled,
  call: { name: string; arguments: string },
  place: Place,
  put: PutText,
): CallFacts {
  return factsFrom(compiled, readCall(Object.values(compiled.atoms), call, place), call.name === "bash", put);
}
