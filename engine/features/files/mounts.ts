// What the file tools need of the memories that are mounted in a session.

/** A path in a mounted memory. Its content can be read at `real`, which must not appear in a result. */
export interface MountedPath {
  memoryId: string;
  real: string;
  /** The absolute path by which the session knows it. */
  path: string;
  /** The folder that holds the mount's files, and its name in results. */
  root: { real: string; shown: string };
  /**
   * Journals and stores new content, if the file still has the hash `replaces` ("sha256:…", or null for no
   * file). Returns false if it does not.
   */
  write(
    content: Buffer,
    replaces: string | null,
    call: { callId: string; signal: AbortSignal },
  ): Promise<boolean>;
}

export interface MountTable {
  /** Null for a path outside every mount. Throws a Refusal if the mount rule forbids the access. */
  reach(access: "read" | "write", name: string): Promise<MountedPath | null>;
  /** Whether an absolute path is in a mount. Symlinks are not followed. */
  holds(absolute: string): boolean;
  /** The paths of the mounts under a folder, relative to it. */
  below(name: string): string[];
  /** Replaces the path of each mount's local copy with the path that the session uses. */
  withMountPaths(message: string): string;
}
