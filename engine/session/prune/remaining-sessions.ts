// The sessions that a prune has kept so far, and the files of other sessions that they depend on.
import path from "node:path";
import type { SessionRow, SharedHistory, Store } from "../../core/store.ts";

const ARTIFACT_NAME = /\/artifacts\/([^/"\\]+)/g;
const TREE_DIGEST = /"digest":"([0-9a-f]{64})"/g;

export class RemainingSessions {
  readonly #store: Store;
  readonly #rows: Map<string, SessionRow>;
  #inheritances: readonly SharedHistory[];

  constructor(store: Store, rows: readonly SessionRow[], inheritances: readonly SharedHistory[]) {
    this.#store = store;
    this.#rows = new Map(rows.map((row) => [row.id, row]));
    this.#inheritances = inheritances;
  }

  /** Pruned sessions need no artifacts. If only their artifacts were removed, they still need their directories. */
  drop(rows: readonly SessionRow[], areRemoved: boolean): void {
    this.#inheritances = this.#inheritances.filter(({ fork }) => !rows.some(({ id }) => id === fork));
    if (areRemoved) for (const { id } of rows) this.#rows.delete(id);
  }

  /** Whether any remaining session, except those in `apart`, has its directory in this folder. */
  anyWorksIn(folder: string, apart: readonly SessionRow[]): boolean {
    const isInside = ({ cwd }: SessionRow): boolean => `${cwd}${path.sep}`.startsWith(`${folder}${path.sep}`);
    return [...this.#rows.values()].some((row) => isInside(row) && !apart.some(({ id }) => id === row.id));
  }

  inheritingFrom(owner: string): SharedHistory[] {
    return this.#inheritances.filter((it) => it.owner === owner);
  }

  /** The names of the artifacts in the records that remaining forks inherit from this session. */
  artifactsOf(owner: string): Promise<Set<string>> {
    return this.#inherited(owner, ARTIFACT_NAME);
  }

  treesOf(owner: string): Promise<Set<string>> {
    return this.#inherited(owner, TREE_DIGEST);
  }

  async #inherited(owner: string, pattern: RegExp): Promise<Set<string>> {
    const names = new Set<string>();
    const [furthest] = this.inheritingFrom(owner).sort((a, b) => b.through - a.through);
    if (furthest === undefined) return names;
    for await (const body of this.#bodiesOf(furthest)) {
      for (const [, name = ""] of body.matchAll(pattern)) names.add(name);
    }
    return names;
  }

  /** The records are not validated, since a damaged one must not block the prune. */
  async *#bodiesOf({ fork, through }: SharedHistory): AsyncGenerator<string> {
    for (let after = 0; after < through; ) {
      const page = await this.#store.records(fork, after);
      for (const { body, sequence } of page) if (sequence <= through) yield body;
      after = page.at(-1)?.sequence ?? through;
    }
  }
}
