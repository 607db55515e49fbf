// What `show` says of changes to files, and of undos.
import { touchesPath } from "../../../model/workspace/undo.ts";
import { clip, counted, oneLine } from "../../base/text.ts";
import type { JournaledEvent } from "../events.ts";
import { authorText } from "./checkpoint-lines.ts";
import type { TranscriptLine } from "./line.ts";

const PATHS_SHOWN = 20;

type Changed = Extract<JournaledEvent, { type: "files.changed" }>["data"];

/** A name may hold a line feed, and so pass for another line. */
export function shownPath(path: string): string {
  return /^[^\p{Cc}\p{Cf}"]*$/u.test(path) ? path : JSON.stringify(path);
}

function changedLine(data: Changed, labelOf: (id: string) => string | undefined): TranscriptLine {
  const { changes, unlisted = 0, folders = 0, by, tool_call_id: call } = data;
  const total = changes.length + unlisted;
  const lines = changes
    .slice(0, PATHS_SHOWN)
    .map(
      ({ path, change, unrestorable }) =>
        `${change} ${shownPath(path)}${unrestorable ? " (not restorable)" : ""}`,
    );
  if (total > lines.length) lines.push(`and ${total - lines.length} more`);
  const what = total > 0 ? counted(total, "file") : counted(folders, "folder");
  const label = call === undefined ? undefined : labelOf(call);
  const heading = `± ${what} changed ${label === undefined ? authorText(data) : `by ${label}`}`;
  return {
    tone: by === "outside" || by === "overlap" ? "warning" : "quiet",
    text: [heading, ...lines].join("\n    "),
  };
}

export function changeLine(
  { type, data }: JournaledEvent,
  labelOf: (id: string) => string | undefined,
): TranscriptLine | null {
  switch (type) {
    case "files.changed":
      return changedLine(data, labelOf);
    case "checkpoint.failed":
      return { tone: "bad", text: `✗ ${clip(oneLine(data.error), 400)}` };
    case "undo.refused": {
      const why = data.cause === "busy" ? "work was running" : counted(data.paths.length, "conflict");
      return { tone: "warning", text: `! an undo changed nothing: ${why}` };
    }
    case "undo.started": {
      const count = counted(data.paths.filter(({ step }) => touchesPath(step)).length, "path");
      return {
        tone: "warning",
        text: `! undo of ${count} to event ${data.to}${data.forced ? ", forced" : ""}`,
      };
    }
    case "undo.completed":
      if (data.failures.length === 0) return { tone: "quiet", text: "the undo is complete" };
      return { tone: "bad", text: `✗ the undo failed for ${counted(data.failures.length, "path")}` };
    default:
      return null;
  }
}
