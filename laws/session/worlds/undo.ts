// A world in which the user undoes changes to files, at any moment.

import type { UndoFacts } from "../../../model/workspace/undo.ts";
import { compacting, configWith } from "./configs.ts";
import type { PROVIDER_MOVES } from "./provider-moves.ts";
import { type MoveKind, TEXT, type World } from "./state.ts";
import type { USER_MOVES } from "./user-moves.ts";
import { isBelowMailBound, type WORK_MOVES } from "./work-moves.ts";

const fileAt = (version: number) => ({ kind: "file", version }) as const;

/** The session made version 1 of a file from version 0. */
function pathAt(current: number): UndoFacts {
  const stored = { targetIsStored: true, currentIsStored: true };
  return {
    target: fileAt(0),
    left: fileAt(1),
    current: fileAt(current),
    editedBetween: false,
    ...stored,
    obstacle: "none",
  };
}

export const UNDO_MOVES = {
  undo: {
    says: "The user asks for an undo: of a file that is back already, that is as the session left it, or that they edited",
    choices: (state, world) =>
      isBelowMailBound(state, world)
        ? [0, 1, 2].map((current) => ({
            type: "undo",
            to: 0,
            forced: false,
            paths: TEXT,
            facts: [pathAt(current)],
          }))
        : [],
  },
  undo_writes: {
    says: "The checkpoint after an undo finds its writes",
    choices({ session }) {
      const digest = TEXT.$text;
      const changes = [{ path: TEXT, change: "modified" as const }];
      const from = session.checkpoint?.digest ?? null;
      return [{ type: "checkpoint", checkpoint: { digest, files: 1, from, changes, byUndo: true } }];
    },
  },
  undo_ends: { says: "An undo ends", choices: () => [{ type: "undone", failures: TEXT }] },
} satisfies Record<string, MoveKind>;

export const UNDO_WORLD: World<
  | keyof (typeof UNDO_MOVES & typeof USER_MOVES & typeof WORK_MOVES & typeof PROVIDER_MOVES)
  | "crash_before_checkpoint"
> = {
  name: "undo",
  config: configWith({ maxRounds: 1 }, { checkpoints: true }, compacting({ proactive: false })),
  bounds: { jobs: 1, messages: 1, subagents: 1, nestedCalls: 1 },
  moves: [
    "message",
    "resume",
    "answer",
    "work_returns",
    "alarm",
    "crash_before_checkpoint",
    "command",
    "undo",
    "undo_writes",
    "undo_ends",
  ],
};
