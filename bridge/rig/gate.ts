// Work that does only what it is told, when it is told.
import { Refusal, type WorkContext } from "../../engine/core/tool.ts";
import type { RefusalFacts } from "../../model/session/schema/facts.ts";
import { THROWN } from "./actions.ts";

export interface Gate {
  /** What the tool's `run` returns. */
  ended: Promise<number | null>;
  write(text: string): void;
  exit(code: number): void;
  throw(barrier?: RefusalFacts): void;
  /** Whether it has done all that it was told and signalled to. */
  isQuiet(): boolean;
  /** Resolves once nothing is left of it, after its engine has died. */
  gone(): Promise<void>;
}

/** A function in this process, which ignores signals. */
export function functionGate(context: Pick<WorkContext, "output">): Gate {
  let [exit, reject] = [(_: number): void => {}, (_: Error): void => {}];
  const ended = new Promise<number>((...settlers) => {
    [exit, reject] = settlers;
  });
  const fail = (barrier?: RefusalFacts): void =>
    reject(barrier ? new Refusal(THROWN, barrier) : new Error(THROWN));
  return {
    ended,
    write: (text) => void context.output(text),
    exit,
    throw: fail,
    isQuiet: () => true,
    gone: async () => fail(),
  };
}

/** The deadline only turns a hang into a message. */
export async function eventually(what: string, isSo: () => boolean): Promise<void> {
  for (const deadline = performance.now() + 30_000; !isSo(); ) {
    if (performance.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
}
