// What the model and the user are told of protected files that were put back.
import type { ProtectionStep } from "../../model/permissions/protection.ts";
import type { CommittedEventOf } from "../core/record.ts";

type Restored = CommittedEventOf<"protected.restored">["data"];

export const STEPS: Record<ProtectionStep, string> = {
  leave: "left as it is",
  remove: "removed",
  restore: "put back as it was",
  reset: "these settings were put back",
};

function linesOf({ changes, unlisted }: Restored, showsCopies: boolean): string[] {
  const lines = changes.map(({ path, step, settings, kept_at, error }) => {
    const done = error === undefined ? STEPS[step] : `COULD NOT BE PUT BACK (${error})`;
    const kept = showsCopies && kept_at !== undefined ? `; the changed version is in ${kept_at}` : "";
    return `- ${JSON.stringify(path)}: ${done}${settings === undefined ? "" : `: ${JSON.stringify(settings)}`}${kept}`;
  });
  return unlisted === 0 ? lines : [...lines, `- and ${unlisted} more`];
}

/** As in prompt/messages.ts, a change here needs a new renderer version. */
export function restoredText(data: Restored): string {
  return [
    "[The sandbox undid changes to protected files. Git hooks, git settings that run programs, .lawful/ and loaded extensions take effect later, outside the sandbox. Do not change them again: if the task needs it, say so in your answer. Only the user's setting sandbox=off allows it.]",
    ...linesOf(data, false),
  ].join("\n");
}

export function restoredLines(data: Restored): string {
  return [
    "the sandbox undid changes to protected files (--set sandbox=off allows them):",
    ...linesOf(data, true),
  ].join("\n  ");
}
