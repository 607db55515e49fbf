// What the file tools need of the memories that are mounted in a session.

/** A place in a mount. Its content can be read at `real`, which no result may show. */
export interface Mounted {
  memoryId: string;
  real: string;
  /** The absolute path by which the session knows it. */
  path: string;
  /** The folder that holds the mount's files, and what results call that. */
  root: { real: string; shown: string };
  /**
   * Journals and stores a new content, in place of the one with the hash `replaces` ("sha256:…"), or of
   * nothing. False if the file no longer holds that.
   */
  write(
    content: Buffer,
    replaces: string | null,
    call: { callId: string; signal: AbortSignal },
  ): Promise<boolean>;
}

export interface Mounts {
  /** Null for a name that is in no mount. It throws a Refusal if the rule forbids the access. */
  reach(access: "read" | "write", name: string): Promise<Mounted | null>;
  /** Whether an absolute path is in a mount, as it is written. */
  holds(absolute: string): boolean;
  /** The mounts under a folder, each as its path from there. */
  below(name: string): string[];
  /** A message with each mount's path in the place of its folder's. */
  inOwnTerms(message: string): string;
}
