// One session's hold on its directory's scanner. The sessions of a process that work in the same directory share
// the scanner, so a subagent need not read every file again, and each knows what the others were running.
import { type ScannedTree, Scanner, type ScanRequest } from "../../adapters/checkpoints/scanner.ts";
import { CheckpointStore } from "../../adapters/checkpoints/store.ts";
import { realPathOf } from "../../adapters/disk/disk.ts";

export interface DirectoryOptions {
  sessionId: string;
  /** Of a subagent. */
  parentId: string | undefined;
  home: string;
  cwd: string;
  keepsContents: boolean;
  /** Resolves once the session's latest checkpoint covers these paths. Its subagents in this directory ask for it. */
  hold(paths: readonly string[]): Promise<void>;
}

/** A call or a job that may write. */
interface Writer {
  /** Its session, and that session's parents as far as they work here too. */
  lineage: string[];
  isCell: boolean;
}

interface Shared {
  opening: Promise<{ store: CheckpointStore; scanner: Scanner }>;
  members: Map<string, Directory>;
  holders: number;
  running: Map<string, Writer>;
  lastScan: Promise<unknown>;
}

const SHARED = new Map<string, Shared>();

/** The most writers of other sessions that are remembered between two checkpoints. */
const MAX_SEEN = 1000;

async function openShared({ home, cwd, keepsContents }: DirectoryOptions): Shared["opening"] {
  const store = await CheckpointStore.open(home);
  return { store, scanner: new Scanner(store, { home, cwd }, keepsContents) };
}

export class Directory {
  readonly store: CheckpointStore;
  readonly scanner: Pick<Scanner, "cover" | "coverGlob">;
  readonly #scanner: Scanner;
  readonly #options: DirectoryOptions;
  readonly #shared: Shared;
  readonly #release: () => void;
  /** The writers that have run since this session's last whole scan began, and since the one before. */
  #seen: Map<string, Writer>;
  #covered = new Map<string, Writer>();

  private constructor(
    options: DirectoryOptions,
    shared: Shared,
    opened: Awaited<Shared["opening"]>,
    release: () => void,
  ) {
    this.store = opened.store;
    this.scanner = this.#scanner = opened.scanner;
    this.#options = options;
    this.#shared = shared;
    this.#release = release;
    this.#seen = new Map(shared.running);
    shared.members.set(options.sessionId, this);
  }

  static async open(options: DirectoryOptions): Promise<Directory> {
    const key = JSON.stringify([options.home, realPathOf(options.cwd), options.keepsContents]);
    const shared = SHARED.get(key) ?? {
      opening: openShared(options),
      members: new Map(),
      holders: 0,
      running: new Map(),
      lastScan: Promise.resolve(),
    };
    SHARED.set(key, shared);
    shared.holders++;
    const release = (): void => void (--shared.holders === 0 && SHARED.delete(key));
    try {
      return new Directory(options, shared, await shared.opening, release);
    } catch (error) {
      release();
      throw error;
    }
  }

  /** Once none of this session's scans is under way. */
  close(): void {
    const { members, running } = this.#shared;
    const { sessionId } = this.#options;
    if (members.get(sessionId) === this) members.delete(sessionId);
    for (const [work, { lineage }] of running) if (lineage[0] === sessionId) running.delete(work);
    this.#release();
    if (this.#shared.holders > 0) return;
    this.#scanner.close();
    this.store.close();
  }

  /** Runs `use` while no other session scans. */
  exclusively<Result>(use: () => Result | Promise<Result>): Promise<Result> {
    const result = this.#shared.lastScan.then(use);
    this.#shared.lastScan = result.catch(() => {});
    return result;
  }

  scan(request: Omit<ScanRequest, "session">): Promise<ScannedTree> {
    const { sessionId: session } = this.#options;
    return this.exclusively(async () => {
      const known = request.known.filter(
        (digest) => this.store.kept(session, digest) || this.store.adopt(session, digest),
      );
      const running = new Map(this.#shared.running);
      const earlier = new Set(this.#seen.keys());
      const tree = await this.#scanner.scan({ ...request, known, session });
      this.#covered = new Map(this.#seen);
      if (!request.only) for (const work of earlier) if (!running.has(work)) this.#seen.delete(work);
      return tree;
    });
  }

  /** If it works here too. */
  get #parent(): Directory | undefined {
    return this.#shared.members.get(this.#options.parentId ?? "");
  }

  #lineage(): string[] {
    const parent = this.#parent;
    return [this.#options.sessionId, ...(parent ? parent.#lineage() : [])];
  }

  /** The parent's diff and undo go by its own checkpoints, so those must cover what its subagent writes. */
  async holdInParent(paths: readonly string[]): Promise<void> {
    const parent = this.#parent;
    if (parent) await parent.#options.hold(paths);
  }

  start(work: string, isCell: boolean): void {
    const writer = { lineage: this.#lineage(), isCell };
    this.#shared.running.set(work, writer);
    for (const member of this.#shared.members.values())
      if (member !== this && member.#seen.size < MAX_SEEN) member.#seen.set(work, writer);
  }

  finish(work: string): void {
    this.#shared.running.delete(work);
  }

  /** Whether no other session has run anything here since this one's last scan. */
  get isQuiet(): boolean {
    return this.#seen.size === 0;
  }

  /** Whether this subagent, or one below it, has run something here that no scan of this session has covered. */
  hasWritten(subagentId: string): boolean {
    return [...this.#seen.values()].some(({ lineage }) => lineage.includes(subagentId));
  }

  /** Who else may have made the changes that the last scan found. */
  otherWriters(): { subagents: string[]; calls: string[] } {
    const own = this.#lineage();
    const [subagents, calls] = [new Set<string>(), [] as string[]];
    for (const [work, { lineage, isCell }] of this.#covered) {
      const depth = lineage.indexOf(this.#options.sessionId);
      if (depth > 0) subagents.add(lineage[depth - 1] as string);
      // A parent's cell stays open while it waits for its subagents. The parent's own record has that overlap.
      if (depth === -1 && !(isCell && own.includes(lineage[0] as string))) calls.push(work);
    }
    return { subagents: [...subagents], calls };
  }
}
