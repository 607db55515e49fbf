// What a test can make the strict provider do, in no wire format's terms.
import type { ServerResponse } from "node:http";
import type { Usage } from "../../../model/common/usage.ts";
import type { Finish } from "../../../model/turn/reply.ts";
import type { Request } from "./request.ts";

export interface Answer {
  kind: "answer";
  thinking?: string;
  text?: string;
  calls?: { name: string; arguments: string }[];
  finish?: Finish;
  /** By default the input is a quarter of the request's bytes and the output is 10. */
  usage?: Partial<Usage>;
}

export type Handler = (response: ServerResponse, request: Request) => unknown;

export type Reply =
  | Answer
  | { kind: "refusal"; status: number; message: string; headers: Record<string, string>; code?: string }
  | { kind: "broken"; answer: Answer; how: "close" | "stall" | "error" }
  | { kind: "raw"; handler: Handler };

export const say = (text: string): Answer => ({ kind: "answer", text });

/** Signed thinking, which is refused if it comes back altered or goes to another model. */
export const think = (thinking: string): Answer => ({ kind: "answer", thinking });

/** Arguments given as a string are sent as they are, valid or not. */
export function call(name: string, args: object | string = {}): Answer {
  const text = typeof args === "string" ? args : JSON.stringify(args);
  return { kind: "answer", calls: [{ name, arguments: text }] };
}

export const finishing = (finish: Finish): Answer => ({ kind: "answer", finish });

export const billing = (usage: Partial<Usage>): Answer => ({ kind: "answer", usage });

/** One reply made of several: together(think("hm"), say("Looking."), call("a"), call("b")). */
export function together(...answers: Answer[]): Answer {
  return Object.assign({ kind: "answer" }, ...answers, {
    calls: answers.flatMap(({ calls }) => calls ?? []),
  });
}

export function refuse(
  status: number,
  message: string,
  headers: Record<string, string> = {},
  code?: string,
): Reply {
  return { kind: "refusal", status, message, headers, code };
}

/** The answer's content, then a clean close with no terminal event. */
export const cutShort = (answer: Answer): Reply => ({ kind: "broken", answer, how: "close" });

/** The answer's content, then silence on an open connection. */
export const stall = (answer: Answer): Reply => ({ kind: "broken", answer, how: "stall" });

/** The answer's content, then an error event inside HTTP 200. */
export const errorAfter = (answer: Answer): Reply => ({ kind: "broken", answer, how: "error" });

/** Writes the response by hand. It is a 200 event stream unless the handler calls writeHead. */
export const raw = (handler: Handler): Reply => ({ kind: "raw", handler });
