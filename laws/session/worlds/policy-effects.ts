// The worlds in which policies judge what a call does once it has started: its programs and its writes.

import { command, writes } from "../../../model/policies/atoms.ts";
import { compile } from "../../../model/policies/compile.ts";
import type { Policy } from "../../../model/policies/definition.ts";
import type { CallFacts } from "../../../model/policies/facts.ts";
import type { Taken } from "../../../model/session/schema/checkpoints.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { allOf, atLeast, happened, not, policy, remember } from "../../policy.ts";
import type { APPROVAL_MOVES } from "./approval-moves.ts";
import { compacting, configWith, SUBAGENTS } from "./configs.ts";
import { callingAny, type PROVIDER_MOVES, RUN } from "./provider-moves.ts";
import { type Choice, fixedId, type MoveKind, TEXT, type World } from "./state.ts";
import type { USER_MOVES } from "./user-moves.ts";
import { isBelowMailBound, WORK_MOVES } from "./work-moves.ts";

const says = "as written";

/** The matches get their ids in the order in which they first appear. */
function under(written: Policy[], ...parts: Partial<Config>[]): Config {
  const named = written.map((each, at) => ({ name: `law_${at}`, policy: each }));
  return configWith({ maxRounds: 1 }, { policies: compile(named, () => TEXT).rules }, ...parts);
}

const seen = (watched: Policy["match"]) =>
  remember({ says, watches: { watched }, start: false, step: () => true, holds: (was) => was });

const PROGRAM_POLICIES = [
  policy({ says, ask: command("deploy") }),
  policy({ says, deny: command("post"), when: atLeast(2, command("post")) }),
  policy({
    says,
    deny: not(command("git status")),
    when: happened(command("fetch")),
    unless: seen(command("fetch")),
  }),
];
const [DEPLOY, POST, STATUS, FETCH] = ["m0", "m1", "m2", "m3"];

const WRITE_POLICIES = [
  policy({ says, deny: writes("test") }),
  policy({ says, ask: writes("ci") }),
  policy({ says, deny: writes("news"), when: atLeast(1, writes("news")) }),
  policy({ says, deny: command("post"), when: happened(writes("log")), unless: seen(writes("log")) }),
];
const [TEST, CI, NEWS, POSTS, LOG] = ["m0", "m1", "m2", "m3", "m4"];

/** They are about all that one call did, and the second has nothing to say of a write that matches the first alone. */
const JOINT_POLICIES = [
  policy({ says, deny: allOf(writes("test"), writes("ci")) }),
  policy({ says, ask: allOf(writes("news"), not(command("post"))) }),
  policy({ says, deny: writes("log"), when: atLeast(2, writes("log")) }),
  policy({ says, ask: writes("ci") }),
];

function calling(what: string, name: string, all: CallFacts[]): MoveKind {
  return callingAny(what, () => all.map((facts) => [[name, { ...RUN, facts }]]));
}

function starting(what: string, programs: [facts: CallFacts, named: string][]): MoveKind {
  return {
    says: what,
    choices: ({ session }) =>
      [null, fixedId("call", 1), ...Object.keys(session.judgedCalls ?? {})].flatMap((call) =>
        programs.map(
          ([facts, named]): Choice => ({
            type: "program",
            argv: TEXT,
            cwd: TEXT,
            call,
            facts,
            named: [named],
          }),
        ),
      ),
  };
}

function checkpointOf(session: SessionState, more: Partial<Taken> = {}): Taken {
  const changes = [{ path: TEXT, change: "modified" as const }];
  return { digest: TEXT.$text, files: 1, from: session.checkpoint?.digest ?? null, changes, ...more };
}

/** The engine carries a verdict out before it takes another checkpoint. */
function finding(what: string, files: string[][], more: Partial<Taken> = {}): MoveKind {
  return {
    says: what,
    choices(state, world) {
      const { pending = [], calls = {} } = state.session.deniedWrites ?? {};
      const isFull = Object.values(calls).some(({ question }) => (question?.changes.length ?? 0) > 1);
      if (pending.length > 0 || isFull || !isBelowMailBound(state, world)) return [];
      return files.map((atoms): Choice => {
        const written = atoms.map((atom, at) => ({
          facts: { yes: [atom], ...(atom === LOG && { values: {} }) },
          files: [{ from: at, to: at + 1 }],
        }));
        return { type: "checkpoint", checkpoint: checkpointOf(state.session, { written, ...more }) };
      });
    },
  };
}

export const POLICY_EFFECT_MOVES = {
  call_naming_programs: calling("The model runs a command that names a program", "bash", [
    { yes: [DEPLOY, STATUS] },
    { yes: [POST, STATUS], times: { [POST]: 2 } },
    {},
  ]),
  call_naming_none: calling("The model runs a command that names no program", "bash", [{ yes: [STATUS] }]),
  program_starts: starting("A named program is about to start", [
    [{ yes: [DEPLOY] }, DEPLOY],
    [{ yes: [POST] }, POST],
    [{}, POST],
  ]),
  other_program_starts: starting(
    "A program is about to start that is only remembered, or matches through `not`",
    [
      [{ yes: [FETCH] }, FETCH],
      [{ unknown: { [FETCH]: "argument" } }, FETCH],
      [{}, STATUS],
    ],
  ),
  call_writing: calling("The model asks a file tool for a write that a policy counts", "write_file", [
    { yes: [LOG] },
  ]),
  call_posting: calling("The model runs a command that policies about writes name", "bash", [
    { yes: [POSTS], times: { [POSTS]: 2 } },
  ]),
  call_writing_asked: calling(
    "The model runs a command that names a write about which a policy asks",
    "bash",
    [{ yes: [CI] }],
  ),
  takes_first_checkpoint: {
    says: "The engine takes a first checkpoint",
    choices: ({ session }) => [{ type: "checkpoint", checkpoint: checkpointOf(session) }],
  },
  work_returns_unchanged: {
    says: "The work returns, with a checkpoint that finds nothing new",
    choices: (state, world) =>
      WORK_MOVES.work_returns
        .choices(state, world)
        .map((end) => ({ ...end, checkpoint: checkpointOf(state.session, { changes: [] }) }) as Choice),
  },
  denied_write_found: finding("A checkpoint shows a write that is denied", [[TEST]]),
  asked_write_found: finding("A checkpoint shows a write about which a policy asks", [[CI]]),
  counted_writes_found: finding("A checkpoint shows writes that policies count", [
    [NEWS],
    [LOG],
    [TEST, LOG],
  ]),
  joint_writes_found: finding("A checkpoint shows writes that a policy judges together", [
    [TEST, CI],
    [NEWS, CI],
    [LOG, LOG],
  ]),
  background_write_found: finding(
    "A checkpoint shows writes that a background process may have made",
    [[TEST, LOG]],
    {
      background: true,
    },
  ),
  hand_back_found: finding("A checkpoint shows what a subagent has handed back", [[TEST], [CI], [NEWS]], {
    handBack: true,
  }),
  writes_handled: {
    says: "The engine has carried out a verdict on writes, in full or in part",
    choices: () => [
      { type: "writes_handled", note: TEXT, kept_at: TEXT, shown: TEXT, failures: 0 },
      { type: "writes_handled", note: TEXT, failures: 1 },
    ],
  },
} satisfies Record<string, MoveKind>;

type Move = keyof (typeof POLICY_EFFECT_MOVES &
  typeof APPROVAL_MOVES &
  typeof USER_MOVES &
  typeof WORK_MOVES &
  typeof PROVIDER_MOVES);

const ONE = { jobs: 1, messages: 1, subagents: 1, nestedCalls: 1 };
const FAIR = ["resume", "answer", "work_returns", "alarm", "question_expires"] as const;
const FAIR_WITH_CHECKPOINTS = [
  "resume",
  "answer",
  "work_returns_unchanged",
  "alarm",
  "question_expires",
] as const;
const JUDGES_WRITES = { checkpoints: true, judgesWrites: true } as const;

export const POLICY_EFFECT_WORLDS: World<Move>[] = [
  {
    name: "programs",
    config: under(PROGRAM_POLICIES, { shims: true }),
    bounds: ONE,
    opening: ["message"],
    moves: [...FAIR, "call_naming_programs", "approve", "program_starts"],
  },
  {
    name: "programs_of_earlier_calls",
    config: under(PROGRAM_POLICIES, { shims: true }),
    bounds: ONE,
    opening: ["message", "call_naming_programs", "approve", "work_returns", "message"],
    moves: [...FAIR, "call_naming_none", "program_starts", "other_program_starts"],
  },
  {
    name: "denied_writes",
    config: under(WRITE_POLICIES, JUDGES_WRITES),
    bounds: ONE,
    opening: ["takes_first_checkpoint", "message", "call_bash"],
    moves: [
      ...FAIR_WITH_CHECKPOINTS,
      "denied_write_found",
      "asked_write_found",
      "writes_handled",
      "work_throws",
      "approve",
      "cancel",
      "crash",
    ],
  },
  {
    name: "counted_writes",
    config: under(WRITE_POLICIES, JUDGES_WRITES, compacting({ proactive: false })),
    bounds: ONE,
    opening: ["takes_first_checkpoint", "message", "call_bash"],
    moves: [...FAIR_WITH_CHECKPOINTS, "counted_writes_found", "background_write_found", "writes_handled"],
  },
  {
    name: "joint_writes",
    config: under(JOINT_POLICIES, JUDGES_WRITES),
    bounds: ONE,
    opening: ["takes_first_checkpoint", "message", "call_posting"],
    moves: [...FAIR_WITH_CHECKPOINTS, "joint_writes_found", "writes_handled"],
  },
  {
    name: "writes_of_an_approved_call",
    config: under(JOINT_POLICIES, JUDGES_WRITES),
    bounds: ONE,
    opening: ["takes_first_checkpoint", "message", "call_writing_asked", "approve"],
    moves: [...FAIR_WITH_CHECKPOINTS, "joint_writes_found", "writes_handled"],
  },
  {
    name: "asked_writes_of_an_import",
    config: under(WRITE_POLICIES, JUDGES_WRITES),
    bounds: ONE,
    opening: ["takes_first_checkpoint", "message", "call_bash", "asked_write_found", "writes_handled"],
    moves: [...FAIR_WITH_CHECKPOINTS, "approve", "deny_question", "close", "open_imported"],
  },
  {
    name: "writes_of_file_tools",
    config: under(WRITE_POLICIES, JUDGES_WRITES),
    bounds: ONE,
    opening: ["takes_first_checkpoint", "message", "call_writing"],
    moves: [...FAIR_WITH_CHECKPOINTS, "counted_writes_found", "writes_handled"],
  },
  {
    name: "writes_of_others",
    config: under(WRITE_POLICIES, JUDGES_WRITES, SUBAGENTS),
    bounds: { ...ONE, jobs: 2 },
    opening: ["takes_first_checkpoint", "message", "spawn", "command"],
    moves: [
      ...FAIR_WITH_CHECKPOINTS,
      "child_answers",
      "denied_write_found",
      "hand_back_found",
      "writes_handled",
    ],
  },
];
