// How checkpoints reach the policies that judge writes. The policies feature implements it.
import type { WrittenFiles } from "../../../model/session/schema/checkpoints.ts";
import type { ChangeSet, PendingWrite } from "../../../model/session/schema/written.ts";
import type { CheckpointStore } from "../../adapters/checkpoints/store.ts";
import type { TreeChange } from "../../adapters/checkpoints/tree.ts";
import type { WithTexts } from "../../core/texts.ts";

export interface HandledWrites {
  note: string;
  keptAt?: string | undefined;
  failures: number;
  shown?: string | undefined;
  /** The changes that were to be taken back. */
  putBack: readonly TreeChange[];
}

export interface WriteJudge {
  /** What checkpoints must cover, ignored or not, apart from the folders that `skipped` match. */
  globs: { glob: string; skipped: string[] }[];
  /** Taking one of `putBack` back is not a write. */
  written(store: CheckpointStore, from: string, to: string, putBack: readonly TreeChange[]): WrittenFiles[];
  /** It can be repeated after a crash. `asked` is all that a person is to be asked about, if one is. */
  handle(
    store: CheckpointStore,
    verdict: WithTexts<PendingWrite>,
    asked: readonly ChangeSet[] | undefined,
  ): Promise<HandledWrites>;
  /** Makes the changes again. It rejects with what the model is to be told. */
  apply(store: CheckpointStore, changes: readonly ChangeSet[]): Promise<void>;
}
