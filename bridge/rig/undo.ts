// The inputs of an undo, from the words of a transcript.
import type { Observation } from "../../engine/core/observation.ts";
import { PathVersion, type UndoFacts } from "../../model/workspace/undo.ts";

/** TARGET:LEFT:CURRENT, each "-" for absent or the number of a file's version. */
function factsFrom(word: string): UndoFacts {
  const [target, left, current] = word
    .split(":")
    .map((it) =>
      PathVersion.parse(it === "-" ? { kind: "absent", version: 0 } : { kind: "file", version: Number(it) }),
    );
  if (!target || !left || !current) throw new Error(`"${word}" is not TARGET:LEFT:CURRENT`);
  return {
    target,
    left,
    current,
    editedBetween: false,
    targetIsStored: true,
    currentIsStored: true,
    obstacle: "none",
  };
}

export function observeUndo({ kind, words }: { kind: "undo" | "undone"; words: string[] }): Observation {
  if (kind === "undone") return (put) => ({ type: "undone", failures: put("[]") });
  const facts = words.filter((word) => word !== "force").map(factsFrom);
  const paths = JSON.stringify(facts.map((_, index) => `p${index}`));
  return (put) => ({ type: "undo", to: 0, forced: words.includes("force"), paths: put(paths), facts });
}
