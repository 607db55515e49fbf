// The mutants of model/session/ that decide as the original does, on every input that the engine can give.
const GUARD =
  "it only changes whether or how the code throws, in a case that every_input_is_decided shows never to arise";
const UNREACHED = "no session gets there, for the reason in laws/session/worlds/unreachable.ts";
const READY = "only a passed deadline is asked about, and that detaches whether or not the end is ready";
const REPORT = "a report is used only past its deadline, and the loop brings one for each alarm that is due";
const FIELD = "the other kinds lack the field, and a missing value is treated as the alternative is";
const STATUS =
  "only the status of the settled call is read, and that depends on neither its progress nor its attempts";
const AS_GIVEN =
  "a yes and a no are both journaled as they were given, so only expiry and absence are told apart";
const VERSIONS = "the versions of a past need only rise";
const VERSION = "no decision reads it: the engine stamps records with it, and the frozen journals test that";

export const EQUIVALENT_IN_SESSION: Record<string, string> = {
  'approvals takeAnswer: "" -> "stopping"': "any text will do that is the id of no call",
  "approvals takeAnswer: input.answer.approved -> true": AS_GIVEN,
  "approvals takeAnswer: input.answer.approved -> false": AS_GIVEN,
  'approvals takeAnswer: "approve" -> "deny"': AS_GIVEN,
  'approvals takeAnswer: "deny" -> "ignored"': AS_GIVEN,
  "checkpoints recordCheckpoint: from !== null && from !== latest -> false": GUARD,
  'checkpoints recordCheckpoint: "a checkpoint was compared with a tree that is not the session\'s lates -> "checkpoint.taken"':
    GUARD,
  'policies describeJudgement: "the session has no policies" -> "policy.judged"': GUARD,
  "policy-past newsIn: policyPast === undefined && heldFacts === undefined -> false":
    "it only saves assigning nothing",
  'policy-past changeIn: taken !== undefined && "from" in taken -> ||':
    "a checkpoint is taken only from an input that brings one which has succeeded",
  "judged-calls pastWith: context === undefined -> false": UNREACHED,
  "policy-past NO_PAST: 0 -> 1": VERSIONS,
  "policy-past pastAfter: 1 -> 2": VERSIONS,
  "policy-past pastAfter: context === undefined -> false": UNREACHED,
  'policy-past changeIn: "checkpoint" in input -> true': UNREACHED,
  "policies describeJudgement: context === undefined -> false": GUARD,
  "policies describeJudgement: machine === undefined -> false": UNREACHED,
  "policies uncountedAfter: JSON.stringify(uncounted) === JSON.stringify(state.uncounted ?? {}) -> false":
    "it only assigns what the state already holds",
  'advance generate: "before_request" -> "waiting_for_jobs"':
    'the word is only ever compared with "before_answer"',
  "budgets checkBudgets: !reason -> false": GUARD,
  'budgets checkBudgets: "the budgets refuse the request, but no single budget does" -> "budget_paused"':
    GUARD,
  'budgets emitStatusChanges: "ample" -> "budget"':
    "a level that is neither paused, exhausted nor low gives the events that ample gives",
  'calls endCall: end.kind === "threw" -> true': FIELD,
  "calls endCall: true -> false": READY,
  'calls settleOf: "an open call did not settle at its end" -> "stopping"': GUARD,
  'calls settleOf: "end" -> "threw"': "the tool-call rule takes every event but a report as an end",
  "calls settleOf: 0 -> 1": STATUS,
  "calls settleOf: 1 -> 0": STATUS,
  "calls settleOf: 1 -> 2": STATUS,
  "calls settleOf: call.attempts - 1 -> +": STATUS,
  "calls settleOf: report.usage ?? NO_PROGRESS.usage -> (NO_PROGRESS.usage)": STATUS,
  "calls settleOf: report.warnings?.count ?? 0 -> (0)": STATUS,
  "calls settleOf: settle === null -> false": GUARD,
  "calls startCalls: 1 -> 2 (2)": "one writer ahead holds a call back as two do",
  'cells pollQueued: turnOf(decision, call.startedAt) !== "busy" -> false': UNREACHED,
  "clock alarmsOf: state.config === null -> false":
    "before its creation a session has no turn, call or job, so nothing after this sets an alarm",
  "clock pollCall: false -> true": READY,
  "clock pollCall: id !== undefined && report !== undefined -> ||": REPORT,
  "clock pollCall: id === undefined -> false": "no report is filed under an undefined id",
  "clock pollCall: work !== undefined -> true": REPORT,
  "clock takeClock: false -> true": READY,
  "clock takeClock: report !== undefined -> true": REPORT,
  "compaction askForSummary: 0 -> 1": UNREACHED,
  "compaction outcomeOf: 0 -> 1": "it stands for a missing Retry-After, and the wait is never under 1,000 ms",
  "compaction takeSummary: !compacting -> false": GUARD,
  'compaction takeSummary: "no pass waits for a summary" -> "context.summarized"': GUARD,
  'compaction takeSummary: taskOf(decision, "summary") -> undefined': GUARD,
  "decide OLDEST_RULES_KEPT: 3 -> 2": VERSION,
  "decide OLDEST_RULES_KEPT: 3 -> 4": VERSION,
  "decide RULES_VERSION: 4 -> 3": VERSION,
  "decide RULES_VERSION: 4 -> 5": VERSION,
  'decision Decision: "no turn has started" -> "open"': GUARD,
  "decision Decision: phase === null -> false": GUARD,
  "decision Decision: this.state.turnId === null -> false": GUARD,
  'job-reruns mayRerun: "run" -> "rerun"':
    "the intent has none of the fields that the policy reads, whatever its kind",
  "jobs endJob: ended === null -> false": GUARD,
  "jobs jobEndOf: 0 -> 1":
    "a job's status depends on whether it exited, and the result takes the code from the input",
  "jobs jobEndOf: end.exitCode ?? 0 -> (0)":
    "a job's status depends on whether it exited, and the result takes the code from the input",
  "jobs openJob: open === undefined -> false": GUARD,
  "jobs pollCommand: false -> true": READY,
  'lookup configOf: "the session has not been created" -> "job"': GUARD,
  "lookup configOf: state.config === null -> false": GUARD,
  "lookup mayDetach: false -> true (2)": UNREACHED,
  'lookup requestedCapOf: work.intent.kind === "run" -> true': FIELD,
  'nested-calls endNestedCall: end.kind === "threw" -> true': FIELD,
  'nested-calls nestedTraits: "unsafe" -> "tool.completed"':
    "only the policy gets these traits, and it reads neither replay nor detaches",
  "nested-calls nestedTraits: false -> true":
    "only the policy gets these traits, and it reads neither replay nor detaches",
  'recovery recover: "unsafe" -> "stopping"': UNREACHED,
  'refusals subagentUseOf: intent.kind === "run" -> true': FIELD,
  'refusals targetOf: intent.kind === "run" -> true': FIELD,
  "repeats nearLimit: 0 -> 1":
    "a run with a limit of 1 ms is near it only once it is out of time, and then no round starts",
  'requests factsOf: "stop" -> "input.correction"':
    "in a reply with calls, the reply rule singles out only a refusal and a bad call",
  'requests requestInFlight: "no request is in flight" -> "provider.warning"': GUARD,
  "requests requestInFlight: request === null || request.sentAt === null -> &&": GUARD,
  "requests requestInFlight: request === null || request.sentAt === null -> false": GUARD,
  "requests takeReply: 0 -> 1": "an answer is sent back alike after no correction and after one",
  "results settleCall: call === undefined -> false": GUARD,
  'rewind rewindSession: "a turn must end before it is rewound" -> "session.rewound"': GUARD,
  "rewind rewindSession: isOpen(state.phase) -> false": GUARD,
  "rewind-target trackJobEnds: ended.length === 0 -> false": "it only saves making an equal copy",
  'rewind-target undeliveredEnds: type !== "tool.completed" || data.job_status === undefined -> &&':
    "a later result names a job that has just ended only to hand its end over, and then it has a job_status",
  'snapshots takeSnapshot: taskOf(decision, "tree") -> undefined': GUARD,
  'spend-counts countSpend: input.type === "report" && input.child.spend -> true':
    "only a report gives this event, and a spend that is undefined is not stored",
  'spend-counts countSpend: input.type === "report" && input.child.spend -> ||':
    "only a report gives this event, and a spend that is undefined is not stored",
  'spend-counts runCauseOf: "subagent_report" -> "turn.resumed"':
    'the spend-limit rule only asks whether the cause is "user"',
  "subagent-lookup subagentLimitsOf: 1 -> 0":
    "a depth of 0 refuses every subagent before their number is asked",
  "subagent-lookup subagentLimitsOf: 1 -> 2":
    "a depth of 0 refuses every subagent before their number is asked",
  "subagents pollStalls: false -> true": READY,
  "task-timers setTimer: errand -> true": UNREACHED,
  "task-timers taskLimitsOf: 0 -> 1": UNREACHED,
  "tasks taskOf: errand?.kind !== kind -> false": GUARD,
  'token-estimate tokensAddedBy: part.type === "thinking" -> true': FIELD,
  'tool-waits waitKindOf: intent.kind !== "run" -> false':
    "a call of the jobs tool is no client's, and a garbled one starts only as a nested call, so neither waits",
  'verify takeSuite: "the first run of the tests brought no list of tests" -> "verify.completed"': GUARD,
  "verify takeSuite: roster === undefined -> false": GUARD,
  'windows compactionSettingsOf: "compaction is off" -> "context.overflowed"': GUARD,
  "windows compactionSettingsOf: config.compaction === undefined -> false": GUARD,
  "windows effectiveWindow: 0 -> 1": UNREACHED,
};
