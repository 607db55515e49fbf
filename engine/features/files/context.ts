// What the file tools need of their session.

import type { Paths } from "../../adapters/disk/paths.ts";
import type { WorkContext } from "../../core/tool.ts";
import type { PendingWrites } from "./edit/pending-writes.ts";
import type { MountTable } from "./mounts.ts";

export interface FileServices {
  readonly paths: Paths;
  /** Absent with the sandbox off. */
  readonly guard?: { checkWrite(real: string, name: string): void } | undefined;
  readonly mounts?: MountTable | undefined;
  /** The content hash that the conversation last saw for the file at this real path. */
  lastSeen(file: string): string | undefined;
  /** Rejects unless a checkpoint holds what is at this real path. */
  beforeWrite?(callId: string, real: string): Promise<void>;
  readonly pendingWrites: PendingWrites;
}

export type FileContext = WorkContext & FileServices;
