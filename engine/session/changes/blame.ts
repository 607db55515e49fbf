// Follows one file through a session's changes, to find the call that wrote each line.
import path from "node:path";
import type { DataOf } from "../../../model/session/schema/events.ts";
import { type Entry, entryAt, UNCOVERED } from "../../adapters/checkpoints/tree.ts";
import { toBytes, toText } from "../../adapters/disk/snapshot.ts";
import { badInput } from "../../base/errors.ts";
import { isBinary, linesOf, matchLines } from "../../views/changes/line-diff.ts";
import type { ChangeHistory, ChangeStep } from "./history.ts";
import { changesOf, type Objects } from "./objects.ts";

/** Everything after `text` is null for a line that the session did not write. */
export interface BlameLine {
  line: number;
  text: string;
  /** The subagent's, for a line that one wrote. */
  session_id: string | null;
  /** Of the `files.changed` event in that session. */
  sequence: number | null;
  /** Also null if calls overlapped, or the tests or a user's own command wrote the line. */
  tool_call_id: string | null;
  by: Exclude<DataOf<"files.changed">["by"], "outside" | "undo"> | null;
  job_id?: string;
  /** If calls overlapped, those that may have written it. */
  candidates?: string[];
}

interface Version {
  hash: string | null;
  lines: string[];
  authors: (ChangeStep | null)[];
}

const NO_FILE: Version = { hash: null, lines: [], authors: [] };

function isFile(entry: Entry | typeof UNCOVERED | null): entry is Entry {
  return entry !== null && entry !== UNCOVERED && entry.kind !== "folder";
}

/** The file as one session has seen it. */
class FileHistory {
  latest = NO_FILE;
  /** The authors of each version that an undo may bring back, by its hash. */
  readonly #earlier = new Map<string, Version["authors"]>();
  readonly #objects: Objects;
  readonly #remembers: boolean;

  constructor(objects: Objects, remembers: boolean) {
    this.#objects = objects;
    this.#remembers = remembers;
  }

  /** A line that continues none of the latest version gets its author from `subagents`, or else `author`. */
  moveTo(entry: Entry | null, author: ChangeStep | null, subagents: readonly Version[] = []): void {
    const hash = isFile(entry) ? entry.hash : null;
    if (hash === this.latest.hash) return;
    const lines = hash !== null && this.#objects.has(hash) ? linesOf(this.#objects.read(hash)) : [];
    const sources = [this.latest, ...subagents].map((it) => ({
      ...it,
      origins: matchLines(it.lines, lines),
    }));
    const authors = lines.map((_, index) => {
      const [own, ...others] = sources.map(({ authors, origins }) => authors[origins[index] ?? -1]);
      return own === undefined ? (others.find(Boolean) ?? author) : own;
    });
    this.#set({ hash, lines, authors });
  }

  /** An undo writes no line of its own. */
  restore(entry: Entry | null): void {
    const authors = isFile(entry) ? this.#earlier.get(entry.hash) : undefined;
    this.moveTo(entry, null);
    if (authors !== undefined) this.#set({ ...this.latest, authors });
  }

  #set(version: Version): void {
    this.latest = version;
    if (this.#remembers && version.hash !== null) this.#earlier.set(version.hash, version.authors);
  }
}

function lineOf(text: string, index: number, step: ChangeStep | null | undefined): BlameLine {
  return {
    line: index + 1,
    text: toText(text.replace(/\n$/, "")),
    session_id: step?.session_id ?? null,
    sequence: step?.sequence ?? null,
    tool_call_id: step?.tool_call_id ?? null,
    by: (step?.by as BlameLine["by"]) ?? null,
    ...(step?.job_id && { job_id: step.job_id }),
    ...(step?.candidates && { candidates: step.candidates }),
  };
}

function checkHasLines(objects: Objects, name: string, entry: Entry | null): void {
  if (entry === null || entry.kind === "folder")
    throw badInput(
      `the session's last checkpoint has no file ${name}; give a path from the session's directory, as "lawful diff" prints it`,
    );
  if (!entry.stored || !objects.has(entry.hash))
    throw badInput(
      `the content of ${name} is not here: it is too large, or an export left it out as unchanged`,
    );
  if (isBinary(objects.read(entry.hash)))
    throw badInput(`${name} is binary, and has no lines; "lawful show" lists the calls that changed it`);
}

function inLatestTree(objects: Objects, { root }: ChangeHistory, file: string): Entry | null {
  try {
    const entry = entryAt(objects, root.state.checkpoint?.digest ?? "", file);
    return isFile(entry) ? entry : null;
  } catch {
    // There is no checkpoint, or an export holds only the folders in which something changed.
    return null;
  }
}

/** `given` is relative to the session's directory, or absolute. The lines are those of the session's last checkpoint. */
export function blameOf(objects: Objects, history: ChangeHistory, given: string): BlameLine[] {
  const { root, steps } = history;
  const cwd = root.setups.at(-1)?.cwd ?? "/";
  const file = toBytes(path.posix.relative(cwd, path.posix.resolve(cwd, given)));
  const hasUndo = steps.some(({ by, cutUndo }) => by === "undo" || cutUndo !== undefined);
  const bySession = new Map(history.sessions.map(({ id }) => [id, new FileHistory(objects, hasUndo)]));
  let last: Entry | null | undefined;
  for (const step of steps) {
    const change = changesOf(objects, step).find((each) => each.path === file);
    const seen = bySession.get(step.session_id);
    if (change === undefined || seen === undefined) continue;
    if (step.session_id === root.id) last = change.after;
    seen.moveTo(change.before, null);
    const subagents = step.subagents.map((id) => bySession.get(id)?.latest ?? NO_FILE);
    if (step.by === "undo" || (step.by === "outside" && step.cutUndo)) seen.restore(change.after);
    else seen.moveTo(change.after, step.by === "outside" ? null : step, subagents);
  }
  const entry = last === undefined ? inLatestTree(objects, history, file) : last;
  checkHasLines(objects, JSON.stringify(given), entry);
  const seen = bySession.get(root.id) as FileHistory;
  seen.moveTo(entry, null);
  return seen.latest.lines.map((text, index) => lineOf(text, index, seen.latest.authors[index]));
}
