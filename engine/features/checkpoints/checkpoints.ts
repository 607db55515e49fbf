// Takes a session's checkpoints and hands them to its loop, one at a time, so that each is compared with the last.
import path from "node:path";
import { callOf, configOf, traitsOf, workOf } from "../../../model/session/lookup.ts";
import { runningWriters } from "../../../model/session/routes/checkpoints.ts";
import { nestedTraits } from "../../../model/session/routes/nested-calls.ts";
import { callMayWrite } from "../../../model/session/routes/refusals.ts";
import type { CheckpointFacts, Taken, WrittenFiles } from "../../../model/session/schema/checkpoints.ts";
import type { ChangeSet } from "../../../model/session/schema/written.ts";
import { standsForNow } from "../../../model/workspace/checkpoint.ts";
import type { ScannedTree } from "../../adapters/checkpoints/scanner.ts";
import type { TreeChange } from "../../adapters/checkpoints/tree.ts";
import { toBytes } from "../../adapters/disk/snapshot.ts";
import { messageOf } from "../../base/errors.ts";
import { realOrGiven } from "../../base/real-path.ts";
import type { Loop } from "../../core/loop.ts";
import type { Observation } from "../../core/observation.ts";
import { type PutText, resolveTexts } from "../../core/texts.ts";
import type { FileChange } from "../../views/changed-files.ts";
import type { CheckpointHooks } from "../calls/checkpoint-hooks.ts";
import type { WriteJudge } from "../calls/write-judge.ts";
import type { ListedChanges, SnapshotResult } from "./differences.ts";
import type { Directory } from "./directory.ts";

export interface CheckpointsDeps {
  sessionId: string;
  home: string;
  cwd: string;
  loop: Pick<Loop, "state" | "submit" | "texts">;
  /** Under policies that have `writes`. */
  writeJudge?: WriteJudge | undefined;
  /** Whether a process that a command left in the background may be alive. */
  hasLeftovers?(): boolean;
}

type Disk = typeof import("./disk.ts") & { directory: Directory };

interface Checkpoint extends ScannedTree {
  from: string | null;
  listed: ListedChanges;
  written: WrittenFiles[];
  others: ReturnType<Directory["otherWriters"]>;
  hadLeftovers: boolean;
}

interface Failure {
  error: string;
}

interface Look {
  only?: readonly string[] | undefined;
  signal?: AbortSignal | undefined;
  /** The changes that have just been taken back. */
  putBack?: readonly TreeChange[];
}

type Marks = Pick<Taken, "byUndo" | "beforeTests">;

const FILE_WRITERS = ["write_file", "edit_file"];
const NO_SNAPSHOT: SnapshotResult = {
  reading: { digest: "0".repeat(64), files: 0, partial: true },
  differences: [],
};

export function observeSnapshot({ reading, differences }: SnapshotResult): Observation {
  return (put) => ({
    type: "tree",
    reading,
    paths: put(JSON.stringify(differences.map(({ path }) => path))),
    differences: differences.map(({ path: _, ...difference }) => difference),
  });
}

export class SessionCheckpoints implements CheckpointHooks {
  readonly #deps: CheckpointsDeps;
  readonly #closed = new AbortController();
  /** The work that has passed its checkpoint and not ended, and the one path that it writes, if that is known. */
  readonly #running = new Map<string, string | null>();
  /** The work that waits for its checkpoint. It may be killed meanwhile. */
  readonly #waiting = new Set<string>();
  readonly #paths = new Set<string>();
  #disk: Disk | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  /** The last whole scan, if nothing of this session has run since. */
  #lastScan: { endedAt: number; files: number } | null = null;
  #hadLeftovers = false;

  constructor(deps: CheckpointsDeps) {
    this.#deps = deps;
  }

  get #isOn(): boolean {
    return configOf(this.#deps.loop.state).checkpoints === true;
  }

  /** Later checkpoints cover these paths, relative and in bytes, even if they are ignored. */
  cover(paths: Iterable<string>): void {
    for (const each of paths) this.#paths.add(each);
    this.#lastScan = null;
  }

  /** Takes a checkpoint, and resolves to its digest once the journal has it. Rejects if it fails. */
  take(marks: Marks = {}): Promise<string> {
    return this.#inOrder(() => this.#record({}, marks));
  }

  /** Resolves once the checkpoints that have been asked for are over. */
  async settled(): Promise<void> {
    for (let last: unknown; last !== this.#queue; await last) last = this.#queue;
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await this.#inOrder(async () => {
      this.#disk?.directory.close();
      this.#disk = undefined;
    });
  }

  #inOrder<Result>(step: () => Promise<Result>): Promise<Result> {
    const betweenVerdicts = async (): Promise<Result> => {
      await this.#handleWrites();
      const result = await step();
      await this.#handleWrites();
      return result;
    };
    const result = this.#queue.then(this.#deps.writeJudge ? betweenVerdicts : step);
    this.#queue = result.catch(() => {});
    return result;
  }

  async #open(): Promise<Disk> {
    this.#closed.signal.throwIfAborted();
    if (this.#disk !== undefined) return this.#disk;
    const { sessionId, home, cwd, loop } = this.#deps;
    const disk = await import("./disk.ts");
    const parentId = configOf(loop.state).origin?.parent;
    const directory = await disk.Directory.open({
      sessionId,
      parentId,
      home,
      cwd,
      keepsContents: this.#isOn,
      hold: (paths) => this.hold(paths),
    });
    this.#disk = { ...disk, directory };
    return this.#disk;
  }

  async #look({ only, signal, putBack = [] }: Look): Promise<Checkpoint | Failure> {
    const { sessionId, loop, hasLeftovers, writeJudge } = this.#deps;
    this.#lastScan = null;
    try {
      const { directory, listChanges } = await this.#open();
      const { scanner, store } = directory;
      for (const each of this.#paths) scanner.cover(each);
      for (const { glob, skipped } of writeJudge?.globs ?? []) scanner.coverGlob(glob, skipped);
      this.#paths.clear();
      const latest = (this.#isOn && loop.state.checkpoint?.digest) || null;
      const known = [latest, loop.state.tree?.first].filter((digest) => typeof digest === "string");
      const [hadLeftovers, hasThem] = [this.#hadLeftovers, hasLeftovers?.() ?? false];
      const stop = signal ? AbortSignal.any([signal, this.#closed.signal]) : this.#closed.signal;
      const tree = await directory.scan({ known, only, signal: stop });
      if (!only) this.#hadLeftovers = hasThem;
      if (!only && this.#running.size === 0)
        this.#lastScan = { endedAt: performance.now(), files: tree.files };
      const from = latest !== null && store.kept(sessionId, latest) ? latest : null;
      const listed = from === null ? { changes: [] } : listChanges(store, from, tree.digest);
      const isJudged = from !== null && listed.changes.length > 0;
      const written = (isJudged && writeJudge?.written(store, from, tree.digest, putBack)) || [];
      return { ...tree, from, listed, written, others: directory.otherWriters(), hadLeftovers };
    } catch (error) {
      const advice = "The user must mend that, or set checkpoints=false.";
      return {
        error: signal?.aborted
          ? "The checkpoint was stopped."
          : `No checkpoint could be taken (${messageOf(error)}). ${advice}`,
      };
    }
  }

  /** `ended` counts as having run, though it is no longer running. */
  #factsOf(checkpoint: Checkpoint | Failure, put: PutText, ended?: string): CheckpointFacts {
    if ("error" in checkpoint) return { error: put(checkpoint.error) };
    const { state } = this.#deps.loop;
    const { digest, files, unkept, from, listed, written, others, hadLeftovers } = checkpoint;
    const facts = { digest, files, ...(unkept > 0 && { unkept }), from };
    if (listed.changes.length === 0 && !listed.folders) return { ...facts, changes: [] };
    const idle = runningWriters(state).filter((id) => {
      const subagent = state.jobs[id]?.child?.id ?? "";
      return workOf(id) !== ended && !this.#running.has(workOf(id)) && !others.subagents.includes(subagent);
    });
    // What only subagents did is theirs here. Their own journals say what overlapped with it.
    const ranItself = ended !== undefined || this.#running.size > 0;
    const isMerging = [ended ?? "", ...this.#running.keys()].some((work) => state.jobs[work]?.child);
    return {
      ...facts,
      ...listed,
      changes: listed.changes.map((change) => ({ ...change, path: put(change.path) })),
      ...(idle.length > 0 && { idle }),
      ...(ranItself && others.calls.length > 0 && { others: others.calls.map(callOf) }),
      ...(hadLeftovers && { background: true }),
      ...(written.length > 0 && { written, ...(isMerging && { handBack: true }) }),
    };
  }

  #withCheckpoint(observation: Observation, checkpoint: Checkpoint | Failure, ended?: string): Observation {
    return (put, ...rest) => {
      const input = observation(put, ...rest);
      if (input?.type !== "end" && input?.type !== "report" && input?.type !== "tree") return input;
      return { ...input, checkpoint: this.#factsOf(checkpoint, put, ended) };
    };
  }

  /** The journal needs no record of a checkpoint that equals its latest. */
  async #record(look: Look, marks: Marks = {}): Promise<string> {
    const { loop } = this.#deps;
    const checkpoint = await this.#look(look);
    const isNews = "error" in checkpoint || checkpoint.digest !== checkpoint.from;
    if (isNews || loop.state.checkpoint?.missed.length)
      await loop.submit((put) => {
        const facts = this.#factsOf(checkpoint, put);
        return { type: "checkpoint", checkpoint: "error" in facts ? facts : { ...facts, ...marks } };
      });
    if ("error" in checkpoint) throw new Error(`Nothing was changed. ${checkpoint.error}`);
    return checkpoint.digest;
  }

  #isFresh(): boolean {
    if (this.#lastScan === null || !this.#disk?.directory.isQuiet || this.#hadLeftovers) return false;
    return standsForNow(Math.ceil(performance.now() - this.#lastScan.endedAt), this.#lastScan.files);
  }

  #start(work: string, only: string | null): void {
    const { state } = this.#deps.loop;
    if (!runningWriters(state).some((id) => workOf(id) === work)) return;
    const name = (state.calls[callOf(work)] ?? state.jobs[work])?.name ?? "";
    this.#running.set(work, only);
    this.#lastScan = null;
    this.#disk?.directory.start(work, traitsOf(configOf(state), name)?.takesKernel === true);
  }

  before(work: string): Promise<void> | null {
    if (!this.#isOn) return null;
    const { state } = this.#deps.loop;
    const nested = state.nestedCalls?.[callOf(work)];
    const call = nested ?? state.calls[callOf(work)];
    const traits = nested ? nestedTraits(nested.name) : call && traitsOf(configOf(state), call.name);
    const mayWrite = call && traits ? callMayWrite(traits, call) : runningWriters(state).includes(work);
    // A cell may write thousands of files this way, so each waits only for a look at its own path.
    if (!mayWrite || (nested && FILE_WRITERS.includes(nested.name))) return null;
    if (traits?.byClient) {
      // The client has been asked already.
      this.#start(work, null);
      return null;
    }
    this.#waiting.add(work);
    return this.#inOrder(async () => {
      if (!this.#isFresh()) await this.#record({});
      if (this.#waiting.delete(work)) this.#start(work, null);
    });
  }

  async hold(paths: readonly string[]): Promise<void> {
    if (this.#isOn) await this.#inOrder(() => this.#hold(paths, false));
  }

  async #hold(paths: readonly string[], alwaysLooks: boolean): Promise<void> {
    const { directory, entryAt, UNCOVERED } = await this.#open();
    await directory.holdInParent(paths);
    const latest = this.#deps.loop.state.checkpoint?.digest;
    for (const each of paths) directory.scanner.cover(each);
    if (alwaysLooks || !latest || paths.some((each) => entryAt(directory.store, latest, each) === UNCOVERED))
      await this.#record({ only: paths });
  }

  /** A file tool is about to write at this real path. Rejects unless a checkpoint holds what is there, ignored or not. */
  async beforeWrite(callId: string, real: string): Promise<void> {
    const file = toBytes(path.relative(realOrGiven(this.#deps.cwd), real));
    if (!this.#isOn || file.startsWith("../")) return;
    const work = workOf(callId);
    this.#waiting.add(work);
    await this.#inOrder(async () => {
      const hasStarted = this.#running.has(work);
      await this.#hold([file], !hasStarted);
      if (this.#waiting.delete(work) && !hasStarted) this.#start(work, file);
    });
  }

  submitEnd(work: string, end: Observation): Promise<unknown> {
    const { loop } = this.#deps;
    this.#waiting.delete(work);
    const subagent = loop.state.jobs[work]?.child?.id;
    const mayHaveWritten =
      this.#running.has(work) || (subagent && this.#disk?.directory.hasWritten(subagent));
    if (!mayHaveWritten) return loop.submit(end);
    return this.#inOrder(async () => {
      const path = this.#running.get(work);
      const ended = this.#running.delete(work) ? work : undefined;
      this.#disk?.directory.finish(work);
      const look = { only: path ? [path] : undefined };
      const checkpoint = await this.#look(look);
      if ("error" in checkpoint || checkpoint.written.length === 0)
        return loop.submit(this.#withCheckpoint(end, checkpoint, ended));
      // The call's result must say what became of its writes.
      await loop.submit((put) => ({ type: "checkpoint", checkpoint: this.#factsOf(checkpoint, put, ended) }));
      await this.#handleWrites(ended);
      return loop.submit(this.#withCheckpoint(end, await this.#look(look), ended));
    });
  }

  /** Carries out the pending verdicts on writes, also those that a crash left. Each is reported with a checkpoint. */
  async #handleWrites(ended?: string): Promise<void> {
    const { loop, writeJudge } = this.#deps;
    while (writeJudge && !this.#closed.signal.aborted) {
      const { pending: [verdict] = [], calls = {} } = loop.state.deniedWrites ?? {};
      if (verdict === undefined) return;
      const { store } = (await this.#open()).directory;
      const asked = verdict.calls.map((id) => calls[id]?.question?.changes).find(Boolean);
      const { note, keptAt, failures, shown, putBack } = await writeJudge.handle(
        store,
        resolveTexts(verdict, loop.texts),
        asked,
      );
      const checkpoint = putBack.length === 0 ? null : await this.#look({ putBack });
      // Without it, the next checkpoint would take what was put back for a new write.
      if (checkpoint && "error" in checkpoint) throw new Error(checkpoint.error);
      await loop.submit((put) => ({
        type: "writes_handled",
        note: put(note),
        failures,
        ...(keptAt && { kept_at: put(keptAt) }),
        ...(shown && { shown: put(shown) }),
        ...(checkpoint && { checkpoint: this.#factsOf(checkpoint, put, ended) }),
      }));
    }
  }

  /** Resolves once no verdict on writes is pending. */
  settle(): Promise<void> {
    return this.#inOrder(async () => {});
  }

  /** Makes again the writes that a person has approved. */
  async applyWrites(changes: readonly ChangeSet[]): Promise<void> {
    await this.#deps.writeJudge?.apply((await this.#open()).directory.store, changes);
  }

  /** The turn's first snapshot if `first` is null, or else one that is compared with it. Both are checkpoints. */
  submitSnapshot(first: string | null, written: readonly FileChange[], stop: AbortSignal): Promise<unknown> {
    return this.#inOrder(async () => {
      const checkpoint = await this.#look(first === null ? { signal: stop } : {});
      const snapshot = observeSnapshot(
        "error" in checkpoint ? NO_SNAPSHOT : this.#snapshotOf(checkpoint, first, written),
      );
      return this.#deps.loop.submit(this.#isOn ? this.#withCheckpoint(snapshot, checkpoint) : snapshot);
    });
  }

  #turnSince(first: string) {
    const { sessionId, loop } = this.#deps;
    const store = this.#disk?.directory.store;
    return store?.kept(sessionId, first)
      ? { store, sessionId, turnId: loop.state.turnId ?? "", first }
      : null;
  }

  #snapshotOf(
    { digest, files, partial }: Checkpoint,
    first: string | null,
    written: readonly FileChange[],
  ): SnapshotResult {
    const turn = first === null ? null : this.#turnSince(first);
    const differences = turn && this.#disk?.turnDifferences(turn, digest, { cwd: this.#deps.cwd, written });
    const isLost = first !== null && turn === null;
    return { reading: { digest, files, partial: partial || isLost }, differences: differences ?? [] };
  }

  /** For tests that no snapshot precedes. They run even if a checkpoint fails, which the journal then says. */
  async aroundTests<Result>(run: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
    if (!this.#isOn) return run();
    const before = await this.#inOrder(() => this.#record({ signal }, { beforeTests: true })).catch(
      () => null,
    );
    const result = await run();
    if (before !== null) await this.take().catch(() => {});
    return result;
  }

  /** To be called right after the tests. With the turn's `own` changes, it keeps the others out of its changed files. */
  afterTests(own: { against: string; paths: string[] } | null): Promise<void> {
    const step = async (): Promise<void> => {
      const checkpoint = this.#isOn ? { digest: await this.#record({}) } : await this.#look({});
      const [disk, turn] = [this.#disk, own && this.#turnSince(own.against)];
      if (disk && own && turn && "digest" in checkpoint)
        await disk.directory.exclusively(() => disk.keepTestOutput(turn, checkpoint.digest, own.paths));
    };
    // If this fails, the changed files only list too much.
    return this.#deps.loop.state.tree ? this.#inOrder(step).catch(() => {}) : Promise.resolve();
  }
}
