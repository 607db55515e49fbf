// What every record promises, and how a session is set up.
import { NO_USAGE } from "../../../model/common/usage.ts";
import { alarmsOf } from "../../../model/session/clock.ts";
import { NEW_SESSION } from "../../../model/session/evolve.ts";
import { UNMEASURED } from "../../../model/session/schema/compaction.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { same } from "../../law.ts";
import type { SessionRecord } from "../../session-law.ts";
import { deliveredBy } from "../reading.ts";
import { estimateOf } from "./compaction.ts";
import { eventOf, mailCount, shows, slotAfter } from "./facts.ts";
import { routeLaw } from "./form.ts";

const EVENTS_OF_RULES: Partial<Record<Event["rule"], Event["type"][]>> = {
  session: ["session.created", "session.configured", "provider.unlisted"],
  rewind: ["session.rewound", "session.forked", "session.left", "rewind.completed", "job.recalled"],
  turn: ["turn.started", "turn.resumed", "turn.interrupted", "errand.abandoned"],
  "next-move": ["turn.waiting", "turn.completed"],
  stop: ["turn.stopping", "turn.killing"],
  mail: ["input.message"],
  reply: ["output.message.completed", "input.reminder"],
  answer: ["input.correction"],
  usage: ["provider.warning"],
  retry: ["provider.retrying"],
  fallback: ["provider.fallback"],
  omission: ["context.omitted"],
  progress: ["input.advice"],
  compaction: ["context.overflowed", "context.measuring", "context.measured", "context.compacted"],
  summary: ["context.summarizing", "context.summarized"],
  budget: ["budget.debited", "budget.warning", "budget.paused", "budget.exhausted", "budget.resumed"],
  "tool-call": ["tool.started", "tool.call_requested", "job.interrupted", "job.restarted"],
  wait: ["tool.wait_expired", "job.detached"],
  job: ["job.started", "job.killing", "job.ended"],
  "task-timer": [
    "processes.stopping",
    "processes.killing",
    "processes.stopped",
    "verify.stopping",
    "verify.killing",
  ],
  changes: ["tree.reading", "tree.read"],
  checkpoint: ["checkpoint.taken", "checkpoint.failed", "checkpoint.missed", "files.changed"],
  verify: ["verify.started", "verify.completed", "input.findings"],
  mount: ["memory.written"],
  protection: ["protected.restored"],
  undo: ["undo.refused", "undo.started", "undo.completed"],
  approval: [
    "approval.requested",
    "approval.decided",
    "approval.withdrawn",
    "child.asking",
    "turn.blocked",
    "turn.unblocked",
    "turn.suspended",
  ],
  program: ["program.judged"],
  written: ["writes.judged", "writes.handled", "writes.applying"],
  merge: ["child.merged"],
};

const RULE_OF = new Map(
  Object.entries(EVENTS_OF_RULES).flatMap(([rule, types]) => types.map((type) => [type, rule])),
);

/** The laws about results and early ends say which rule those name. */
function ruleOf({ type, rule, data }: Event): string {
  switch (type) {
    case "job.stopping":
      return data.reason === "rewind" ? "rewind" : "job";
    case "input.refused":
      return data.cause === "too_many_jobs" ? "batch" : "mail";
    case "output.message.started":
      return data.attempt === 1 ? "next-move" : "retry";
    case "output.message.discarded":
      return data.cause === "interrupted" ? "turn" : "retry";
    default:
      return RULE_OF.get(type) ?? (type.startsWith("child.") ? "child" : rule);
  }
}

export const event_names_the_rule_that_made_it = routeLaw({
  says: "each event names the rule that decided it, so that an explanation points to the right one",
  restates: true,
  afterAny: ({ events }) => events.every((event) => event.rule === ruleOf(event)),
});

const REMINDERS = ["input.reminder", "input.correction", "input.advice", "input.findings"];

const TABLES = ["calls", "nestedCalls", "jobs", "mail"] as const;

function isAssigned({ before, events, after }: SessionRecord, name: (typeof TABLES)[number]): boolean {
  if (events.every(({ next }) => next[name] === undefined)) return after[name] === before[name];
  const table: Record<string, unknown> = after[name] ?? {};
  const keys = [before[name], table, ...events.map(({ next }) => next[name])].flatMap((it) =>
    Object.keys(it ?? {}),
  );
  return keys.every((key) => {
    const last = events.findLast(({ next }) => next[name]?.[key] !== undefined)?.next ?? before;
    return table[key] === (last[name]?.[key] ?? undefined);
  });
}

export const state_is_what_the_events_assign = routeLaw({
  says: "the open calls, jobs and mail are exactly those that events have added and not removed, and a delivery empties the mail",
  otherwise(event, { before }) {
    const { mail } = event.next;
    if (REMINDERS.includes(event.type)) return same(mail, { [before.sequence + 1]: { kind: "reminder" } });
    const delivered = deliveredBy(event)?.length;
    if (delivered === undefined) return true;
    return delivered === 0 ? mail === undefined : Object.keys(mail ?? {}).length === mailCount(before);
  },
  afterAny: (record) =>
    record.after.sequence === record.before.sequence + record.events.length &&
    TABLES.every((name) => isAssigned(record, name)),
});

const UNUSED: Partial<SessionState> = {
  phase: "idle",
  usage: NO_USAGE,
  iterations: 0,
  rounds: 0,
  reminders: 0,
  replyOwed: false,
  warnedOfShortfall: false,
  runStartedAt: 0,
  waitingSince: 0,
};

export const new_session_has_done_nothing = routeLaw({
  says: "a new session records its setup, its sandbox and its parent, and starts idle with every count at zero",
  after: {
    create(record) {
      const { name, setup, config } = record.input;
      const event = eventOf(record, "session.created");
      const contextTokens = config.compaction && estimateOf(setup.system, setup.tools, setup.settings);
      return (
        same(event?.data, { name, ...setup, sandbox: config.sandbox, parent_id: config.origin?.parent }) &&
        same(event?.next, { config, contextTokens }) &&
        shows(record.after, UNUSED)
      );
    },
  },
});

export const session_is_nothing_before_its_creation = routeLaw({
  says: "before its creation a session has no events and no alarms",
  worlds: ["replies"],
  inState: () => NEW_SESSION.sequence === 0 && alarmsOf(NEW_SESSION).length === 0,
});

export const new_settings_outdate_only_what_they_change = routeLaw({
  says: "new settings judge each held call anew, and drop a learned window, a size or a test run only if it was taken under settings that have changed",
  on: {
    "session.configured"(event, { before, config: earlier, input }) {
      const given = input.type === "fork" ? input.latest : input.type === "configure" && input;
      if (!given) return false;
      const { setup, config } = given;
      const [intents, added] = input.type === "configure" ? [input.intents, input.added] : [];
      const calls = Object.entries(before.calls).map(([id, call]) => [
        id,
        { ...call, intent: intents?.[id] ?? call.intent },
      ]);
      const keepsWindows = !before.windows || same(earlier.compaction?.windows, config.compaction?.windows);
      const keepsTests = !("verifying" in before) || earlier.verify?.command === config.verify?.command;
      return (
        same(event.data, { ...setup, sandbox: config.sandbox, note: event.next.mail && added?.note }) &&
        shows(event.next, {
          config,
          calls: intents && Object.fromEntries(calls),
          windows: keepsWindows ? undefined : {},
          verifying: keepsTests ? undefined : null,
        }) &&
        (Boolean(earlier.compaction) ||
          (slotAfter(event, before, "contextTokens") ?? UNMEASURED) === UNMEASURED)
      );
    },
  },
  after: { configure: ({ input, after }) => after.config === input.config },
});
