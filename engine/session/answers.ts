// Waits for a turn that may need answers. The code that reads them is loaded with the first question.
import { openQuestions } from "../../model/session/approval-lookup.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { isOpen } from "../../model/turn/turn.ts";
import type { AnswerReader, ReaderDeps } from "../features/approvals/reader.ts";

/** How often a turn with an open question looks for an answer from another process. */
const CHECK_EVERY_MS = 250;

interface AnswersDeps extends Omit<ReaderDeps, "onHandled"> {
  until(isOver: (state: SessionState) => boolean): Promise<unknown>;
}

const hasQuestions = (state: SessionState): boolean => openQuestions(state).length > 0;

export class Answers {
  readonly #deps: AnswersDeps;
  readonly #sleepers = new Set<() => void>();
  #reader: Promise<AnswerReader> | undefined;

  constructor(deps: AnswersDeps) {
    this.#deps = deps;
  }

  /** Records the answers that have come, which continues a suspended turn. True if there is nothing more to expect. */
  async read(): Promise<boolean> {
    if (this.#reader === undefined && !hasQuestions(this.#deps.loop.state)) return true;
    this.#reader ??= import("../features/approvals/reader.ts").then(
      ({ AnswerReader }) => new AnswerReader({ ...this.#deps, onHandled: this.wake }),
    );
    return (await this.#reader).read();
  }

  readonly wake = (): void => {
    for (const wake of this.#sleepers) wake();
  };

  #sleep(): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.#sleepers.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, CHECK_EVERY_MS);
      this.#sleepers.add(wake);
    });
  }

  async #readUntilResult(): Promise<void> {
    const { loop, until, takesAnswers } = this.#deps;
    let hasEnded = false;
    // Noted at the record itself, since another turn may start right after it.
    const endsOrAsks = (state: SessionState): boolean => {
      hasEnded = !isOpen(state.phase) && state.phase !== "waiting";
      return !isOpen(state.phase) || hasQuestions(state);
    };
    while (takesAnswers()) {
      await until(endsOrAsks);
      if (hasEnded) return;
      const { phase, sequence } = loop.state;
      const isSettled = await this.read();
      if (loop.state.sequence !== sequence) continue;
      if (isSettled && phase === "waiting") return;
      await this.#sleep();
    }
    await until((state) => !isOpen(state.phase));
  }

  /** Resolves when the turn has ended, or is suspended with no answer on its way. Rejects if `onApproval` threw. */
  async untilResult(): Promise<void> {
    let failure: { error: unknown } | null | undefined;
    try {
      await this.#readUntilResult();
    } finally {
      failure = (await this.#reader)?.endOffers();
    }
    if (failure) throw failure.error;
  }
}
