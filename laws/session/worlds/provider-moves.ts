// What the provider can answer to a request.
import { MAX_JOBS } from "../../../model/calls/batch.ts";
import { NO_USAGE } from "../../../model/common/usage.ts";
import { configOf, modelOf, traitsOf } from "../../../model/session/lookup.ts";
import type { Intent } from "../../../model/session/schema/facts.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { FailureKind } from "../../../model/turn/retry.ts";
import { BILL, TICK_MS, WINDOW } from "./configs.ts";
import { freshId, hasRoom, type MoveKind, requestIsOut, TEXT, type World, type WorldState } from "./state.ts";

type Reply = InputOf<"reply">;
type Call = [name: string, intent: Intent];

export const RUN = { kind: "run", narrowTo: null } as const;
export const DENIED: Intent = { ...RUN, deniedBy: TEXT };

const SENT = {
  usage: { ...NO_USAGE, input_tokens: 2, output_tokens: 1 },
  request: { sha256: TEXT.$text, bytes: 1, renderer: 1 },
};
const OTHER_TEXT = { ...TEXT, $text: "1".repeat(64) };
const WORDS: Reply["parts"] = [{ type: "text", text: TEXT }];

/** The most calls in one reply, but for a scripted batch of reads. */
export const CALLS_IN_A_REPLY = 4;

export function isBelowJobBound({ session }: WorldState, { bounds }: World): boolean {
  const config = configOf(session);
  const calls = Object.values(session.calls).filter(({ name }) => traitsOf(config, name)?.detaches);
  return hasRoom(Object.keys(session.jobs).length + calls.length, bounds.jobs, MAX_JOBS);
}

function replyOf(state: WorldState, parts: Reply["parts"], more: Partial<Reply>): Omit<Reply, "now"> {
  const blank = !parts.some((part) => part.type === "text");
  const id = freshId(state, "message", CALLS_IN_A_REPLY);
  return { type: "reply", id, parts, blank, finish: "stop", promptBytes: 1, ...SENT, ...more };
}

function reply(says: string, parts: Reply["parts"], more: Partial<Reply> = {}): MoveKind {
  return { says, choices: (state) => (requestIsOut(state.session) ? [replyOf(state, parts, more)] : []) };
}

/** `batchesIn` gives each batch that the model may ask for. */
export function callingAny(
  says: string,
  batchesIn: (session: SessionState) => Call[][],
  more: Partial<Reply> = {},
): MoveKind {
  return {
    says,
    choices(state, world) {
      if (!requestIsOut(state.session)) return [];
      const config = configOf(state.session);
      const addsJob = ([name, intent]: Call) => intent.kind === "run" && traitsOf(config, name)?.detaches;
      return batchesIn(state.session)
        .filter((batch) => !batch.some(addsJob) || isBelowJobBound(state, world))
        .map((batch) => {
          const parts = batch.map(([name, intent], index) => {
            return {
              type: "tool_call",
              id: freshId(state, "call", index),
              name,
              arguments: TEXT,
              intent,
            } as const;
          });
          return replyOf(state, parts, more);
        });
    },
  };
}

function calling(says: string, batch: Call[], more: Partial<Reply> = {}): MoveKind {
  return callingAny(says, () => [batch], more);
}

function jobsCall(action: "list" | "wait" | "cancel", job: string | null = null): Call {
  return ["jobs", { kind: "jobs", action, job }];
}

/** The jobs that are open, and those whose ends wait in the mail. */
export function jobsHeardOf({ jobs, mail }: SessionState): string[] {
  return [...Object.keys(jobs), ...Object.values(mail).flatMap((it) => (it.kind === "job" ? [it.id] : []))];
}

/** A request is refused far below the window, so that two refusals leave no room at all. */
export function refusedTokens(session: SessionState, model = modelOf(session)): number {
  return Math.floor((session.windows?.[model] ?? WINDOW) / 4);
}

function failing(
  says: string,
  kind: FailureKind,
  moreIn: (session: SessionState) => Partial<InputOf<"failure">> = () => ({}),
): MoveKind {
  const failure = { kind, retryAfterMs: null, silentMs: 0 };
  return {
    says,
    choices: ({ session }) =>
      requestIsOut(session)
        ? [{ type: "failure", failure, status: null, error: TEXT, ...SENT, ...moreIn(session) }]
        : [],
  };
}

const BASH: Call = ["bash", RUN];
const READ: Call = ["read_file", RUN];
const ASK: Call = ["ask", RUN];
const counted = (promptBytes: number, input_tokens: number) => ({
  promptBytes,
  usage: { ...NO_USAGE, input_tokens },
});

export const PROVIDER_MOVES = {
  answer: reply("The model answers", WORDS),
  billed_answer: reply("The model answers, at a price", WORDS, { bill: BILL }),
  cheap_answer: reply("The model answers, at the lowest price", WORDS, { bill: { tokens: 1, usd: 1 } }),
  uncounted_answer: reply("The model answers, and no tokens are counted", WORDS, { usage: NO_USAGE }),
  answer_after_thinking: reply(
    "The model thinks, and answers",
    [{ type: "thinking", text: TEXT, opaque: TEXT }, ...WORDS],
    {
      contextTokens: 5,
    },
  ),
  answer_in_schema: reply("The model answers as the output schema asks", WORDS, {
    conformity: { conforms: true, json: OTHER_TEXT },
  }),
  answer_off_schema: reply("The model's answer breaks the output schema", WORDS, {
    conformity: { conforms: false, problems: TEXT },
  }),
  answer_to_cut_prompt: reply(
    "The model answers, with far too few tokens counted",
    WORDS,
    counted(100_000, 1),
  ),
  answer_to_short_prompt: reply("The model answers a short prompt", WORDS, counted(8000, 2000)),
  answer_to_longer_prompt: reply(
    "The model answers a longer prompt, counted as the short one",
    WORDS,
    counted(12_000, 2000),
  ),
  blank_reply: reply("The model's reply is empty", []),
  cut_reply: reply("The model's reply reaches the output limit", WORDS, { finish: "length" }),
  refusal: reply("The model refuses", [], { finish: "refusal" }),
  refusal_in_words: reply("The model refuses, and says why", WORDS, { finish: "refusal" }),
  explained_refusal: reply("The provider explains a refusal", WORDS, {
    finish: "refusal",
    explanation: OTHER_TEXT,
  }),
  refusal_with_call: calling("The model refuses, with a call in its reply", [BASH], { finish: "refusal" }),
  cut_call: calling("The model's call is cut short", [["bash", { kind: "malformed" }]], {
    finish: "length",
    cutCalls: 1,
  }),

  call_bash: calling("The model calls bash", [BASH]),
  call_bounded: calling("The model calls bash, with limits of its own", [
    ["bash", { kind: "run", narrowTo: 1, bounded: true }],
  ]),
  call_narrow: calling("The model calls bash, and asks for little output", [
    ["bash", { ...RUN, narrowTo: 2 }],
  ]),
  call_with_words: {
    says: "The model says something, and calls read_file",
    choices(state) {
      const call = { id: freshId(state, "call"), name: "read_file", arguments: TEXT, intent: RUN };
      return requestIsOut(state.session)
        ? [replyOf(state, [...WORDS, { type: "tool_call", ...call }], {})]
        : [];
    },
  },
  call_many_reads: calling("The model calls read_file nine times", Array<Call>(9).fill(READ)),
  call_read: calling("The model calls read_file", [READ]),
  call_write: calling("The model calls write_file", [["write_file", RUN]]),
  call_mixed_batch: calling("The model calls read_file twice, then bash", [READ, READ, BASH]),
  billed_batch: calling("The model calls read_file, then bash, at a price", [READ, BASH], { bill: BILL }),
  call_badly: calling("The model calls an unknown tool, garbles two calls, and runs a denied command", [
    ["nonesuch", RUN],
    ["bash", { kind: "malformed" }],
    ["bash", { kind: "malformed", maxNesting: 1 }],
    ["bash", DENIED],
  ]),
  call_against_layers: calling("The model calls write_file, python and read_file", [
    ["write_file", RUN],
    ["python", RUN],
    READ,
  ]),
  call_dyn: callingAny("The model calls dyn", () =>
    [null, "mail/read", "mail/send", "mail/sent", "mailbox/read"].map((target) => [
      ["dyn", { ...RUN, target }],
    ]),
  ),
  call_slow: calling("The model calls a slow tool that is safe to repeat", [["slow", RUN]]),
  call_python: calling("The model calls python", [["python", RUN]]),
  // Two that start together, and one that waits behind a write.
  call_client: calling("The model calls a client's tool twice, then bash, then the client's again", [
    ASK,
    ASK,
    BASH,
    ASK,
  ]),
  call_jobs_list: calling("The model lists its jobs", [jobsCall("list")]),
  call_jobs_wait: calling("The model waits for a job", [jobsCall("wait")]),
  call_jobs_cancel: calling("The model cancels a job", [jobsCall("cancel")]),
  call_jobs_by_name: callingAny("The model waits for or cancels a job that it names", (session) =>
    jobsHeardOf(session).flatMap((job) => [[jobsCall("wait", job)], [jobsCall("cancel", job)]]),
  ),
  call_read_then_wait: calling("The model calls read_file, then waits for a job", [READ, jobsCall("wait")]),
  call_bash_then_wait: calling("The model calls bash, then waits for a job", [BASH, jobsCall("wait")]),
  call_collect: calling("The model waits for its subagents", [["agents", { ...RUN, children: "awaits" }]]),
  call_direct: calling("The model directs its subagents", [["agents", { ...RUN, children: "directs" }]]),

  passing_failure: failing("The provider has a server error", "server"),
  billed_failure: failing("The provider has a server error, at a price", "server", () => ({
    bill: BILL,
    status: 500,
  })),
  silent_failure: failing("The provider stays silent for a second", "first_token", () => ({
    failure: { kind: "first_token", retryAfterMs: null, silentMs: TICK_MS },
  })),
  lasting_failure: failing("The provider refuses the key", "auth"),
  quota_failure: failing("The provider's quota is used up", "quota"),
  long_rate_limit: failing("The provider asks for a wait past the retry deadline", "rate_limit", () => ({
    failure: { kind: "rate_limit", retryAfterMs: 60 * TICK_MS, silentMs: 0 },
  })),
  overflow: failing("The provider refuses the request as too long", "overflow", (session) => ({
    contextTokens: refusedTokens(session),
  })),
  overflow_of_unknown_size: failing("The provider refuses a request whose size is unknown", "overflow"),
  thinking_refused: failing("The provider refuses the earlier thinking", "rejected", () => ({
    blame: { part: "thinking", wasSent: true },
  })),
} satisfies Record<string, MoveKind>;
