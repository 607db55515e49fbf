// The transcript's lines for a session's subagents.
import { clip, counted, oneLine } from "../../base/text.ts";
import type { JournaledEvent } from "../events.ts";
import { duration } from "../format.ts";
import { type TranscriptLine, tokens } from "./line.ts";
import { abridgeNames } from "./test-run-text.ts";

type DataOf<Type> = Extract<JournaledEvent, { type: Type }>["data"];

const PATHS_SHOWN = 5;

const REPORTS: Record<DataOf<"child.reported">["status"], [mark: string, tone: TranscriptLine["tone"]]> = {
  answered: ["✓", "good"],
  failed: ["✗", "bad"],
  stalled: ["✗", "bad"],
  cancelled: ["!", "warning"],
};

/** The start of an id is enough for `lawful show`. */
export function shortName(id: string, name: string | null = null): string {
  return name === null ? id.slice(0, "session_".length + 8) : clip(oneLine(name), 64);
}

function listed(paths: string[]): string {
  return abridgeNames(paths, paths.length, PATHS_SHOWN).map(oneLine).join(", ");
}

function spawnLine(title: string, data: DataOf<"child.spawned">): TranscriptLine {
  const { child_id, model, workspace, blueprint, copy, prompt } = data;
  const facts = oneLine([child_id, blueprint, model, workspace].filter(Boolean).join(", "));
  const text = `→ ${title}: ${clip(oneLine(prompt), 80)}  (${facts})`;
  if (!copy?.uncloned) return { tone: "plain", text };
  const warning = `! the file system could not clone ${copy.uncloned} of ${counted(copy.files, "file")}, so their bytes were copied`;
  return { tone: "warning", text: `${text}\n${warning}` };
}

function mergeLine(
  title: string,
  { taken, conflicts, conflicts_folder, dropped, error }: DataOf<"child.merged">,
): TranscriptLine {
  const lines = [
    `${title} handed back ${counted(taken.length, "path")}${taken.length > 0 ? `: ${listed(taken)}` : ""}`,
  ];
  if (conflicts.length > 0) {
    lines.push(
      `! ${counted(conflicts.length, "conflict")}, where the parent's version stays: ${listed(conflicts)}`,
    );
    lines.push(`  the subagent's versions are in ${oneLine(conflicts_folder)}`);
  }
  if (dropped !== undefined) lines.push(`! removed with its copy: ${listed(dropped)}`);
  if (error !== undefined) lines.push(`! the merge is not complete: ${clip(oneLine(error), 300)}`);
  return { tone: lines.length > 1 ? "warning" : "plain", text: lines.join("\n") };
}

export class SubagentLines {
  readonly #names = new Map<string, string>();
  /** The job of the subagent that reported last. Its `job.ended` would only repeat the report. */
  reportedJob: string | null = null;

  nameOf(id: string): string {
    return this.#names.get(id) ?? shortName(id);
  }

  lineOf({ type, data }: JournaledEvent): TranscriptLine | null {
    if (type === "child.spawned") this.#names.set(data.child_id, shortName(data.child_id, data.name));
    const title = "child_id" in data ? `subagent ${this.nameOf(data.child_id)}` : "";
    switch (type) {
      case "child.spawned":
        return spawnLine(title, data);
      case "child.reassigned":
        return { tone: "plain", text: `→ ${title}, again: ${clip(oneLine(data.prompt), 80)}` };
      case "child.refused":
        return { tone: "warning", text: `! no subagent was started: ${data.cause.replaceAll("_", " ")}` };
      case "child.interrupted":
        return { tone: "warning", text: `! ${title} was cut short, and continues when its parent does` };
      case "child.resumed":
        return { tone: "quiet", text: `→ ${title} continues` };
      case "child.stalled":
        return {
          tone: "warning",
          text: `! ${title} has made no progress for ${duration(data.quiet_ms)}, stopping it`,
        };
      case "child.merged":
        return mergeLine(title, data);
      case "child.kept_aside":
        return {
          tone: "warning",
          text: `! ${title} did not finish, so its work was not merged: ${listed(data.paths)}\n  it is kept in ${oneLine(data.folder)}`,
        };
      case "child.reported": {
        const [mark, tone] = REPORTS[data.status];
        this.reportedJob = data.job_id;
        return { tone, text: `${mark} ${title}  (${data.status}, ${tokens(data.usage)})` };
      }
      default:
        return null;
    }
  }
}
