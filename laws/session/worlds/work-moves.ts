// What running work, subagents and the clock can report.
import { MAX_MAIL } from "../../../model/calls/mail.ts";
import { NO_USAGE } from "../../../model/common/usage.ts";
import { callOf, startedCalls, workOf } from "../../../model/session/lookup.ts";
import type {
  Intent,
  NestedTool,
  RefusalFacts,
  Report,
  WorkEnd,
} from "../../../model/session/schema/facts.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { SubagentEnd } from "../../../model/session/schema/subagents.ts";
import { subagentJobs } from "../../../model/session/subagent-lookup.ts";
import { BILL, MEMORIES, MODELS, TICK_MS } from "./configs.ts";
import { DENIED, isBelowJobBound, jobsHeardOf, RUN } from "./provider-moves.ts";
import {
  type Choice,
  clockAt,
  freshId,
  hasRoom,
  type MoveKind,
  nextAlarm,
  REPORT,
  runningWork,
  TEXT,
  type World,
  type WorldState,
} from "./state.ts";

export function isBelowMailBound({ session }: WorldState, { bounds }: World): boolean {
  return hasRoom(Object.keys(session.mail).length, bounds.messages, MAX_MAIL);
}

/** A subagent's job ends with a report instead. */
function endingWork(session: SessionState): string[] {
  const work = runningWork(session).filter((id) => session.jobs[id]?.child === undefined);
  return [...work, ...Object.keys(session.nestedCalls ?? {}).map(workOf)];
}

const RETURNED: WorkEnd = { kind: "returned", exitCode: 0 };
const THREW = { kind: "threw", error: TEXT } as const;

function ending(says: string, ends: WorkEnd[], more: Partial<InputOf<"end">> = {}): MoveKind {
  return {
    says,
    choices: ({ session }) =>
      endingWork(session).flatMap((work) =>
        ends.map((end): Choice => ({ type: "end", work, end, report: REPORT, ...more })),
      ),
  };
}

const OUTSIDE = {
  inDirectory: false,
  inWritable: false,
  inHome: false,
  inLent: false,
  directoryIsInHome: false,
};
const BARRIERS: RefusalFacts[] = [
  { rule: "path", access: "write", place: OUTSIDE },
  { rule: "mount", access: "write", granted: "read_only" },
  { rule: "network", hop: { layers: [], address: "private" } },
  { rule: "protection", area: "git_hooks" },
  // No rule would have refused these, so each is an ordinary failure.
  { rule: "mount", access: "read", granted: "read_only" },
  { rule: "network", hop: { layers: [], address: "public" } },
  { rule: "network", hop: { layers: [], address: "unresolved" } },
];

const SPENDING: Report = { ...REPORT, usage: { ...NO_USAGE, output_tokens: BILL.tokens } };

export const IMAGE = { media_type: "image/png", bytes: 1, width: 1, height: 1, base64: TEXT } as const;

/** Too long for a window of one byte. */
const FULL_REPORT: Report = {
  output: { bytes: 4, lines: 2, cut: { wholeBytes: 0, wholeLines: 0, nextLineBytes: 2, splitBytes: 0 } },
  text: TEXT,
  artifact: { path: "/output", bytes: 4 },
  warnings: { count: 1, texts: [TEXT] },
  details: TEXT,
  errorLines: TEXT,
  images: [IMAGE],
  instructions: [{ path: TEXT, text: TEXT }],
  frames: {
    count: 1,
    refused: [true, false].map((seen) => ({ seen, bytes: 1, type: "served" })),
    fault: { bytes: 1, isUtf8: false, event: "unknown" },
  },
};

/** Too long for any window, and saved nowhere. */
const FLOOD: Report = {
  output: { bytes: 200_000_000, lines: 1, cut: null },
  text: TEXT,
  frames: { count: 0, refused: [], fault: null },
};

function alarm(says: string, lateMs: number, report = REPORT): MoveKind {
  return {
    says,
    choices({ session, now }) {
      const at = nextAlarm(session);
      if (at === Infinity) return [];
      const clock = clockAt(session, Math.max(now, at) + lateMs, report);
      return report === REPORT || Object.keys((clock as InputOf<"clock">).reports).length > 0 ? [clock] : [];
    },
  };
}

/** A thread can outlive the cell that started it, so the parent need not be running. */
function nesting(says: string, name: NestedTool, intent: Intent): MoveKind {
  return {
    says,
    choices(state, { bounds }) {
      const { session } = state;
      if (Object.keys(session.nestedCalls ?? {}).length >= bounds.nestedCalls) return [];
      const [cell] = runningWork(session);
      const parent = cell === undefined ? freshId(state, "call", 1) : callOf(cell);
      return [{ type: "nested_call", id: freshId(state, "call"), parent, name, arguments: TEXT, intent }];
    },
  };
}

const BIRTH = { name: null, model: MODELS.main, workspace: "shared" } as const;

function assign(state: WorldState, child_id: string, birth: InputOf<"assign">["birth"]): Choice {
  const task = { job_id: freshId(state, "job"), prompt: TEXT, label: TEXT };
  return { type: "assign", child_id, ...task, birth, running: subagentJobs(state.session).length };
}

const mayAssign = (state: WorldState, world: World) =>
  isBelowJobBound(state, world) && isBelowMailBound(state, world);
const awake = (session: SessionState) => subagentJobs(session).filter(({ child }) => !child.asleep);

const ANSWERED: SubagentEnd = {
  standing: { turn: "answered", unread: false },
  usage: { ...NO_USAGE, output_tokens: 3 },
  head: TEXT.$text,
};
const ABSENT = { kind: "absent" } as const;
const FILE = { kind: "file", version: 1, executable: false } as const;

function reporting(says: string, changes: Partial<SubagentEnd>, mayWake = true): MoveKind {
  const child = { ...ANSWERED, ...changes };
  const end: WorkEnd = child.standing.turn === "answered" ? { kind: "returned", exitCode: null } : THREW;
  return {
    says,
    choices: (state) =>
      awake(state.session).map(({ id: work }) => {
        return {
          type: "report",
          work,
          end,
          report: REPORT,
          child,
          turnId: mayWake ? freshId(state, "turn") : null,
        };
      }),
  };
}

export const WORK_MOVES = {
  work_returns: ending("The work returns", [RETURNED]),
  work_fails: ending("The work exits with an error", [{ kind: "returned", exitCode: 1 }], {
    fingerprint: TEXT.$text,
  }),
  work_throws: ending("The work throws, or dies of a signal", [THREW]),
  // Only a user's own tool has tokens, and code in the kernel cannot call one.
  work_spends_tokens: {
    says: "The work returns, having spent tokens",
    choices: ({ session }) =>
      endingWork(session)
        .filter((work) => session.nestedCalls?.[callOf(work)] === undefined)
        .map((work) => ({ type: "end", work, end: RETURNED, report: SPENDING })),
  },
  work_reports_much: ending("The work returns, with a long output, warnings and an image", [RETURNED], {
    report: FULL_REPORT,
  }),
  work_floods: ending("The work returns, with more output than any window holds", [RETURNED], {
    report: FLOOD,
  }),
  work_is_turned_back: ending(
    "The work is turned back at a path, a mount or an address",
    BARRIERS.map((barrier) => ({ ...THREW, barrier })),
  ),
  work_ends_at_deadline: {
    says: "The work returns just as its blocking budget passes",
    choices({ session }) {
      const [only, ...others] = startedCalls(session);
      const isAlone = only !== undefined && others.length === 0 && Object.keys(session.jobs).length === 0;
      const now = nextAlarm(session);
      if (!isAlone || session.phase !== "running_tools" || now !== only.startedAt + TICK_MS) return [];
      return endingWork(session).map((work) => ({ type: "end", now, work, end: RETURNED, report: REPORT }));
    },
  },
  job_ends_at_deadline: {
    says: "A job returns just as the blocking budget of whoever waits for it passes",
    choices({ session }) {
      const [only, ...others] = Object.entries(session.jobs);
      const now = nextAlarm(session);
      const isAwaited =
        only?.[1].blocking || startedCalls(session).some(({ intent }) => intent.kind === "jobs");
      if (only === undefined || others.length > 0 || !isAwaited) return [];
      return [{ type: "end", now, work: only[0], end: RETURNED, report: REPORT }];
    },
  },
  work_remembers: {
    says: "The work writes to a memory",
    choices: ({ session }) =>
      endingWork(session).flatMap((work) =>
        Object.values(MEMORIES).map((memory_id): Choice => {
          return { type: "remember", work, write: { memory_id, path: TEXT, sha256: TEXT.$text, bytes: 1 } };
        }),
      ),
  },
  stale_reports: {
    says: "Word comes of work that has already ended",
    choices(state) {
      const work = freshId(state, "job");
      const write = { memory_id: MEMORIES.writable, path: TEXT, sha256: TEXT.$text, bytes: 1 };
      return [
        { type: "end", work, end: RETURNED, report: REPORT },
        { type: "report", work, end: RETURNED, report: REPORT, child: ANSWERED, turnId: null },
        { type: "remember", work, write },
        { type: "stop_job", job: work },
        ...(state.session.errand
          ? []
          : ([{ type: "stop_processes" }, { type: "processes_stopped", testsFollow: true }] as const)),
        { type: "dismiss", child_id: freshId(state, "session", 1) },
      ];
    },
  },
  protected_file_changes: {
    says: "A git hook has been planted, and the engine removes it",
    choices(state, world) {
      const facts = {
        area: "git_hooks",
        existed: false,
        exists: true,
        differs: true,
        isParsed: false,
      } as const;
      return isBelowMailBound(state, world)
        ? [{ type: "protected", changes: [{ path: TEXT, facts }], unlisted: 0 }]
        : [];
    },
  },

  nest: nesting("Code in the kernel runs a command", "bash", RUN),
  nest_read: nesting("Code in the kernel reads a file", "read_file", RUN),
  nest_grep: nesting("Code in the kernel searches files", "grep_files", RUN),
  nest_glob: nesting("Code in the kernel lists files", "glob_files", RUN),
  nest_spawn: nesting("Code in the kernel asks for a subagent", "spawn_agent", {
    ...RUN,
    children: "directs",
  }),
  nest_collect: nesting("Code in the kernel waits for subagents", "agents", { ...RUN, children: "awaits" }),
  nest_garbled: nesting("Code in the kernel makes a request with bad arguments", "bash", {
    kind: "malformed",
  }),
  nest_denied: nesting("Code in the kernel asks for a denied command", "bash", DENIED),

  // A cell can ask at any moment, so a spawn needs no call.
  spawn: {
    says: "A subagent is asked for",
    choices: (state, world) =>
      state.children.length < world.bounds.subagents && mayAssign(state, world)
        ? [assign(state, freshId(state, "session", 1), BIRTH)]
        : [],
  },
  // The engine does not ask again for a subagent that it knows to have reported.
  spawn_again: {
    says: "A call that runs again asks for the same subagent",
    choices: (state) => subagentJobs(state.session).map(({ child }) => assign(state, child.id, BIRTH)),
  },
  reassign: {
    says: "A subagent is given a further task",
    choices: (state, world) =>
      mayAssign(state, world) ? state.children.map((id) => assign(state, id, null)) : [],
  },
  dismiss: {
    says: "The model cancels a subagent",
    choices: ({ session }) =>
      subagentJobs(session).map(({ child }) => ({ type: "dismiss", child_id: child.id })),
  },
  // It claims each report whether or not that is still in the mail.
  collect_returns: {
    says: "The wait for subagents returns their reports",
    choices: ({ session }) =>
      endingWork(session)
        .filter((work) => session.calls[callOf(work)]?.name === "agents")
        .map((work) => ({
          type: "end",
          work,
          end: RETURNED,
          report: { ...REPORT, collected: jobsHeardOf(session) },
        })),
  },
  child_answers: reporting("A subagent answers", {}),
  child_answers_closing_parent: reporting("A subagent answers, while its parent is closing", {}, false),
  child_spends: reporting("A subagent answers, having spent dollars", {
    spend: { usd: BILL.usd, unpriced: 0 },
  }),
  child_hands_back: reporting("A subagent answers, and hands back a new file", {
    handBack: { paths: TEXT, conflicts_folder: "/", facts: [{ base: ABSENT, parent: ABSENT, child: FILE }] },
  }),
  child_gives_up: reporting("A subagent ends with its work unfinished", {
    standing: { turn: "cancelled", unread: false },
    unfinished: { paths: TEXT, folder: "/" },
  }),

  alarm: alarm("The next alarm falls due", 0),
  late_alarm: alarm("The clock is read late, with several alarms due", 10 * TICK_MS),
  alarm_after_spending: alarm("The next alarm falls due, and the work has spent tokens", 0, SPENDING),
  alarm_after_flood: alarm("The next alarm falls due, and the work has written a great deal", 0, FLOOD),
  alarm_after_progress: alarm("The next alarm falls due, and the subagent has made progress", 0, {
    ...REPORT,
    quietMs: TICK_MS,
  }),
  time_passes: {
    says: "A second passes",
    choices: ({ session, now }) =>
      now + TICK_MS < nextAlarm(session) ? [{ type: "unseen", change: { now: now + TICK_MS } }] : [],
  },
} satisfies Record<string, MoveKind>;
