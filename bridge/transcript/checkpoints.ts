// The model side's checkpoints, of a directory in which files are only created.

import type { Observation } from "../../engine/core/observation.ts";
import { type PutText, sha256 } from "../../engine/core/texts.ts";
import { observeSnapshot } from "../../engine/features/checkpoints/checkpoints.ts";
import type { Taken } from "../../model/session/schema/checkpoints.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { treeFrom } from "../rig/tasks.ts";

const digestOf = (files: readonly string[]): string => sha256(files.join());

export class ModelCheckpoints {
  readonly #files: string[] = [];

  create(name: string): void {
    this.#files.push(name);
  }

  /** The files that the tree of this digest lacks. */
  #since(digest: string | null | undefined): string[] {
    const had = this.#files.findLastIndex((_, count) => digestOf(this.#files.slice(0, count)) === digest);
    return had === -1 ? [] : this.#files.slice(had).sort();
  }

  hasNews({ checkpoint }: SessionState): boolean {
    return checkpoint?.digest !== digestOf(this.#files);
  }

  facts({ checkpoint }: SessionState, put: PutText, idle: string[] = []): Taken {
    const from = checkpoint?.digest ?? null;
    const changes = this.#since(from).map((name) => ({ path: put(name), change: "added" as const }));
    return { digest: digestOf(this.#files), files: this.#files.length, from, changes, idle };
  }

  snapshot(state: SessionState): Observation {
    const { differences } = treeFrom(this.#since(state.tree?.first).map((name) => `+${name}`));
    const reading = { digest: digestOf(this.#files), files: this.#files.length, partial: false };
    return (put, ...rest) => {
      const input = observeSnapshot({ reading, differences })(put, ...rest);
      return input?.type === "tree" ? { ...input, checkpoint: this.facts(state, put) } : input;
    };
  }
}
