// What happens to each line that a kernel writes. The kernel runs the model's code, so nothing in a line is
// trusted, and one gate decides on every request before any handler sees it.
import * as z from "zod";
import { Count } from "../common/count.ts";

export const MAX_LINE_BYTES = 33_554_432;
export const IDS_KEPT = 1024;

export const LineFacts = z.strictObject({
  /** Without its LF. */
  bytes: Count,
  /** These two are read from the head alone if the line is too long. */
  isUtf8: z.boolean(),
  /** A "request" has an id. "output" is a stream or a display, and an "answer" is any other known event. */
  event: z.enum(["request", "output", "answer", "unknown"]),
});
export type LineFacts = z.infer<typeof LineFacts>;

export const ProtocolFault = z.enum(["not_utf8", "not_protocol", "oversized"]);
export type ProtocolFault = z.infer<typeof ProtocolFault>;

/** A fault is a line that the host can neither answer nor drop. It ends the kernel. */
export function lineVerdict(line: LineFacts): "gate" | "deliver" | "drop" | ProtocolFault {
  if (line.bytes > MAX_LINE_BYTES) {
    if (line.event === "request") return "gate";
    return line.event === "output" ? "drop" : "oversized";
  }
  if (!line.isUtf8) return "not_utf8";
  if (line.event === "unknown") return "not_protocol";
  return line.event === "request" ? "gate" : "deliver";
}

export const RequestType = z.enum(["served", "unserved", "none"]);

export const FrameFacts = z.strictObject({ seen: z.boolean(), bytes: Count, type: RequestType });
export type FrameFacts = z.infer<typeof FrameFacts>;

export const FrameRefusal = z.enum(["duplicate", "too_large", "no_type", "unserved"]);
export type FrameRefusal = z.infer<typeof FrameRefusal>;

export function admitFrame(frame: FrameFacts): "accepted" | FrameRefusal {
  if (frame.seen) return "duplicate";
  if (frame.bytes > MAX_LINE_BYTES) return "too_large";
  if (frame.type === "none") return "no_type";
  return frame.type === "served" ? "accepted" : "unserved";
}

/** The latest distinct ids, as a ring buffer. Once it is full, the next id replaces the one at `oldest`. */
export const RequestGate = z.strictObject({
  ids: z.array(z.string()).max(IDS_KEPT),
  oldest: z
    .int()
    .min(0)
    .max(IDS_KEPT - 1),
});
export type RequestGate = z.infer<typeof RequestGate>;

export const NEW_GATE: RequestGate = { ids: [], oldest: 0 };

export const Frame = z.strictObject({ id: z.string(), bytes: Count, type: RequestType });
export type Frame = z.infer<typeof Frame>;

export interface GateStep {
  state: RequestGate;
  facts: FrameFacts;
  verdict: "accepted" | FrameRefusal;
  /** Who gives the frame its one reply. A duplicate's has its own status, so it settles no request in flight. */
  reply: "handler" | "duplicate" | "error";
}

function withId(gate: RequestGate, id: string): RequestGate {
  if (gate.ids.length < IDS_KEPT) return { ...gate, ids: [...gate.ids, id] };
  const ids = gate.ids.map((kept, index) => (index === gate.oldest ? id : kept));
  return { ids, oldest: (gate.oldest + 1) % IDS_KEPT };
}

export function gateStep(gate: RequestGate, frame: Frame): GateStep {
  const facts: FrameFacts = { seen: gate.ids.includes(frame.id), bytes: frame.bytes, type: frame.type };
  const verdict = admitFrame(facts);
  if (verdict === "duplicate") return { state: gate, facts, verdict, reply: "duplicate" };
  return {
    state: withId(gate, frame.id),
    facts,
    verdict,
    reply: verdict === "accepted" ? "handler" : "error",
  };
}
