// The calls that a world's policies can tell apart, what other sessions of the tree do meanwhile, and changes to files.
import type { CallFacts } from "../../../model/policies/facts.ts";
import { memoryAfter, type PastEvent } from "../../../model/policies/memory.ts";
import { judge } from "../../../model/policies/verdict.ts";
import type { Taken } from "../../../model/session/schema/checkpoints.ts";
import { type Intent, NestedTool } from "../../../model/session/schema/facts.ts";
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { PolicyPast } from "../../../model/session/schema/policies.ts";
import { callingAny, RUN } from "./provider-moves.ts";
import {
  type CallClass,
  type Choice,
  fixedId,
  freshId,
  type MoveKind,
  TEXT,
  type World,
  type WorldState,
} from "./state.ts";

const intentOf = (facts: CallFacts): Intent => ({ ...RUN, facts });

/** Gives the calls that other moves make the facts which follow from their tool's name. */
export function withFacts({ policies }: World, input: Input): Input {
  const factsOf = policies?.factsOf;
  if (factsOf === undefined) return input;
  const read = <Call extends { name: string; intent: Intent }>(call: Call): Call => {
    const { name, intent } = call;
    if (intent.kind === "malformed" || intent.facts) return call;
    return {
      ...call,
      intent: { ...intent, facts: factsOf((intent.kind === "run" && intent.target) || name) },
    };
  };
  if (input.type === "nested_call") return read(input);
  if (input.type !== "reply") return input;
  return { ...input, parts: input.parts.map((part) => (part.type === "tool_call" ? read(part) : part)) };
}

/** A memory in the general form may never settle, so a world can bound how often it changes. */
function mayGoOn({ session }: WorldState, { policies }: World): boolean {
  return (session.policyPast?.version ?? 0) < (policies?.mostChanges ?? Infinity);
}

function callsIn(state: WorldState, world: World): readonly CallClass[] {
  return mayGoOn(state, world) ? (world.policies?.calls ?? []) : [];
}

function calling(says: string, batchesOf: (calls: readonly CallClass[]) => CallClass[][]): MoveKind {
  return {
    says,
    choices(state, world) {
      const batches = () =>
        batchesOf(callsIn(state, world)).map((batch) =>
          batch.map(({ tool, facts }): [string, Intent] => [tool, intentOf(facts)]),
        );
      return callingAny(says, batches).choices(state, world);
    },
  };
}

const callingOne = calling("The model makes a call", (calls) => calls.map((call) => [call]));
const OTHERS_CALL = fixedId("call", 1);

/** The tree's past after another session has changed a file, or made a call that it may make. */
function pastsAfterOthers(state: WorldState, world: World): PolicyPast[] {
  const { config, policyPast: { version, memory } = { version: 0, memory: {} } } = state.session;
  if (!config?.policies || !world.policies) return [];
  const context = { rules: config.policies, code: world.policies.code, directory: config.policies.directory ?? "" };
  const calls = callsIn(state, world)
    .map(({ facts }) => ({ id: OTHERS_CALL, facts }))
    .filter((call) => judge(context, memory, call).outcome === "allow")
    .map((call): PastEvent[] => [
      { type: "started", ...call },
      { type: "ended", ...call, success: true },
    ]);
  const memories = [...calls, [{ type: "changed", by: null }] as PastEvent[]]
    .map((events) => events.reduce((sofar, event) => memoryAfter(context, sofar, event), memory))
    .filter((after) => after !== memory);
  const distinct = new Map(memories.map((after) => [JSON.stringify(after), after]));
  return [...distinct.values()].map((after) => ({ version: version + 1, memory: after }));
}

const OTHER_TREE = "1".repeat(64);

/** The tree has two versions, and a change goes from one to the other. */
function checkpointOf({ session }: WorldState, isChanged: boolean): Taken {
  const from = session.checkpoint?.digest ?? null;
  if (!isChanged || from === null) return { digest: from ?? TEXT.$text, files: 1, from, changes: [] };
  const digest = from === TEXT.$text ? OTHER_TREE : TEXT.$text;
  return { digest, files: 1, from, changes: [{ path: TEXT, change: "modified" }] };
}

export const POLICY_MOVES = {
  call_any_class: callingOne,
  call_class_twice: calling("The model makes, twice in one reply, a call", (calls) =>
    calls.filter(({ isPlain }) => isPlain).map((call) => [call, call]),
  ),
  call_after_another_session: {
    says: "Another session of the tree has acted, and the model makes a call",
    choices(state, world) {
      const replies = callingOne.choices(state, world);
      if (replies.length === 0) return [];
      return pastsAfterOthers(state, world).flatMap((policyPast) =>
        replies.map((it) => ({ ...it, policyPast })),
      );
    },
  },
  resume_after_another_session: {
    says: "Another session of the tree has acted, and the user resumes",
    choices: (state, world) =>
      state.session.phase === "interrupted"
        ? pastsAfterOthers(state, world).map((policyPast) => ({
            type: "resume",
            turnId: freshId(state, "turn"),
            policyPast,
          }))
        : [],
  },
  resume_with_new_facts: {
    says: "The user resumes, and the calls that a crash held back now match nothing",
    choices(state) {
      const { phase, calls } = state.session;
      const heldFacts = Object.fromEntries([...Object.keys(calls), OTHERS_CALL].map((id) => [id, {}]));
      return phase === "interrupted" ? [{ type: "resume", turnId: freshId(state, "turn"), heldFacts }] : [];
    },
  },
  nest_any_class: {
    says: "Code in the kernel makes a call",
    choices(state, world) {
      if (Object.keys(state.session.nestedCalls ?? {}).length >= world.bounds.nestedCalls) return [];
      const ids = { id: freshId(state, "call"), parent: freshId(state, "call", 1) };
      return callsIn(state, world).flatMap(({ tool, facts }): Choice[] => {
        const name = NestedTool.options.find((it) => it === tool);
        return name ? [{ type: "nested_call", ...ids, name, arguments: TEXT, intent: intentOf(facts) }] : [];
      });
    },
  },
  first_checkpoint: {
    says: "The first checkpoint is taken",
    choices: (state) => [{ type: "checkpoint", checkpoint: checkpointOf(state, false) }],
  },
  tree_with_checkpoint: {
    says: "The tree is read, with a checkpoint that may find a change",
    choices(state) {
      const reading = { digest: TEXT.$text, files: 1, partial: false };
      const read = { type: "tree" as const, reading, paths: TEXT, differences: [] };
      const ways = state.session.errand?.kind === "tree" ? [false, true] : [];
      return ways.map((isChanged) => ({ ...read, checkpoint: checkpointOf(state, isChanged) }));
    },
  },
  checkpoint_has_gap: {
    says: "A checkpoint fails, or has nothing to be compared with",
    choices: (state) =>
      state.session.phase === "generating"
        ? [{ error: TEXT }, { digest: OTHER_TREE, files: 1, from: null, changes: [] }].map((checkpoint) => ({
            type: "checkpoint",
            checkpoint,
          }))
        : [],
  },
  // Crashes with no checkpoint between them only lengthen the list of missed work.
  crash_once: {
    says: "The engine crashes, and the session is opened again",
    choices: ({ session }) => (session.checkpoint?.missed.length ? [] : [{ type: "open", rerunsJobs: true }]),
  },
  late_checkpoint: {
    says: "A checkpoint finds no change since the crash",
    choices: (state) =>
      state.session.checkpoint?.missed.length ? [{ type: "checkpoint", checkpoint: checkpointOf(state, false) }] : [],
  },
  running_work_edits: {
    says: "A file is changed, by whatever is running",
    choices: (state, world) =>
      mayGoOn(state, world) ? [{ type: "checkpoint", checkpoint: checkpointOf(state, true) }] : [],
  },
  another_call_edits: {
    says: "A file is edited by a call of another session",
    choices: (state, world) =>
      mayGoOn(state, world)
        ? [{ type: "checkpoint", checkpoint: { ...checkpointOf(state, true), others: [OTHERS_CALL] } }]
        : [],
  },
} satisfies Record<string, MoveKind>;
