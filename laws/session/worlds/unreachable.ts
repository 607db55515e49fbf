// The branches of model/session/ that no session reaches through `decide`, each with the reason.
const TOOL_IS_KNOWN =
  "The call has started, so its tool is known. Settings change only after a crash has ended it.";

export const UNREACHABLE: Record<string, string> = {
  "clock.ts: work !== undefined is false":
    "The loop brings a report for each piece of work that a due alarm reads.",
  "judged-calls.ts: context === undefined is true":
    "Only a session with policies judges programs and writes.",
  "routes/written.ts: the right side of config.policies?.atoms ?? {}":
    "Only a session with policies judges writes.",
  "routes/written.ts: the right side of judged[0] ?? NOT_JUDGED":
    "A write of the model's has a call behind it.",
  "routes/written.ts: the right side of facts.yes ?? []": "Each write has a match that holds.",
  "lookup.ts: the right side of traitsOf(config, call.name)?.detaches ?? false": TOOL_IS_KNOWN,
  "policy-past.ts: the right side of memories ?? null":
    "The first step of a condition is never recorded as the same.",
  "policy-past.ts: context === undefined is true": "The past is stepped only in a session with policies.",
  'policy-past.ts: "checkpoint" in input is false':
    "A checkpoint is taken only from an input that brings one.",
  "policy-past.ts: the right side of state.watchedCalls ?? {}": "A watched call has just been found there.",
  "routes/policies.ts: machine === undefined is true":
    "A policy names only conditions that were compiled with it.",
  "routes/budgets.ts: the right side of budget[name] ?? budget.limit":
    "A meter names the soft limit only of a budget that has one.",
  'routes/cells.ts: turnOf(decision, call.startedAt) !== "busy" is true':
    "A queued call is polled only past its deadline, and the end of the kernel's holder takes it off the queue.",
  "routes/compaction.ts: the right side of pass.digestTokens ?? 0":
    "Only a pass with a digest asks for a summary.",
  'routes/recovery.ts: the right side of traitsOf(decision.config, call.name)?.replay ?? "unsafe"':
    TOOL_IS_KNOWN,
  "routes/task-timers.ts: the right side of verify?.limitMs ?? 0":
    "A task has a timer only under verification.",
  "routes/task-timers.ts: errand is false": "Each caller has seen that there is a task.",
  "routes/windows.ts: the right side of compactionSettingsOf(decision).windows[model] ?? 0":
    "The settings give a window for each of the session's models.",
};
