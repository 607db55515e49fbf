// Errors that a user's tool leaves behind: a promise that nobody awaits, or a throw in a timer or a listener.
// Node would end the process for them, and so would every resume that ran the tool again.
import { AsyncLocalStorage } from "node:async_hooks";
import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";

type Catcher = (error: unknown) => void;

const catchers = new AsyncLocalStorage<Catcher | undefined>();
let isWatching = false;

/**
 * A listener would change what Node does with the program's own errors, and the program's listeners would get
 * the tool's. So the two events are taken before any listener, and only if a tool's code caused them.
 */
function watchProcess(): void {
  if (isWatching) return;
  isWatching = true;
  const emit = process.emit as (event: string | symbol, ...values: unknown[]) => boolean;
  process.emit = function (this: NodeJS.Process, event: string | symbol, ...values: unknown[]): boolean {
    const isError = event === "unhandledRejection" || event === "uncaughtException";
    const catcher = isError ? catchers.getStore() : undefined;
    if (catcher === undefined) return emit.call(this, event, ...values);
    catchers.run(undefined, catcher, values[0]);
    return true;
  } as typeof process.emit;
}

/** For the engine's functions that a tool calls: an error in what they start is not the tool's. */
export function outsideTool<Values extends unknown[], Result>(
  work: (...values: Values) => Result,
): (...values: Values) => Result {
  return (...values) => catchers.run(undefined, work, ...values);
}

/** Runs a tool's code. A stray error rejects the result and aborts `work`'s signal; a later one is a warning. */
export function catchStrayErrors<Result>(
  tool: string,
  stop: AbortSignal,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  watchProcess();
  return new Promise((resolve, reject) => {
    const own = new AbortController();
    let hasEnded = false;
    // The tool's abort listeners are its code too.
    const abort = (): void => catchers.run(catcher, () => own.abort(stop.reason));
    const catcher: Catcher = (error) => {
      if (hasEnded) {
        process.emitWarning(`the tool ${tool} left an unhandled error after its call: ${messageOf(error)}`);
        return;
      }
      hasEnded = true;
      reject(new Error(`The tool left an error unhandled: ${messageOf(error)}`));
      abort();
    };
    if (stop.aborted) abort();
    else stop.addEventListener("abort", abort, { once: true });

    // Node reports a rejection only when the current turn of its event loop ends.
    catchers
      .run(catcher, work, own.signal)
      .finally(nextTurn)
      .finally(() => {
        hasEnded = true;
      })
      .then(resolve, reject);
  });
}
