// diff, blame, undo and rewind with files, as the library and the server call them. It is loaded on first use.

import { setImmediate } from "node:timers/promises";
import { liveJobs } from "../../../model/session/lookup.ts";
import { isOpen } from "../../../model/turn/turn.ts";
import { badInput, LawfulError } from "../../base/errors.ts";
import { checkOptionNames } from "../../base/options.ts";
import type { Loop } from "../../core/loop.ts";
import type { JournalSource } from "../../core/source.ts";
import type { SessionRow, Store } from "../../core/store.ts";
import { SessionCheckpoints } from "../../features/checkpoints/checkpoints.ts";
import type { Host } from "../deps.ts";
import { withStoredSession } from "../journal-only-loop.ts";
import { type Rewound, rewindStored } from "../rewind.ts";
import type { Runtime } from "../runtime.ts";
import { type BlameLine, blameOf } from "./blame.ts";
import type { DiffRemarks, FileDiff } from "./diff.ts";
import { type DiffOptions, sessionDiff, withChanges } from "./read.ts";
import { busyError, type UndoDeps, type Undone, type UndoOptions, undoFiles } from "./undo.ts";

const MAX_PATCH_BYTES = 256 * 1024 * 1024;
const CONFLICTS_NAMED = 20;

export interface Diff extends DiffRemarks {
  /** The bytes that `git apply` takes. */
  patch: Buffer;
  files: FileDiff[];
}

/** The whole of it is in memory. Other work of the process runs between two files. */
export function diffSession(source: JournalSource, home: string, options: DiffOptions): Promise<Diff> {
  checkOptionNames("diff", options, ["from", "to"]);
  return withChanges(source, home, async (changes) => {
    const { patch, files, ...remarks } = sessionDiff(changes, options);
    const [pieces, listed]: [Buffer[], FileDiff[]] = [[], []];
    let bytes = 0;
    for (const piece of patch()) {
      bytes += piece.length;
      if (bytes > MAX_PATCH_BYTES)
        throw badInput('the patch is over 256 MiB; narrow it with from and to, or use "lawful diff"');
      pieces.push(piece);
      await setImmediate();
    }
    for (const file of files()) {
      listed.push(file);
      await setImmediate();
    }
    return { ...remarks, patch: Buffer.concat(pieces), files: listed };
  });
}

export function blameFile(source: JournalSource, home: string, path: string): Promise<BlameLine[]> {
  if (typeof path !== "string") throw badInput("blame takes a file's path as a string");
  return withChanges(source, home, ({ objects, history }) => blameOf(objects, history, path));
}

function checkUndoOptions(options: UndoOptions): void {
  checkOptionNames("undo", options, ["to", "force"]);
  if (typeof (options.force ?? false) !== "boolean") throw badInput("the option force must be true or false");
}

async function checkIsRoot(store: Store, { id, parentId }: SessionRow): Promise<void> {
  if (parentId !== null && (await store.find(parentId)).length > 0)
    throw badInput(`${id} is a subagent, and its changes are part of those of ${parentId}; undo that`);
}

function openDeps({ deps: { host, store, id }, loop, services }: Runtime): UndoDeps {
  return { home: host.home, store, id, loop, checkpoints: services.checkpoints };
}

async function undoInStored(
  { home }: Host,
  store: Store,
  { id, cwd }: SessionRow,
  loop: Loop,
  options: UndoOptions,
): Promise<Undone> {
  const checkpoints = new SessionCheckpoints({ sessionId: id, home, cwd, loop });
  return undoFiles({ home, store, id, loop, checkpoints }, options).finally(() => checkpoints.close());
}

/** To be called in the runtime's order. */
export function undoOpen(runtime: Runtime, options: UndoOptions): Promise<Undone> {
  checkUndoOptions(options);
  return undoFiles(openDeps(runtime), options);
}

/** For a session that nobody has open. It needs no key. */
export async function undoStored(
  host: Host,
  store: Store,
  row: SessionRow,
  options: UndoOptions,
): Promise<Undone> {
  checkUndoOptions(options);
  await checkIsRoot(store, row);
  return withStoredSession(host, store, row.id, (loop) => undoInStored(host, store, row, loop, options));
}

function withoutConflicts(undone: Undone): Undone {
  const { conflicts } = undone;
  if (conflicts.length === 0) return undone;
  const more = conflicts.length > CONFLICTS_NAMED ? `, and ${conflicts.length - CONFLICTS_NAMED} more` : "";
  const names = conflicts.slice(0, CONFLICTS_NAMED).map((path) => JSON.stringify(path));
  throw new LawfulError(
    "conflict",
    `nothing was rewound, as someone else has changed ${names.join(", ")}${more}; force it to replace those changes too`,
  );
}

/** The first part of a rewind with files, so that a conflict leaves the conversation as it is. */
export async function undoBeforeRewind(runtime: Runtime, options: UndoOptions): Promise<Undone> {
  checkUndoOptions(options);
  if (liveJobs(runtime.loop.state).length > 0) throw busyError(runtime.deps.id);
  await runtime.loop.submit(() => ({ type: "halt" }));
  await runtime.until((state) => !isOpen(state.phase));
  return withoutConflicts(await undoFiles(openDeps(runtime), options));
}

export async function rewindStoredWithFiles(
  host: Host,
  store: Store,
  row: SessionRow,
  { to, force }: UndoOptions & { to: number },
): Promise<Rewound> {
  await checkIsRoot(store, row);
  return rewindStored(host, store, row, to, async (loop) =>
    withoutConflicts(await undoInStored(host, store, row, loop, { to, force })),
  );
}
