// Opens a session's changes for reading, from a home or an export. It needs no git, no directory and no ownership.
import { inspect } from "node:util";
import { badInput } from "../../base/errors.ts";
import type { JournalSource } from "../../core/source.ts";
import { diffOf, type SessionDiff } from "./diff.ts";
import { type ChangeHistory, readHistory } from "./history.ts";
import { type Objects, openObjects } from "./objects.ts";

export interface Changes {
  history: ChangeHistory;
  objects: Objects;
}

export interface DiffOptions {
  /** Only the changes after this event. */
  from?: number | undefined;
  /** Only the changes up to this event. */
  to?: number | undefined;
}

export async function openChanges(source: JournalSource, home: string): Promise<Changes & { close(): void }> {
  if (source.redacted)
    throw badInput('a redacted export holds no files and no texts; make one with "lawful export --changes"');
  const history = await readHistory(source);
  const objects = await openObjects(source, home, history);
  return { history, objects, close: objects.close };
}

export async function withChanges<Result>(
  source: JournalSource,
  home: string,
  use: (changes: Changes) => Result | Promise<Result>,
): Promise<Result> {
  const changes = await openChanges(source, home);
  try {
    return await use(changes);
  } finally {
    changes.close();
  }
}

export function checkSequence({ root }: ChangeHistory, sequence: number | undefined): void {
  const last = root.state.sequence;
  if (sequence === undefined || (Number.isInteger(sequence) && sequence >= 0 && sequence <= last)) return;
  throw badInput(
    `${root.id} has no event ${inspect(sequence)}; give a sequence from 0 to ${last}, as "lawful show" lists them`,
  );
}

export function sessionDiff({ history, objects }: Changes, { from, to }: DiffOptions): SessionDiff {
  for (const sequence of [from, to]) checkSequence(history, sequence);
  if (from !== undefined && to !== undefined && from > to)
    throw badInput(`the diff would start at event ${from} and end at event ${to}; swap them`);
  return diffOf(objects, history.root, from, to);
}
