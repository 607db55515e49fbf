/** The mutants that no law can tell from the rule, each with the reason. */
export const EQUIVALENT: Record<string, string> = {
  'atoms programsNamed: "" -> "function"':
    "it stands for the program of a pattern without words, and none is made",
  "cell cellTurn: false -> true":
    "only a passed deadline is asked about, and that detaches whether or not the end is ready",
  "merge contestedPath: 2 -> 3": "any version will do that neither the base nor the subagent has",
  "merge contestedPath: false -> true":
    "the parent's entry differs by its version already, whatever its mode",
  'mount mayWriteMemory: "write" -> "agent"': "the mount rule treats every access but a read as a write",
  'kernel-lifecycle kernelChart: "kernel" -> "starting"': "it is the chart's name, which no transition uses",
  "kernel-lifecycle kernelStep: steps.get(key) ?? consultChart(state, event) -> (consultChart(state, event))":
    "it only turns off a cache of the chart's own answers",
  "next-move outOfTime: false -> true": "whether a wait detaches does not depend on whether its end is ready",
  "rate-limiter limiterStep: 0 -> 1":
    "it stands for no earlier pause, and a new one never ends before 1,000 ms",
  "retry retryStep: 0 -> 1 (3)":
    "it stands for a missing Retry-After, and the backoff is never under 1,000 ms",
  'subagent-life subagentChart: "subagent" -> "opening"': "it is the chart's name, which no transition uses",
  'turn turnChart: "turn" -> "idle"': "it is the chart's name, which no transition uses",
  "turn turnStep: !consulted.has(key) -> true": "it only turns off a cache of the chart's own answers",
};
