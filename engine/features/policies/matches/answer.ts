// Yes, no, or the reason why the engine cannot tell.
import type { Reason } from "../../../../model/policies/reasons.ts";

export type Answer = boolean | Reason;

export function some<Item>(items: Iterable<Item>, answerFor: (item: Item) => Answer): Answer {
  let doubt: Answer = false;
  for (const item of items) {
    const answer = answerFor(item);
    if (answer === true) return true;
    doubt ||= answer;
  }
  return doubt;
}

export function every(answers: readonly Answer[]): Answer {
  return answers.includes(false) ? false : (answers.find((answer) => answer !== true) ?? true);
}

/** Thrown through a user's `test` when it asks for something that is not known. */
export class CannotTell extends Error {
  readonly reason: Reason;

  constructor(reason: Reason) {
    super(`cannot tell: ${reason}`);
    this.reason = reason;
  }
}

export function answerOfTest<Input>(test: (input: never) => unknown, input: Input): Answer {
  try {
    const result = test(input as never);
    // An async test would always pass for true.
    if (result instanceof Promise) result.catch(() => {});
    return result instanceof Promise ? "test" : Boolean(result);
  } catch (error) {
    return error instanceof CannotTell ? error.reason : "test";
  }
}
