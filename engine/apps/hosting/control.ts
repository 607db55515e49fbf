// How a server reaches whoever runs a session. Commands and replies are plain JSON, so the owner may be elsewhere.

import type { ToolImage } from "../../core/tool.ts";
import type { ClientResult } from "../../features/clients/feature.ts";
import type { Undone, UndoOptions } from "../../session/changes/undo.ts";
import type { RewindOptions, Rewound } from "../../session/rewind.ts";
import type { CommandResult } from "../../session/session.ts";

export type SessionCommand =
  /** Reads its inbox, and continues what a crash interrupted. */
  | { kind: "wake" }
  /** Continues an unfinished turn, whatever stopped it. */
  | { kind: "resume" }
  | { kind: "cancel" }
  | ({ kind: "rewind"; to: number } & RewindOptions)
  | ({ kind: "undo" } & UndoOptions)
  | { kind: "tool_results"; results: (ClientResult & { callId: string })[] }
  | { kind: "command"; command: string }
  | { kind: "stop_job"; job: string }
  /** Closes it if it is idle, or with `force` whatever it is doing. */
  | { kind: "unload"; force: boolean };

export interface CommandReplies {
  wake: null;
  resume: { resumed: boolean };
  /** Sent once the turn and the model's jobs have stopped. */
  cancel: { cancelled: boolean };
  rewind: Rewound;
  undo: Undone;
  /** Sent once they are journaled. Unless `waiting`, no call was waiting for any of them. */
  tool_results: { waiting: boolean; accepted: number };
  command: CommandResult;
  stop_job: { found: boolean };
  unload: { unloaded: boolean };
}

export type CommandReply<Given extends SessionCommand> = CommandReplies[Given["kind"]];

export interface PostedMessage {
  id: string;
  text: string;
  images?: readonly ToolImage[] | undefined;
}

/** Sessions are named by their full ids. Both methods reject with a LawfulError. */
export interface SessionControl {
  /** Resolves once the message is durable. It starts a turn unless one is open. A repeat of its id is ignored. */
  post(sessionId: string, message: PostedMessage): Promise<void>;
  execute<Given extends SessionCommand>(sessionId: string, command: Given): Promise<CommandReply<Given>>;
}

/** Exists while a session is loaded or is due to be resumed. It is stored as a document of the kind "lodging". */
export interface LoadMarker {
  /** Where that process listens, if it does. */
  socket: string | null;
  /** Why the session could not continue, when that was last tried. */
  problem?: string;
}
