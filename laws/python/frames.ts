import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import {
  admitFrame,
  Frame,
  FrameFacts,
  gateStep,
  LineFacts,
  lineVerdict,
  NEW_GATE,
  RequestGate,
} from "../../model/python/frames.ts";
import { invariant, law, machine, same } from "../law.ts";

const LIMIT = 32 * 1024 * 1024;
const anyFrame = { gate: RequestGate, frame: Frame };

const isAcceptable = (gate: RequestGate, frame: Frame): boolean =>
  frame.bytes <= LIMIT && frame.type === "served" && gate.ids.every((id) => id !== frame.id);

export const proto_one_reply_each = law({
  says: "every request gets one reply: its handler's, or else the gate's, which says duplicate exactly for a used id",
  restates: true,
  forAll: anyFrame,
  holds: ({ gate, frame }) => {
    const { reply } = gateStep(gate, frame);
    if (gate.ids.includes(frame.id)) return reply === "duplicate";
    return reply === (isAcceptable(gate, frame) ? "handler" : "error");
  },
});

export const proto_runs_only_accepted = law({
  says: "a handler sees only a request that is within the size limit, of a served type, and has a fresh id",
  restates: true,
  forAll: anyFrame,
  given: ({ gate, frame }) => gateStep(gate, frame).reply === "handler",
  holds: ({ gate, frame }) => isAcceptable(gate, frame) && gateStep(gate, frame).verdict === "accepted",
});

export const proto_runs_every_accepted = law({
  says: "every such request reaches a handler",
  restates: true,
  forAll: anyFrame,
  given: ({ gate, frame }) => isAcceptable(gate, frame),
  holds: ({ gate, frame }) => gateStep(gate, frame).reply === "handler",
});

export const proto_rejects_oversize = law({
  says: "a request over 32 MiB runs nothing and gets an error, unless its id is used, and the kernel keeps running",
  forAll: { ...anyFrame, isUtf8: z.boolean() },
  given: ({ frame }) => frame.bytes > LIMIT,
  holds: ({ gate, frame, isUtf8 }) =>
    lineVerdict({ bytes: frame.bytes, isUtf8, event: "request" }) === "gate" &&
    gateStep(gate, frame).reply === (gate.ids.includes(frame.id) ? "duplicate" : "error"),
});

export const frames_admit_serves_accepted = law({
  says: "the facts that are journaled of a frame give the verdict that the gate gave, and accept exactly what it runs",
  forAll: anyFrame,
  holds: ({ gate, frame }) => {
    const { facts, verdict, reply } = gateStep(gate, frame);
    const isTrue = same(facts, { seen: gate.ids.includes(frame.id), bytes: frame.bytes, type: frame.type });
    return isTrue && admitFrame(facts) === verdict && (verdict === "accepted") === (reply === "handler");
  },
});

export const frames_are_refused_in_order = law({
  says: "a refusal names the first thing wrong: a used id, then the size, then the type",
  restates: true,
  forAll: { facts: FrameFacts },
  holds: ({ facts: { seen, bytes, type } }) => {
    const verdict = admitFrame({ seen, bytes, type });
    const isSound = !seen && bytes <= LIMIT;
    return (
      (verdict === "duplicate") === seen &&
      (verdict === "too_large") === (!seen && bytes > LIMIT) &&
      (verdict === "no_type") === (isSound && type === "none") &&
      (verdict === "unserved") === (isSound && type === "unserved")
    );
  },
});

export const duplicate_changes_nothing = law({
  says: "a used id leaves the gate as it was, so repeating one cannot make it forget another",
  restates: true,
  forAll: anyFrame,
  given: ({ gate, frame }) => gate.ids.includes(frame.id),
  holds: ({ gate, frame }) => same(gateStep(gate, frame).state, gate),
});

export const line_is_a_fault_only_if_unanswerable = law({
  says: "a line ends the kernel exactly when it is not UTF-8, not protocol, or too long and neither a request nor output",
  restates: true,
  forAll: { line: LineFacts },
  holds: ({ line }) => {
    const verdict = lineVerdict(line);
    const isLong = line.bytes > LIMIT;
    const isReadable = isLong || line.isUtf8;
    return (
      (verdict === "gate") === (line.event === "request" && isReadable) &&
      (verdict === "drop") === (isLong && line.event === "output") &&
      (verdict === "oversized") === (isLong && (line.event === "answer" || line.event === "unknown")) &&
      (verdict === "not_utf8") === !isReadable &&
      (verdict === "not_protocol") === (!isLong && line.isUtf8 && line.event === "unknown") &&
      (verdict === "deliver") ===
        (!isLong && line.isUtf8 && (line.event === "output" || line.event === "answer"))
    );
  },
});

/** The setting is one id, any id, which the ghost follows. */
const gate = machine({
  setting: z.string(),
  state: RequestGate,
  event: Frame,
  initial: () => NEW_GATE,
  step: (_, state, frame) => gateStep(state, frame),
});

export const gate_remembers_1024_ids = invariant(gate, {
  says: "an id counts as used from its first frame until 1,024 other ids have been taken in, and at no other time",
  /** How many have been taken in since, up to 1,024, and the place that it was given. */
  ghost: z.strictObject({ since: z.int().min(0).max(1024), place: Count }),
  start: () => ({ since: 1024, place: 0 }),
  track: ({ setting, state, ghost, event, step }) => {
    if (step.verdict === "duplicate") return ghost;
    if (event.id !== setting) return { ...ghost, since: Math.min(ghost.since + 1, 1024) };
    return { since: 0, place: state.ids.length < 1024 ? state.ids.length : state.oldest };
  },
  holds: ({ setting, state, ghost }) => state.ids.includes(setting) === ghost.since < 1024,
});
