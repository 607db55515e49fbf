// The calls that a world's policies can tell apart, what other sessions of the tree do meanwhile, and changes to files.
import { NO_CALLS } from "../../../model/policies/at-least.ts";
import type { CallFacts } from "../../../model/policies/facts.ts";
import { memoryAfter, type PastEvent } from "../../../model/policies/memory.ts";
import { judge } from "../../../model/policies/verdict.ts";
import type { CheckpointFacts } from "../../../model/session/schema/checkpoints.ts";
import { type Intent, NestedTool } from "../../../model/session/schema/facts.ts";
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { PolicyPast } from "../../../model/session/schema/policies.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { bringing, EDIT, found } from "./checkpoint-moves.ts";
import { callingAny, RUN } from "./provider-moves.ts";
import {
  type CallClass,
  type Choice,
  fixedId,
  freshId,
  type MoveKind,
  runningWork,
  TEXT,
  type World,
  type WorldState,
} from "./state.ts";
import { TASK_MOVES } from "./task-moves.ts";
import { USER_MOVES } from "./user-moves.ts";
import { WORK_MOVES } from "./work-moves.ts";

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
  const context = {
    rules: config.policies,
    code: world.policies.code,
    directory: config.policies.directory ?? "",
  };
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

function checkpoints(
  says: string,
  factsIn: (state: WorldState, world: World) => CheckpointFacts[],
): MoveKind {
  return {
    says,
    choices: (state, world) =>
      factsIn(state, world).map((checkpoint) => ({ type: "checkpoint", checkpoint })),
  };
}

/** What the added policies make of the past: less than is known of the first condition, and a call for the second. */
const ADDED = { note: TEXT, memory: { tallies: { c0: NO_CALLS, c1: { sure: 1, possible: 1 } } } };

const unchanged = (session: SessionState) => [found(session)];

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
  add_policies: {
    says: "The session is opened with more policies",
    choices: (state, world) =>
      state.session.config === world.config
        ? USER_MOVES.reconfigure.choices(state, world).map((choice) => ({ ...choice, added: ADDED }))
        : [],
  },
  nest_any_class: {
    says: "Code in the kernel makes a call",
    choices(state, world) {
      if (Object.keys(state.session.nestedCalls ?? {}).length >= world.bounds.nestedCalls) return [];
      // There is a kernel only once the model has replied.
      if (runningWork(state.session).length === 0 && state.session.phase !== "answered") return [];
      const ids = { id: freshId(state, "call"), parent: freshId(state, "call", 1) };
      return callsIn(state, world).flatMap(({ tool, facts }): Choice[] => {
        const name = NestedTool.options.find((it) => it === tool);
        return name ? [{ type: "nested_call", ...ids, name, arguments: TEXT, intent: intentOf(facts) }] : [];
      });
    },
  },
  work_changes_nothing: bringing("The work returns", WORK_MOVES.work_returns, unchanged),
  work_fails_unchanged: bringing("The work exits with an error", WORK_MOVES.work_fails, unchanged),
  tree_edited: bringing("A checkpoint finds that the tree has changed", TASK_MOVES.tree_same, (session) => [
    found(session, { changes: EDIT }),
  ]),
  first_checkpoint: checkpoints("The first checkpoint is taken", ({ session }) => unchanged(session)),
  checkpoint_has_gap: checkpoints("A checkpoint fails, or has nothing to be compared with", ({ session }) =>
    session.phase === "generating"
      ? [{ error: TEXT }, { ...found(session, { changes: EDIT }), from: null, changes: [] }]
      : [],
  ),
  running_work_edits: checkpoints("A file is changed, by whatever is running", (state, world) =>
    mayGoOn(state, world) ? [found(state.session, { changes: EDIT })] : [],
  ),
  background_edits: checkpoints("A file is changed while a process is left in the background", (state) => [
    found(state.session, { changes: EDIT, background: true }),
  ]),
  another_call_edits: checkpoints("A file is edited by a call of another session", (state, world) =>
    mayGoOn(state, world) ? [found(state.session, { changes: EDIT, others: [OTHERS_CALL] })] : [],
  ),
} satisfies Record<string, MoveKind>;
