// The verdicts of policies on what a call did once it had started: its programs and its writes.
import {
  approval_starts_only_the_programs_shown,
  program_is_counted_once,
  program_starts_only_if_allowed_or_approved,
} from "../../../laws/policies/program.ts";
import {
  agents_write_stays_only_if_allowed,
  denied_write_is_never_asked_about,
  write_of_anyone_else_is_never_put_back,
} from "../../../laws/policies/written.ts";
import type { ProgramStep } from "../../../model/policies/program.ts";
import type { Writer, WriteStep } from "../../../model/policies/written.ts";
import { many } from "./amounts.ts";
import { type Explainers, excerpt } from "./explainer.ts";
import { judgementFacts } from "./policies.ts";

const PROGRAM_OUTCOMES: Record<ProgramStep, string> = {
  refuse: "It does not start. Its command sees the reason and exit code 126, and continues.",
  use: "It starts. Its call was counted for it already.",
  count: "It starts, and the conditions remember that it may have, which never allows more.",
};

const WRITERS: Record<Writer, string> = {
  agent: "one call or job of the model's",
  hand_back: "a subagent's hand-back",
  uncertain: "cannot tell",
  exempt: "not the model",
};

const WRITE_OUTCOMES: Record<WriteStep, string> = {
  keep: "The changes stay, and the conditions remember them.",
  ask: "The changes are put back, and a person is asked once the call has ended.",
  put_back: "The changes are put back, and the call fails.",
  fail: "The changes may be someone else's, so they stay, and each call that may have made them fails.",
};

const WRITE_LAWS = { agents_write_stays_only_if_allowed, write_of_anyone_else_is_never_put_back };

export const POLICY_EFFECT_EXPLAINERS: Explainers<
  "program.judged" | "writes.judged" | "writes.handled" | "writes.applying"
> = {
  "program.judged": (context) => {
    const { argv, cwd, tool_call_id, step, law, policies } = context.event.data;
    return {
      title: step === "refuse" ? `The policy ${law} refused a program` : "A program was allowed to start",
      tone: step === "refuse" ? "warning" : "good",
      state: [
        ["Program", excerpt(context, argv)],
        ["In", excerpt(context, cwd)],
        tool_call_id !== undefined && ["Started by", context.label(tool_call_id)],
        ...policies.flatMap((judgement) => judgementFacts(context, judgement)),
      ],
      outcome: PROGRAM_OUTCOMES[step],
      laws: {
        program_starts_only_if_allowed_or_approved,
        program_is_counted_once,
        approval_starts_only_the_programs_shown,
      },
    };
  },
  "writes.judged": (context) => {
    const { files, writer, step, law, policies } = context.event.data;
    const changes = many(
      files.reduce((sum, { from, to }) => sum + to - from, 0),
      "changed file",
    );
    return {
      title:
        step === "keep" ? `The policies allow ${changes}` : `The policy ${law} does not allow ${changes}`,
      tone: step === "keep" ? "good" : "warning",
      state: [
        ["Written by", WRITERS[writer]],
        ...policies.flatMap((judgement) => judgementFacts(context, judgement)),
      ],
      outcome: WRITE_OUTCOMES[step],
      laws: WRITE_LAWS,
    };
  },
  "writes.handled": (context) => {
    const { step, law, kept_at, failures, mailed } = context.event.data;
    return {
      title: `Writes against the policy ${law} were ${step === "fail" ? "left as they are" : "put back"}`,
      tone: failures > 0 || step === "fail" ? "bad" : "warning",
      state: [
        ["Policy", law],
        kept_at !== undefined && ["What was written is kept in", excerpt(context, kept_at)],
        failures > 0 && ["Could not be put back", many(failures, "path")],
      ],
      outcome: `The model is told ${mailed ? "with its next request" : "in the call's result"}.`,
      laws: WRITE_LAWS,
    };
  },
  "writes.applying": (context) => ({
    title: `The approved writes of ${context.label(context.event.data.tool_call_id)} are made again`,
    tone: "good",
    state: [["Approval", context.event.data.approval_id]],
    outcome:
      "They come from the checkpoint, so the call does not run again. The policies that deny judge them once more.",
    laws: { denied_write_is_never_asked_about },
  }),
};
