// Takes the answers to an open session's questions from the store to the loops that asked them: its own, and its
// subagents'. It also puts each question to `onApproval`, whose answer goes through the store like any other.
import { openQuestions } from "../../../model/session/approval-lookup.ts";
import { subagentJobs } from "../../../model/session/subagent-lookup.ts";
import type { Clock } from "../../base/clock.ts";
import { newId } from "../../base/ids.ts";
import type { QuestionRow } from "../../core/approval-store.ts";
import type { Loop } from "../../core/loop.ts";
import type { Observation } from "../../core/observation.ts";
import type { Store } from "../../core/store.ts";
import { ApprovalInbox, approvalOf, NotWaiting } from "./inbox.ts";
import type { OnApproval } from "./types.ts";

export interface ReaderDeps {
  rootId: string;
  loop: Loop;
  /** The loops of the tree's open sessions, by id. */
  treeLoops: ReadonlyMap<string, Loop>;
  store: Store;
  clock: Clock;
  env: NodeJS.ProcessEnv;
  onApproval: OnApproval | undefined;
  /** False once the session is closing, when an answer must stay in the store for the next owner. */
  takesAnswers(): boolean;
  /** Called when `onApproval` has returned. */
  onHandled(): void;
}

function observeAnswer({ question, answer, askedAt }: QuestionRow, now: number): Observation {
  return (put) => ({
    type: "approval",
    id: question.id,
    arguments: question.tool_call.arguments.$text,
    waitedMs: Math.max(0, (answer?.at ?? now) - askedAt),
    answer: answer && {
      approved: answer.approved,
      by: put(answer.by),
      reason: answer.reason === null ? null : put(answer.reason),
    },
  });
}

/** A call that runs again after a crash is asked about again, under the same id. */
const keyOf = ({ question, askedAt }: QuestionRow): string => `${question.id} ${askedAt}`;

export class AnswerReader {
  readonly #deps: ReaderDeps;
  /** The questions that `onApproval` has been given, while they wait. */
  readonly #offers = new Map<string, { abort: AbortController; isHandled: boolean }>();
  #failure: { error: unknown } | null = null;
  #reading: Promise<unknown> = Promise.resolve();

  constructor(deps: ReaderDeps) {
    this.#deps = deps;
  }

  /** One read at a time. True if every open question is still waiting, and `onApproval` is busy with none. */
  read(): Promise<boolean> {
    const read = this.#reading.then(() => this.#read());
    this.#reading = read.catch(() => {});
    return read;
  }

  async #read(): Promise<boolean> {
    const { loop, store, clock, rootId } = this.#deps;
    const ids = openQuestions(loop.state).map(({ id }) => id);
    // An answer that is written during the query must count as on its way.
    const wasHandling = this.#isHandling;
    const rows =
      ids.length === 0 ? [] : (await store.approvals.get(ids)).filter((row) => row.rootId === rootId);
    const now = clock.wall().getTime();
    const waiting = rows.filter(({ answer, expiresAt }) => answer === null && now < expiresAt);
    this.#offerOnly(waiting);
    for (const row of rows) if (!waiting.includes(row)) await this.#deliver(row, now);
    if (waiting.length === ids.length) return !wasHandling && !this.#isHandling;
    await this.#resumeIfSubagentsAreClosed();
    return false;
  }

  get #isHandling(): boolean {
    return [...this.#offers.values()].some(({ isHandled }) => !isHandled);
  }

  /** A subagent that has halted reports that to its parent, and the session's own halt reaches whoever waits on it. */
  async #deliver(row: QuestionRow, now: number): Promise<void> {
    const { treeLoops, takesAnswers } = this.#deps;
    const observe = observeAnswer(row, now);
    await treeLoops
      .get(row.sessionId)
      ?.submit((...stores) => (takesAnswers() ? observe(...stores) : null))
      .catch(() => {});
  }

  /** Only a subagent itself can record its answer, and it is opened when its parent continues. */
  async #resumeIfSubagentsAreClosed(): Promise<void> {
    const { loop, takesAnswers } = this.#deps;
    await loop.submit(() => {
      const isNeeded =
        loop.state.phase === "waiting" && subagentJobs(loop.state).some(({ child }) => child.asleep);
      return isNeeded && takesAnswers() ? { type: "resume", turnId: newId("turn") } : null;
    });
  }

  #offerOnly(waiting: readonly QuestionRow[]): void {
    const { onApproval, onHandled, takesAnswers } = this.#deps;
    const keys = waiting.map(keyOf);
    for (const [key, { abort }] of this.#offers) {
      if (keys.includes(key)) continue;
      abort.abort();
      this.#offers.delete(key);
    }
    if (onApproval === undefined || !takesAnswers()) return;
    for (const row of waiting.filter((each) => !this.#offers.has(keyOf(each)))) {
      const offer = { abort: new AbortController(), isHandled: false };
      this.#offers.set(keyOf(row), offer);
      void this.#ask(onApproval, row, offer.abort.signal).then(() => {
        offer.isHandled = true;
        onHandled();
      });
    }
  }

  async #ask(onApproval: OnApproval, row: QuestionRow, signal: AbortSignal): Promise<void> {
    const { store, clock, env } = this.#deps;
    try {
      const answer = await onApproval(await approvalOf(store, row), { signal });
      if (answer === undefined || signal.aborted) return;
      await new ApprovalInbox({ store: async () => store, now: () => clock.wall(), env }).answerRow(
        store,
        row,
        answer,
      );
    } catch (error) {
      if (!signal.aborted && !(error instanceof NotWaiting)) this.#failure ??= { error };
    }
  }

  /** Ends a run's offers, so that the next run makes them again. Returns what `onApproval` threw, if it did. */
  endOffers(): { error: unknown } | null {
    this.#offerOnly([]);
    const failure = this.#failure;
    this.#failure = null;
    return failure;
  }
}
