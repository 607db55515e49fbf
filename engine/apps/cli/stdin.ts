// What is piped or redirected to `run` and `resume`. It is the prompt if that is "-", and otherwise follows it.

import { fstatSync } from "node:fs";
import { decodeText } from "../../base/decode.ts";
import { badInput, codeOf, messageOf } from "../../base/errors.ts";
import { waitAtMost } from "../../base/timeout.ts";
import { checkedMessage, type OpenSession } from "../../session/session.ts";
import { printStderr } from "./output.ts";

const MAX_BYTES = 32 * 1024 * 1024;
/** From the start of the process, how long the other end of a shell's pipe has to write its first byte. */
const FIRST_BYTE_MS = 500;
const NOTICE_MS = 5000;
const MAX_SILENCE_MS = 600_000;
const IGNORE_IT = 'add "< /dev/null" to leave stdin out';

export interface PromptInput {
  text: string;
  /** Stdin, if it was still silent when the prompt was put together. */
  late?: { hasBegun(): boolean; isSilent(): boolean; text: Promise<string> };
}

function textOf(bytes: Buffer): string {
  const text = decodeText(bytes);
  const nuls = text.length - text.replaceAll("\0", "").length;
  if (text.length > 8 && nuls > text.length / 3)
    throw badInput("stdin is full of NUL bytes, as UTF-16 without a byte order mark is; send it as UTF-8");
  return text;
}

async function readStdin(onChunk?: () => void): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > MAX_BYTES)
      throw badInput("stdin has over 32 MiB; put it in a file and name that in the prompt");
    chunks.push(chunk);
    onChunk?.();
  }
  return textOf(Buffer.concat(chunks));
}

/** Once a pipe has begun, it is read to its end. */
function readPipe(): NonNullable<PromptInput["late"]> {
  let limit: NodeJS.Timeout | undefined;
  let hasEnded = false;
  const giveUp = (): void =>
    void process.stdin.destroy(
      badInput(`stdin has been silent for 10 minutes and has not ended; close it, or ${IGNORE_IT}`),
    );
  const text = readStdin(() => {
    limit = limit?.refresh() ?? setTimeout(giveUp, MAX_SILENCE_MS);
  }).finally(() => {
    hasEnded = true;
    clearTimeout(limit);
  });
  // The caller that awaits `text` gets the error.
  text.catch(() => {});
  return { hasBegun: () => limit !== undefined, isSilent: () => limit === undefined && !hasEnded, text };
}

const isBlank = (text: string): boolean => !/[^\s\0]/.test(text);

const joined = (prompt: string, input: string): PromptInput => ({
  text: isBlank(input) ? prompt : `${prompt}\n\n${input}`,
});

function emptyIfWriteOnly(error: unknown): string {
  if (codeOf(error) === "EBADF") return "";
  throw error;
}

export async function readPrompt(argument: string): Promise<PromptInput> {
  if (argument === "-") return { text: checkedMessage(await readStdin()) };
  const prompt = checkedMessage(argument);
  const stdin = fstatSync(0);
  if (stdin.isFile()) return joined(prompt, await readStdin().catch(emptyIfWriteOnly));
  if (!stdin.isFIFO() && !stdin.isSocket()) return { text: prompt };

  const pipe = readPipe();
  // A program that starts this one gives it a socket, often without meaning to use it.
  await waitAtMost(stdin.isFIFO() ? Math.max(0, FIRST_BYTE_MS - performance.now()) : 0, pipe.text);
  // A timer can fire before the event loop has looked for input.
  await new Promise(setImmediate);
  if (!pipe.hasBegun()) return { text: prompt, late: pipe };

  const notice = setTimeout(() => printStderr(`lawful: waiting for stdin to end; ${IGNORE_IT}`), NOTICE_MS);
  return joined(prompt, await pipe.text.finally(() => clearTimeout(notice)));
}

/**
 * Sends what comes on stdin after the start as a message of its own. The function that it returns is for after the
 * turn, and says whether there was input that the model has not read.
 */
export function forwardLateInput(prompt: PromptInput | undefined, session: OpenSession): () => boolean {
  const late = prompt?.late;
  let isHandled = false;
  late?.text
    .then(async (text) => {
      if (!isBlank(text)) await session.send(text);
      isHandled = true;
    })
    .catch((error: unknown) => printStderr(`lawful: ${messageOf(error)}`));
  return () => (late?.hasBegun() ?? false) && (!isHandled || session.hasUnreadMessage);
}

/** A slow command before the pipe cannot be told from a pipe that nobody uses, so this is no failure. */
export function noteSilentPipe(prompt: PromptInput | undefined): void {
  if (prompt?.late?.isSilent() && fstatSync(0).isFIFO())
    printStderr(
      `lawful: the model got nothing from stdin, which is still silent; to wait for it, pipe the whole prompt to "-", or ${IGNORE_IT}`,
    );
}

/** An answer that was given without the input is no success. */
export function reportUnreadInput(exitCode: number): number {
  printStderr(
    'lawful: input came on stdin too late for the model to read it; redirect it from a file, or pipe the whole prompt to "-"',
  );
  return exitCode || 1;
}
