// The engine's end of the named pipes through which shims ask whether a program may start. Bash has no other way to
// reach it without a network or a second process.
//
// A shim takes a slot's digit from `free`, writes its question to `ask-N`, reads `answer-N`, and puts the digit back.
// A question is fields that each end in NUL: their count, an id, whether the process has asked before, the call, the
// working directory, the count and the words of a parent git's command line, and the program's own.
// Any command can write to these pipes, so nothing that comes from them is trusted.

import { closeSync, constants, openSync, readSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import path from "node:path";
import { messageOf } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { makeFifos } from "../process/make-fifos.ts";

const SLOTS = ["0", "1", "2", "3"];
/** Above what Linux lets a program's arguments take. */
const MAX_QUESTION_BYTES = 8 * 1024 * 1024;
/** An answer must fit in the pipe, since its reader may be gone. */
const MAX_ANSWER_LENGTH = 4000;
const RECLAIM_EVERY_MS = 2000;

export interface ProgramStart {
  argv: string[];
  cwd: string;
  /** What the command's environment claims, or "". */
  call: string;
  pid: string;
  /** The process was a program of this name before, such as a version manager's wrapper. */
  isAgain: boolean;
  /** The command line of the git that is starting this git, or none. */
  parent: string[];
}

/** "next" passes over the programs that this process has been. */
export type ShimAnswer = "allow" | "next" | `refuse ${string}`;

type JudgeStart = (start: ProgramStart) => Promise<ShimAnswer>;

function openPipe(file: string): number {
  return openSync(file, constants.O_RDWR | constants.O_NONBLOCK);
}

function drain(pipe: number): string {
  const bytes = Buffer.allocUnsafe(64 * 1024);
  try {
    return bytes.toString("latin1", 0, readSync(pipe, bytes));
  } catch {
    return "";
  }
}

/** If a command has filled the pipe, the shim gets no answer, and starts nothing. */
function tryWrite(pipe: number, text: string): void {
  try {
    writeSync(pipe, text);
  } catch {}
}

function parse(fields: string[]): { id: string; start: ProgramStart } {
  const [, id = "", again, call = "", cwd = "", count, ...words] = fields;
  const parent = words.splice(0, Number(count));
  return {
    id,
    start: { argv: words, cwd, call, pid: id.split(".")[0] ?? "", isAgain: again !== "", parent },
  };
}

class Slot {
  readonly #questions: Socket;
  readonly #answers: number;
  readonly #judge: JudgeStart;
  #chunks: Buffer[] = [];
  #bytes = 0;
  #fields = 0;
  #isJudging = false;
  /** Its digit was missing at the last check, and it has been silent since. */
  #seemsLost = false;

  constructor(folder: string, digit: string, judge: JudgeStart) {
    this.#judge = judge;
    this.#answers = openPipe(path.join(folder, `answer-${digit}`));
    const fd = openPipe(path.join(folder, `ask-${digit}`));
    this.#questions = new Socket({ fd, readable: true, writable: false }).on("error", () => {}).unref();
    this.#questions.on("data", (chunk: Buffer) => this.#take(chunk));
  }

  #clear(): void {
    [this.#chunks, this.#bytes, this.#fields] = [[], 0, 0];
  }

  #take(chunk: Buffer): void {
    this.#seemsLost = false;
    if (this.#isJudging) return;
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    for (let at = chunk.indexOf(0); at >= 0; at = chunk.indexOf(0, at + 1)) this.#fields += 1;
    const expected = Number.parseInt(this.#chunks[0]?.toString("latin1", 0, 10) ?? "", 10);
    if (this.#fields < expected && this.#bytes <= MAX_QUESTION_BYTES) return;
    const fields = Buffer.concat(this.#chunks).toString().split("\0").slice(0, -1);
    this.#clear();
    void this.#answer(fields, fields.length === expected);
  }

  async #answer(fields: string[], isWhole: boolean): Promise<void> {
    const { id, start } = parse(fields);
    this.#isJudging = true;
    const verdict =
      isWhole && start.argv.length > 0 ? this.#judge(start) : Promise.reject("the question was damaged");
    const answer = await verdict.catch(
      (error) => `refuse not started, since it could not be judged: ${messageOf(error)}`,
    );
    this.#isJudging = false;
    this.#seemsLost = false;
    if (this.#questions.destroyed) return;
    drain(this.#answers);
    tryWrite(this.#answers, `${id.slice(0, 64)} ${clip(answer, MAX_ANSWER_LENGTH).replaceAll("\0", "")}\0`);
  }

  /** Whether its digit belongs in `free`. A shim that is killed never puts it back. */
  isFree(wasFound: boolean): boolean {
    if (!wasFound && (this.#isJudging || !this.#seemsLost)) {
      this.#seemsLost = true;
      return false;
    }
    this.#seemsLost = false;
    this.#clear();
    drain(this.#answers);
    return true;
  }

  close(): void {
    this.#questions.destroy();
    closeSync(this.#answers);
  }
}

/** `folder` must be empty. Returns the function that closes the channel, after which every shim refuses. */
export async function openChannel(folder: string, judge: JudgeStart): Promise<() => void> {
  await makeFifos(folder, ["free", ...SLOTS.flatMap((digit) => [`ask-${digit}`, `answer-${digit}`])]);
  const free = openPipe(path.join(folder, "free"));
  const slots = SLOTS.map((digit) => new Slot(folder, digit, judge));
  tryWrite(free, SLOTS.join(""));
  const reclaim = setInterval(() => {
    const found = drain(free);
    tryWrite(free, SLOTS.filter((digit, at) => slots[at]?.isFree(found.includes(digit))).join(""));
  }, RECLAIM_EVERY_MS).unref();
  return () => {
    clearInterval(reclaim);
    for (const slot of slots) slot.close();
    closeSync(free);
  };
}
