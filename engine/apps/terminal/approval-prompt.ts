// Asks about a call at the terminal.
import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { MAX_REASON_LENGTH, userName } from "../../features/approvals/inbox.ts";
import type { Approval, ApprovalAnswer } from "../../features/approvals/types.ts";
import { describeQuestion } from "../../views/approval-text.ts";
import { printStderr } from "../cli/output.ts";

const PROMPT = "Allow it? y, n [REASON], or l for later: ";
/** How long what was typed before the question has to arrive, and be thrown away. */
const TYPE_AHEAD_MS = 100;

/** Undefined for "later", and null for a line that is no answer. */
function answerIn(line: string): ApprovalAnswer | undefined | null {
  const [, word = "", rest = ""] = /^\s*(\S*)\s*(.*)$/s.exec(line) ?? [];
  if (/^l(ater)?$/i.test(word)) return undefined;
  // "yes, but not on main" is no plain yes.
  const approved = /^y(es)?$/i.test(word) && rest === "";
  if (!approved && !/^no?[,:]?$/i.test(word)) return null;
  return { approved, by: `${userName()} (terminal)`, reason: rest.trim().slice(0, MAX_REASON_LENGTH) };
}

/** In raw mode, the terminal also hands over a line that has not been finished. */
async function discardTypeAhead(): Promise<void> {
  const { stdin } = process;
  const onData = (typed: Buffer): void => {
    if (typed.includes("\x03")) process.kill(process.pid, "SIGINT");
  };
  stdin.setRawMode(true).on("data", onData).resume();
  await sleep(TYPE_AHEAD_MS);
  stdin.off("data", onData).pause().setRawMode(false);
}

export async function askAtTerminal(
  approval: Approval,
  signal: AbortSignal,
): Promise<ApprovalAnswer | undefined> {
  if (signal.aborted || process.stdin.readableEnded) return undefined;
  await discardTypeAhead();
  printStderr(`\n${describeQuestion(approval)}`);
  // The terminal edits the line itself, so Ctrl-C is still a signal.
  const input = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const ended = new AbortController();
  input.once("close", () => ended.abort());
  const over = AbortSignal.any([signal, ended.signal]);
  try {
    for (;;) {
      const answer = answerIn(await input.question(PROMPT, { signal: over }));
      if (answer !== null) return answer;
    }
  } catch (error) {
    if (!over.aborted) throw error;
    printStderr("");
    return undefined;
  } finally {
    input.close();
  }
}
