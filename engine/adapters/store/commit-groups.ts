// Lets the commits of many sessions share one sync of the disk.
import type { Connection } from "../sqlite/connection.ts";

interface Waiting {
  write(): void;
  resolve(): void;
  reject(error: unknown): void;
}

/** Each session has one commit under way at most, so the open sessions bound a group. */
export class CommitGroups {
  /** How many commits there have been, and in how many transactions. */
  readonly counts = { commits: 0, transactions: 0 };
  readonly #connection: Connection;
  #waiting: Waiting[] = [];

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  alone(write: () => void): void {
    this.#connection.write(write);
    this.counts.commits += 1;
    this.counts.transactions += 1;
  }

  /** It waits only for the input and output that is ready now. */
  together(write: () => void): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#waiting.push({ write, resolve, reject }) === 1) setImmediate(() => this.flush());
    });
  }

  flush(): void {
    const group = this.#waiting.splice(0);
    if (group.length === 0) return;
    try {
      const made = this.#connection.write(() => group.filter((waiting) => this.#try(waiting)));
      this.counts.commits += made.length;
      this.counts.transactions += 1;
      for (const { resolve } of made) resolve();
    } catch (error) {
      for (const { reject } of group) reject(error);
    }
  }

  /** A nested transaction is a savepoint, so a commit that is refused takes no other with it. */
  #try({ write, reject }: Waiting): boolean {
    try {
      this.#connection.write(write);
      return true;
    } catch (error) {
      // A full disk may have rolled the whole group back.
      if (!this.#connection.isInTransaction) throw error;
      reject(error);
      return false;
    }
  }
}
