// A diff, line by line.
import { useMemo } from "preact/hooks";
import { grouped } from "../../../explain/amounts.ts";
import type { FileChange, ReportText, TextId } from "../../data.ts";
import { Some } from "../kit/parts.tsx";
import { useRun } from "./context.ts";
import { sumOf } from "./run.ts";
import { patternOf } from "./search.ts";
import { Gap, Marked } from "./text.tsx";

type Row =
  | { kind: "gap"; skipped: number }
  | { kind: "hunk" | "added" | "removed" | "same"; text: string; before?: number; after?: number };

const SIGNS = { hunk: "", added: "+", removed: "−", same: " " };
const KINDS: Record<string, keyof typeof SIGNS> = { "+": "added", "-": "removed", " ": "same" };

function rowsOfLines(lines: string[]): Row[] {
  let next: { before: number; after: number } | null = null;
  return lines.flatMap((line, index): Row[] => {
    const kind = KINDS[line.charAt(0)];
    if (line.startsWith("@@")) {
      const [, before, after] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
      next = before === undefined ? null : { before: Number(before), after: Number(after) };
      return index === 0 ? [] : [{ kind: "hunk", text: "⋯" }];
    }
    if (kind === undefined) return [{ kind: "hunk", text: line.slice(2) }];
    const before = next !== null && kind !== "added" ? next.before++ : undefined;
    const after = next !== null && kind !== "removed" ? next.after++ : undefined;
    return [{ kind, text: line.slice(1), before, after }];
  });
}

/** The line that a gap cuts into has lost its sign, so it is counted as left out. */
function rowsOf({ start, rest }: ReportText): Row[] {
  const rows = rowsOfLines((start ?? "").split("\n"));
  if (rest === undefined) return rows;
  const [cut = "", ...lines] = rest.end.split("\n");
  return [...rows, { kind: "gap", skipped: rest.skipped + cut.length }, ...rowsOfLines(lines)];
}

export function Diff({ patch, lines }: { patch: TextId; lines: number }) {
  const { run, search } = useRun();
  const text = run.text(patch);
  const rows = useMemo(() => rowsOf(text), [text]);
  const isNumbered = text.start?.startsWith("@@ -");
  const pattern = search && patternOf(search.query);
  const match = pattern ? rows.findIndex((row) => "text" in row && pattern.test(row.text)) : -1;
  return (
    <div class="diff">
      <Some of={rows} atFirst={Math.max(lines, match + 4)} noun="lines">
        {(row, index) =>
          row.kind === "gap" ? (
            <Gap key={index} skipped={row.skipped} />
          ) : (
            <div key={index} class={`line ${row.kind}`}>
              {isNumbered && <span class="number">{row.before}</span>}
              {isNumbered && <span class="number">{row.after}</span>}
              <span class="sign">{SIGNS[row.kind]}</span>
              <code>
                <Marked text={row.text} />
              </code>
            </div>
          )
        }
      </Some>
    </div>
  );
}

export function LineCounts({ changes }: { changes: readonly FileChange[] }) {
  const [added, removed] = [sumOf(changes, (each) => each.added), sumOf(changes, (each) => each.removed)];
  if (added + removed === 0) return null;
  return (
    <span class="line-counts">
      <span class="good">+{grouped(added)}</span> <span class="bad">−{grouped(removed)}</span>
    </span>
  );
}

/** One change's diff, or what the page has in its place. */
export function ChangeBody({ change: { note, patch }, lines }: { change: FileChange; lines: number }) {
  const { run } = useRun();
  return (
    <>
      {note !== undefined && <p class="change-note">{run.phrase(note)}</p>}
      {patch !== undefined && <Diff patch={patch} lines={lines} />}
    </>
  );
}
