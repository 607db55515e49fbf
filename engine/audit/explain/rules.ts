// What each rule is for, and where to read it.
import type { Rule } from "../../../model/session/reasons.ts";

const PURPOSES: Record<Rule, string> = {
  session: "Records how a session is set up.",
  turn: "Says which step may follow which in a turn, which is all the work from a prompt to its answer.",
  "next-move": "Chooses, when nothing is in flight, whether to ask the model, wait for jobs, answer or stop.",
  reply: "Judges whether a reply is a request for tools, an answer, or neither.",
  retry: "Decides whether a failed request to the model is sent again, and when.",
  usage: "Counts tokens, and notices when a server seems to have cut the prompt.",
  batch: "Decides whether and when each tool call of a reply may start.",
  "tool-call": "Opens a tool call, and gives it exactly one result.",
  wait: "Bounds how long anyone waits for a piece of work. Slower work goes on in the background, as a job.",
  job: "Follows a job, which is work that goes on in the background, to its one end.",
  stop: "Stops work by asking first, and by force once a grace period has passed.",
  mail: "Holds what the model has yet to be told until the next request.",
  rewind: "Takes the conversation back to an earlier event, and stops the jobs that started after it.",
  cell: "Lets the kernel run one cell at a time, and bounds how long the next waits.",
  admission: "Refuses a tool call that the user's policy does not allow, before it starts.",
  path: "Says where the file tools may read and write.",
  mount: "Says which memories a session may write to, and records each write.",
  protection: "Refuses or undoes changes to what runs later outside the sandbox, such as git's hooks.",
  network: "Says which URLs and addresses web_fetch may reach.",
  answer: "Sends back an answer that breaks the output schema, a bounded number of times.",
  compaction: "Keeps each request within the model's window, by masking old outputs and dropping old rounds.",
  summary:
    "Has a model summarise the rounds that are dropped, part by part, in a bounded number of requests.",
  budget: "Debits what is spent, and lets a request start only if every budget over the session allows it.",
  "spend-limit": "Bounds what one run and all its subagents spend, unless a budget in dollars does.",
  progress:
    "Warns and then stops a model that goes in circles, and tells one that is near a limit to finish.",
  fallback: "Hands the run to the next listed model when a provider stays down.",
  omission: "Sends a refused request once more, without the thinking, images or summaries that were blamed.",
  changes: "Tells which files a turn has changed, from readings of the directory before and after.",
  verify:
    "Holds the project's tests after the work against those before it, and judges whether an answer stands.",
  child:
    "Says whether a child, which is another session, may start, when it has stalled, and what it reports.",
  merge: "Decides, path by path, what of an isolated child's work goes into its parent's directory.",
};

export interface RuleNote {
  name: Rule;
  file: string;
  does: string;
}

export function describeRule(name: Rule): RuleNote {
  const file = name === "session" ? "model/session/decide.ts" : `model/${name}.ts`;
  return { name, file, does: PURPOSES[name] };
}
