// What a person sees of a run: progress on stderr, and the answer alone on stdout.

import { counted } from "../../base/text.ts";
import { describeQuestion } from "../../views/approval-text.ts";
import { costInWords } from "../../views/cost.ts";
import type { JournaledEvent, QuestionJson, SessionEvent } from "../../views/events.ts";
import { isComplete, type RunResult } from "../../views/result.ts";
import { sanitizeForTerminal } from "../../views/terminal.ts";
import { tokens } from "../../views/transcript/line.ts";
import { abridgeNames, FINDINGS } from "../../views/transcript/test-run-text.ts";
import { TreeTranscript } from "../../views/transcript/tree-transcript.ts";
import type { Verification } from "../../views/verification.ts";
import { print, printStderr } from "./output.ts";

export function textOf({
  content,
}: Extract<JournaledEvent, { type: "input.message" }>["data"]["message"]): string {
  return content.map((part) => (part.type === "text" ? part.text : "")).join("");
}

const TESTS_LISTED = 20;

/** Lists the tests that still fail or are gone, so that "answered" is not read as "all green". */
function printTestWarnings({ already_red, vanished, unlisted }: Verification): void {
  const lists = [
    [FINDINGS.already_red, already_red],
    [FINDINGS.vanished, vanished],
  ] as const;
  for (const [heading, names] of lists) {
    if (names.length === 0) continue;
    const lines = abridgeNames(names, names.length, TESTS_LISTED).map((name) => `  ${name}`);
    printStderr([`! tests ${heading}:`, ...lines].join("\n"), "warning");
  }
  if (unlisted > 0)
    printStderr(`! the findings leave out the names of ${counted(unlisted, "test")}`, "warning");
}

function printQuestions(session: string, questions: readonly QuestionJson[]): void {
  for (const question of questions) printStderr(describeQuestion(question));
  const id = (questions.length === 1 && questions[0]?.id) || "ID";
  printStderr(
    `waiting: answer with "lawful approve ${id}" or "lawful deny", then run "lawful resume ${session}"`,
    "warning",
  );
}

export class RunDisplay {
  readonly #transcript = new TreeTranscript();
  readonly #streams = process.stderr.isTTY;
  #inLine = false;
  #lastStreamed = "";

  readonly see = (event: SessionEvent): void => {
    if (event.type === "output.message.delta" && this.#streams) this.#stream(event.data.delta);
    if (event.type === "output.message.completed") this.#seeReply(event.data.message);
    for (const { text, tone } of this.#transcript.linesOf(event)) {
      this.#endLine();
      printStderr(text, tone);
    }
  };

  #stream(delta: string): void {
    process.stderr.write(sanitizeForTerminal(delta));
    this.#inLine = !delta.endsWith("\n");
  }

  #endLine(): void {
    if (this.#inLine) process.stderr.write("\n");
    this.#inLine = false;
  }

  #seeReply(message: Parameters<typeof textOf>[0]): void {
    const text = textOf(message);
    this.#endLine();
    if (this.#streams) this.#lastStreamed = text;
    else if (text.trim() !== "" && message.content.some(({ type }) => type === "tool_call"))
      printStderr(text.trim());
  }

  finish(result: RunResult): void {
    this.#endLine();
    const isOnScreen = process.stdout.isTTY && result.answer === this.#lastStreamed;
    if (result.status === "answered" && !isOnScreen) print(result.answer.replace(/\n$/, ""));

    const { abandoned_jobs: abandoned } = result;
    if (abandoned.length > 0) {
      printStderr(
        `! gave up on ${counted(abandoned.length, "job")}: ${abandoned.map(({ label }) => label).join("; ")}`,
        "warning",
      );
      if (result.status === "answered" && !isComplete(result))
        printStderr(
          "! the work is not complete: resume with a prompt, and raise jobWaitMs if it needs longer",
          "warning",
        );
    }
    if (result.approvals !== undefined) printQuestions(result.session_id, result.approvals);
    else if (result.changed_files_partial)
      printStderr("! the list of changed files may be incomplete", "warning");
    if (result.verification !== undefined) printTestWarnings(result.verification);
    if (result.message !== undefined) printStderr(`${result.status}: ${result.message}`, "bad");
    printStderr(`${result.session_id}, ${tokens(result.usage)}, ${costInWords(result)}`, "quiet");
  }
}
