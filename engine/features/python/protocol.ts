// The lines that pass between the host and a kernel, and the facts that the rules need about each.
import { isUtf8 } from "node:buffer";
import * as z from "zod";
import type { LineFacts } from "../../../model/python/frames.ts";
import { parseArguments } from "../../core/tool.ts";
import type { RawLine } from "./line-splitter.ts";

const Id = z.string().min(1).max(200);

const KernelRequest = z.object({
  event: z.literal("request"),
  id: Id,
  type: z.unknown().optional(),
  /** The id of the remote call whose code made it, if that is known. */
  caller: z.unknown().optional(),
  arguments: z.unknown().optional(),
});

const Names = z.array(z.string().max(400)).max(10_000);

const KernelAnswer = z.object({
  event: z.literal("done"),
  id: Id,
  text: z.string().optional(),
  error: z.string().nullish(),
  reason: z.string().max(200).optional(),
  /** The kernel's names, if they have changed. */
  names: Names.nullish(),
  /** After a restore: the project's modules that it did not import, and the names that wait for them. */
  deferred: z.object({ modules: Names, names: Names }).optional(),
  /** After a cell: the deferred names that its imports have brought back. */
  restored: Names.optional(),
});
export type KernelAnswer = z.infer<typeof KernelAnswer>;

/** `data` is base64. */
const KernelFrame = z.discriminatedUnion("event", [
  KernelRequest,
  KernelAnswer,
  z.object({ event: z.literal(["stream", "display"]), data: z.string() }),
  z.object({ event: z.literal("chunk"), id: Id, data: z.string() }),
  z.object({ event: z.literal("exit"), code: z.int().nullable(), signal: z.string().max(20).nullable() }),
]);
export type KernelFrame = z.infer<typeof KernelFrame>;
export type KernelRequest = z.infer<typeof KernelRequest>;

export const HELLO = '{"event":"hello"}';

export type RequestReply =
  { status: "ok"; value: unknown } | { status: "error" | "duplicate"; reason: string; message: string };

/** The kernel answers each with a `done` frame. `seconds` is the time that one name may take. */
export type KernelCommand =
  | { op: "cell"; code: string; number: number }
  | { op: "call"; name: string; arguments: Record<string, unknown> }
  | { op: "save"; max_bytes: number; seconds: number }
  | { op: "restore"; seconds: number };

export type HostMessage =
  | (KernelCommand & { id: string })
  | (RequestReply & { op: "reply"; id: string })
  | { op: "interrupt" | "cancel"; id: string }
  | { op: "chunk"; data: string }
  | { op: "shutdown" };

const KINDS = {
  request: "request",
  stream: "output",
  display: "output",
  done: "answer",
  chunk: "answer",
  exit: "answer",
} as const;

const HEAD = /^\s*\{\s*"event"\s*:\s*"\w+"(\s*,\s*"id"\s*:\s*"([^"\\]|\\.)*")?/;

/** The fields that the runtime writes first, as a frame with no content. */
function fieldsInHead(head: string): unknown {
  const start = HEAD.exec(head)?.[0];
  return start && { ...parseArguments(`${start}}`), data: "" };
}

export function parseLine({ bytes, kept }: RawLine): { facts: LineFacts; frame: KernelFrame | undefined } {
  const text = kept.toString();
  const frame = KernelFrame.safeParse(kept.length < bytes ? fieldsInHead(text) : parseArguments(text)).data;
  return { facts: { bytes, isUtf8: isUtf8(kept), event: frame ? KINDS[frame.event] : "unknown" }, frame };
}
