// Worlds with policies in force: how one is made, for a user's file too, and the built-in ones.
import { command, tool } from "../../../model/policies/atoms.ts";
import { compile } from "../../../model/policies/compile.ts";
import type { Policy } from "../../../model/policies/definition.ts";
import type { CallFacts } from "../../../model/policies/facts.ts";
import { userCodeOf } from "../../../model/policies/remembered.ts";

import type { Config } from "../../../model/session/schema/config.ts";
import type { ToolTraits } from "../../../model/session/schema/facts.ts";
import { allOf, anyOf, atLeast, happened, not, passed, policy, remember } from "../../policy.ts";
import { configWith, SUBAGENTS, TOOLS } from "./configs.ts";
import { type CallClass, TEXT, type World, type WorldPolicies } from "./state.ts";
import type { Move } from "./steps.ts";

/** A tool that only a policy names is taken for a user's own, which may become a job and run again after a crash. */
function toolsFor(calls: readonly CallClass[]): ToolTraits[] {
  const slow = TOOLS.find(({ name }) => name === "slow") as ToolTraits;
  const others = new Set(
    calls.map((call) => call.tool).filter((it) => !TOOLS.some(({ name }) => name === it)),
  );
  return [...TOOLS, ...[...others].map((name) => ({ ...slow, name }))];
}

export interface PolicyWorldParts extends Pick<World<Move>, "name" | "moves" | "target" | "targets"> {
  rules: NonNullable<Config["policies"]>;
  policies: WorldPolicies;
  /** After the first checkpoint and the user's message. */
  opening?: Move[];
  /** Jobs multiply the states, and need a second round to matter. */
  hasJobs?: boolean;
  more?: Partial<Config>;
}

export function policyWorld({
  rules,
  opening = [],
  moves,
  hasJobs = false,
  more,
  ...parts
}: PolicyWorldParts): World<Move> {
  const tools = toolsFor(parts.policies.calls).map((it) => ({ ...it, detaches: it.detaches && hasJobs }));
  return {
    ...parts,
    config: configWith(
      { maxRounds: hasJobs ? 2 : 1 },
      { tools, policies: rules, checkpoints: true, ...more },
    ),
    bounds: { jobs: 1, messages: 1, subagents: 1, nestedCalls: 1 },
    opening: ["first_checkpoint", "message", ...opening],
    moves: ["resume", "answer", "work_changes_nothing", "alarm", ...moves],
  };
}

const callOf = (tool: string, words: string, facts: CallFacts): CallClass => ({
  tool,
  words,
  facts,
  isPlain: !facts.unknown && !facts.times,
});

/** Matches get their ids in the order of first use: m0, m1 and so on. */
function inForce(policies: Record<string, Policy>, calls: CallClass[]) {
  const named = Object.entries(policies).map(([name, policy]) => ({ name, policy }));
  const { rules, remembered } = compile(named, () => TEXT);
  return { rules, policies: { calls, code: userCodeOf(remembered) } };
}

const [PUSH, TEST] = [command("git push"), command("npm test")];
const PUSHES = callOf("bash", "pushes", { yes: ["m0"] });
const TESTS = callOf("bash", "runs the tests", { yes: ["m1"] });
const TESTED = { tested: policy({ says: "test first", deny: PUSH, unless: passed(TEST) }) };

const SEND = tool("slow");
const SENDS = callOf("slow", "sends", { yes: ["m0"] });

/** The first is `passed(npm test)` in the general form. */
const REMEMBERED = inForce(
  {
    tested: policy({
      says: "test first",
      deny: PUSH,
      unless: remember({
        says: "the tests have passed",
        watches: { test: TEST },
        start: null as string | true | null,
        step(latest, event) {
          if (event.type === "changed") return null;
          if (event.type === "started") return event.id;
          return event.id === latest ? event.success || null : latest;
        },
        holds: (latest) => latest === true,
      }),
    }),
  },
  [PUSHES, TESTS],
);

export const REMEMBERING_CODE = REMEMBERED.policies.code;

const DETOURS = inForce(
  {
    once: policy({ says: "send once", deny: SEND, when: atLeast(1, SEND) }),
    no_leak: policy({
      says: "no leak",
      deny: SEND,
      when: allOf(happened(tool("read_file")), not(happened(PUSH))),
    }),
  },
  [SENDS, callOf("read_file", "reads a secret", { yes: ["m1"] })],
);

const IN_A_COPY = inForce(
  { sent: policy({ says: "send first", deny: anyOf(PUSH, TEST), unless: passed(SEND) }) },
  [callOf("slow", "sends", { yes: ["m2"] })],
);

const FEW = { few: policy({ says: "send twice", deny: SEND, when: atLeast(2, SEND) }) };

/** A policy is added while the call is a job. */
function adding(name: string, call: CallClass): World<Move> {
  const under = (policies: Record<string, Policy>): World<Move> =>
    policyWorld({
      name,
      ...inForce(policies, [call]),
      hasJobs: true,
      opening: ["call_any_class", "alarm"],
      moves: ["crash_before_checkpoint", "add_policies"],
    });
  const added = policy({ says: "never push", deny: PUSH });
  const counting = policy({ says: "test once", deny: TEST, when: happened(TEST) });
  return { ...under(FEW), otherConfigs: [under({ ...FEW, added, counting }).config] };
}

export const POLICY_WORLDS: World<Move>[] = [
  adding("policy_added", SENDS),
  adding("policy_added_to_an_unread_job", callOf("slow", "matches nothing", {})),
  policyWorld({
    name: "policy_tests",
    ...inForce(TESTED, [PUSHES, TESTS]),
    hasJobs: true,
    moves: [
      "call_any_class",
      "work_fails_unchanged",
      "running_work_edits",
      "background_edits",
      "another_call_edits",
    ],
  }),
  policyWorld({
    name: "policy_inexact_tests",
    ...inForce(TESTED, [
      TESTS,
      callOf("bash", "pipes the tests", { yes: ["m1"], inexact: { m1: "pipeline" } }),
      callOf("bash", "may push or run the tests", { unknown: { m0: "program", m1: "program" } }),
    ]),
    moves: ["call_any_class", "call_after_another_session", "fork"],
  }),
  policyWorld({
    name: "policy_checkpoints",
    ...inForce(TESTED, [PUSHES, TESTS]),
    more: { readsTree: true },
    hasJobs: true,
    moves: ["call_any_class", "tree_kept", "tree_edited", "checkpoint_has_gap"],
  }),
  policyWorld({
    name: "policy_reads_after_tests",
    ...inForce(TESTED, [TESTS, callOf("read_file", "needs the tests", { yes: ["m0"] })]),
    more: { readsTree: true },
    moves: ["call_class_twice", "tree_kept"],
  }),
  policyWorld({
    name: "policy_caps",
    ...inForce({ cap: policy({ says: "two at most", deny: PUSH, when: atLeast(2, PUSH) }) }, [
      PUSHES,
      callOf("bash", "pushes twice", { yes: ["m0"], times: { m0: 2 } }),
    ]),
    moves: ["call_class_twice", "call_after_another_session", "nest_any_class", "call_read"],
  }),
  policyWorld({
    name: "policy_rewinds",
    ...DETOURS,
    target: "message",
    moves: ["call_any_class", "rewind", "fork"],
  }),
  policyWorld({
    name: "policy_reruns",
    ...DETOURS,
    hasJobs: true,
    opening: ["call_any_class"],
    moves: ["crash_before_checkpoint", "resume_after_another_session", "resume_with_new_facts"],
  }),
  policyWorld({
    name: "policy_late_changes",
    ...IN_A_COPY,
    rules: { ...IN_A_COPY.rules, directory: "copy" },
    hasJobs: true,
    opening: ["call_any_class"],
    target: "call_any_class",
    moves: ["crash_before_checkpoint", "running_work_edits", "rewind"],
  }),
  policyWorld({
    name: "policy_subagents",
    ...inForce({ once: policy({ says: "push once", deny: anyOf(PUSH, TEST), when: happened(PUSH) }) }, [
      PUSHES,
    ]),
    more: SUBAGENTS,
    moves: ["call_any_class", "spawn", "child_answers"],
  }),
  policyWorld({
    name: "policy_remembered",
    ...REMEMBERED,
    policies: { ...REMEMBERED.policies, isReplayed: true },
    moves: ["call_any_class", "nest_any_class", "work_fails_unchanged", "another_call_edits"],
  }),
].map((world) => ({ ...world, isSmall: true }));
