// Turns what an errand saw into an input.

import type { TreeSeen } from "../../adapters/disk/tree.ts";
import type { Observation } from "../../core/loop.ts";
import type { Outcome } from "../../core/provider.ts";
import type { SummaryRequest } from "../../views/context/summary-request.ts";
import type { SuiteSeen } from "../verify/suite.ts";
import { type Biller, chargesOf } from "./observations.ts";

export function observeSummary(outcome: Outcome, request: SummaryRequest, billOf: Biller): Observation {
  return (put, _, putAsWritten) => {
    const common = {
      type: "summary",
      ...chargesOf(outcome, request.tokens, billOf),
      contextTokens: request.tokens,
    } as const;
    if (outcome.kind === "failure") {
      const { failure, message, statedWindow } = outcome;
      return { ...common, statedWindow, outcome: { kind: "failed", failure, error: put(message) } };
    }
    const text = outcome.parts
      .map((part) => (part.type === "text" ? part.text : ""))
      .join("")
      .replaceAll("\0", "")
      .trim();
    // One that was cut off would replace the history with its first words.
    const isSummary =
      text !== "" && outcome.finish === "stop" && outcome.parts.every((part) => part.type !== "tool_call");
    const { readTo, length } = request;
    return {
      ...common,
      outcome: isSummary ? { kind: "written", text: putAsWritten(text), readTo, length } : { kind: "blank" },
    };
  };
}

export function observeTree({ reading, differences }: TreeSeen): Observation {
  return (put) => ({
    type: "tree",
    reading,
    paths: put(JSON.stringify(differences.map(({ path }) => path))),
    differences: differences.map(({ path: _, ...difference }) => difference),
  });
}

export function observeSuite(
  seen: SuiteSeen,
  run: { timedOut: boolean; log: string; isFirst: boolean },
): Observation {
  return (put) => ({
    type: "suite",
    run: {
      command: put(seen.command),
      exit_code: run.timedOut ? null : seen.exitCode,
      timed_out: run.timedOut,
      tests: seen.tests,
      output_end: put(seen.outputEnd),
      ...(seen.isLogged && { log: run.log }),
    },
    groups: seen.groups.map((group) => ({ ...group, names: put(JSON.stringify(group.names)) })),
    ...(run.isFirst && { roster: put(seen.roster) }),
  });
}
