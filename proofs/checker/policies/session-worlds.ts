// The worlds of the session model for a user's policies.
import { policyWorld } from "../../../laws/session/worlds/policy-worlds.ts";
import { TEXT, type World } from "../../../laws/session/worlds/state.ts";
import { type Move, openingOf } from "../../../laws/session/worlds/steps.ts";
import { WORLDS } from "../../../laws/session/worlds/worlds.ts";
import { compile } from "../../../model/policies/compile.ts";
import type { NamedPolicy } from "../../../model/policies/definition.ts";
import { matchTruth } from "../../../model/policies/facts.ts";
import type { CompiledPolicy, PolicyRules } from "../../../model/policies/rules.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import { matchesOf } from "./classes.ts";
import { Histories, PolicySet, rulesOf } from "./histories.ts";

/** A session's states multiply with a count, so a larger one is lowered. */
export const LARGEST_COUNT = 3;

/** Conditions whose histories have more states are followed only for so many changes of their memory. */
const FEW_STATES = 60;
export const MOST_CHANGES = 3;

/** Counts keep their order: the smallest of those above the largest becomes that, the next one more, and so on. */
function withSmallCounts(rules: PolicyRules): PolicyRules {
  const machines = Object.entries(rules.conditions);
  const counts = machines.flatMap(([, it]) =>
    it.type === "atLeast" && it.count >= LARGEST_COUNT ? [it.count] : [],
  );
  const large = [...new Set(counts)].sort((a, b) => a - b);
  const lowered = machines.map(([id, it]) =>
    it.type === "atLeast" && it.count > LARGEST_COUNT
      ? [id, { ...it, count: LARGEST_COUNT + large.indexOf(it.count) }]
      : [id, it],
  );
  return { ...rules, conditions: Object.fromEntries(lowered) };
}

function settles(set: PolicySet, policy: CompiledPolicy): boolean {
  const { conditions } = rulesOf(set.compiled.rules, [policy]);
  if (!Object.keys(conditions).some((id) => id in set.compiled.remembered)) return true;
  const memories = new Set<string>();
  const isLarge = ({ memory }: { memory: object }) =>
    memories.add(JSON.stringify(memory)).size > FEW_STATES || undefined;
  return new Histories(set, [policy], [policy], false).search(isLarge).kind === "none";
}

function answersUnder(policies: readonly CompiledPolicy[]): Move[] {
  return policies.some(({ effect }) => effect === "ask")
    ? ["approve", "deny_question", "question_expires"]
    : [];
}

/** Calls of every class that `policy` can tell apart, under the policies that are `inForce`. Each world mixes a few features. */
export function worldsOf(
  set: PolicySet,
  policy: CompiledPolicy,
  inForce: readonly CompiledPolicy[],
): World<Move>[] {
  const own = rulesOf(set.compiled.rules, [policy]);
  const rules = withSmallCounts(rulesOf(set.compiled.rules, inForce));
  const machines = Object.values(own.conditions);
  const calls = set.classes.of(own, false);
  const mostChanges = inForce.every((it) => settles(set, it)) ? undefined : MOST_CHANGES;
  const answers = answersUnder(inForce);
  const worldOf = (about: string, given: typeof calls, moves: Move[], hasJobs = false) =>
    policyWorld({
      name: `${policy.name}: ${about}`,
      rules,
      policies: { calls: given, code: set.code, mostChanges },
      hasJobs,
      moves: [...moves, ...answers],
      ...(moves.includes("rewind") && { target: "message" }),
    });

  const formulas = [policy.match, ...machines.flatMap(matchesOf)];
  const plain = calls.filter(
    ({ isPlain, facts }) => isPlain && formulas.some((it) => matchTruth(it, facts) === "yes"),
  );
  const cells = worldOf("cells", plain, ["nest_any_class"]);
  if (machines.length === 0)
    return [worldOf("every class", calls, ["call_any_class", "crash_before_checkpoint"]), cells];
  const waits = machines.some(({ type }) => type !== "atLeast");
  const changes: Move[] = waits
    ? ["work_fails_unchanged", "running_work_edits", "another_call_edits"]
    : ["crash_before_checkpoint"];
  return [
    worldOf("every class", calls, ["call_any_class", "call_after_another_session"]),
    worldOf("jobs", plain, ["call_any_class", ...changes], true),
    worldOf("batches", plain, ["call_class_twice"]),
    worldOf("crashes", plain, ["call_any_class", "crash_before_checkpoint"]),
    worldOf("rewinds and forks", plain, ["call_any_class", "rewind", "fork"]),
    cells,
  ];
}

function hasOpening(world: World<Move>): boolean {
  try {
    return openingOf(world).length > 0;
  } catch {
    return false;
  }
}

/** For the laws about sessions in a file with policies: the usual worlds, and those of each policy, all under all policies. */
export function worldsUnder(policies: readonly NamedPolicy[]): World<Move>[] {
  const set = new PolicySet(compile(policies, () => TEXT));
  const all = set.compiled.rules.policies;
  const rules = withSmallCounts(set.compiled.rules);
  const governed = (config: Config): Config => ({ ...config, policies: rules });
  const mostChanges = all.every((it) => settles(set, it)) ? undefined : MOST_CHANGES;
  const isPartial =
    mostChanges !== undefined ||
    JSON.stringify(rules.conditions) !== JSON.stringify(set.compiled.rules.conditions) ||
    Object.values(set.compiled.remembered).some(({ value }) => value);
  const usual = WORLDS.filter((world) => !world.config.policies).map((world) => ({
    ...world,
    moves: [...new Set([...world.moves, ...answersUnder(all)])],
    config: governed(world.config),
    ...(world.otherConfigs && { otherConfigs: world.otherConfigs.map(governed) }),
    policies: {
      calls: [],
      isPartial,
      code: set.code,
      mostChanges,
      factsOf: (tool: string) => set.classes.factsOfTool(tool),
    },
  }));
  const own = all
    .flatMap((policy) => worldsOf(set, policy, all))
    .map((world) => ({ ...world, isSmall: true }));
  // A world whose opening needs a call that the policies refuse is no session under them.
  return [...own, ...usual.filter(hasOpening)];
}
