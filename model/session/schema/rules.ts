// The rules that an event can name. Each is the file model/FOLDER/NAME.ts, but "session" is decide.ts itself.
import * as z from "zod";

export const RULES = {
  session: ["session", "Records how a session is set up."],
  turn: [
    "turn",
    "Says which step may follow which in a turn, which is all the work from a prompt to its answer.",
  ],
  "next-move": [
    "turn",
    "Chooses, when nothing is in flight, whether to ask the model, wait for jobs, answer or stop.",
  ],
  reply: ["turn", "Judges whether a reply is a request for tools, an answer, or neither."],
  retry: ["turn", "Decides whether a failed request to the model is sent again, and when."],
  usage: ["common", "Counts tokens, and notices when a server seems to have cut the prompt."],
  batch: ["calls", "Decides whether and when each tool call of a reply may start."],
  "tool-call": ["calls", "Opens a tool call, and gives it exactly one result."],
  wait: [
    "calls",
    "Bounds how long anyone waits for a piece of work. Slower work continues in the background, as a job.",
  ],
  job: ["calls", "Follows a job, which is work that continues in the background, to its one end."],
  stop: ["calls", "Stops work by asking first, and by force once a grace period has passed."],
  "task-timer": [
    "calls",
    "Stops a run of the tests at its time limit, and kills what does not stop within the grace period.",
  ],
  mail: ["calls", "Holds what the model has yet to be told until the next request."],
  rewind: [
    "turn",
    "Takes the conversation back to an earlier event, and stops the jobs that started after it.",
  ],
  cell: ["python", "Lets the kernel run one cell at a time, and bounds how long the next waits."],
  admission: ["permissions", "Refuses a tool call that the user's policy does not allow, before it starts."],
  path: ["permissions", "Says where the file tools may read and write."],
  mount: ["permissions", "Says which memories a session may write to, and records each write."],
  protection: [
    "permissions",
    "Refuses or undoes changes to what runs later outside the sandbox, such as git's hooks.",
  ],
  network: ["permissions", "Says which URLs and addresses web_fetch may reach."],
  answer: ["turn", "Sends back an answer that breaks the output schema, a bounded number of times."],
  compaction: [
    "limits",
    "Keeps each request within the model's window, by masking old outputs and dropping old rounds.",
  ],
  summary: [
    "limits",
    "Has a model summarise the rounds that are dropped, part by part, in a bounded number of requests.",
  ],
  budget: [
    "limits",
    "Debits what is spent, and lets a request start only if every budget over the session allows it.",
  ],
  "spend-limit": [
    "limits",
    "Bounds what one run and all its subagents spend, unless a budget in dollars does.",
  ],
  progress: [
    "turn",
    "Warns and then stops a model that repeats itself, and tells one that is near a limit to finish.",
  ],
  fallback: ["turn", "Hands the run to the next listed model when a provider stays down."],
  omission: [
    "turn",
    "Sends a refused request once more, without the thinking, images or summaries that were blamed.",
  ],
  changes: [
    "workspace",
    "Tells which files a turn has changed, from snapshots of the directory before and after.",
  ],
  verify: [
    "workspace",
    "Compares the project's tests after the work with those before it, and accepts or rejects the answer.",
  ],
  child: [
    "subagents",
    "Says whether a subagent, which is another session, may start, when it has stalled, and what it reports.",
  ],
  merge: [
    "subagents",
    "Decides, path by path, what of an isolated subagent's work goes into its parent's directory.",
  ],
} satisfies Record<string, [folder: string, does: string]>;

export type Rule = keyof typeof RULES;
export const Rule = z.enum(Object.keys(RULES) as Rule[]);
