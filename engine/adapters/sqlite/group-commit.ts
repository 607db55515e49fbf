// Lets the commits of many sessions share one sync of the disk.
import type { SqliteConnection } from "./connection.ts";

interface PendingCommit {
  write(): void;
  resolve(): void;
  reject(error: unknown): void;
}

/** Each session has one commit under way at most, so the open sessions bound a group. */
export class GroupCommit {
  /** How many commits there have been, and in how many transactions. */
  readonly counts = { commits: 0, transactions: 0 };
  readonly #connection: SqliteConnection;
  #pending: PendingCommit[] = [];

  constructor(connection: SqliteConnection) {
    this.#connection = connection;
  }

  commitNow(write: () => void): void {
    this.#connection.write(write);
    this.counts.commits += 1;
    this.counts.transactions += 1;
  }

  /** The commit waits one turn of the event loop, so that others can join its transaction. */
  enqueue(write: () => void): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#pending.push({ write, resolve, reject }) === 1) setImmediate(() => this.flush());
    });
  }

  flush(): void {
    const group = this.#pending.splice(0);
    if (group.length === 0) return;
    try {
      const committed = this.#connection.write(() => group.filter((pending) => this.#try(pending)));
      this.counts.commits += committed.length;
      this.counts.transactions += 1;
      for (const { resolve } of committed) resolve();
    } catch (error) {
      for (const { reject } of group) reject(error);
    }
  }

  /** A nested transaction is a savepoint, so a refused commit does not roll back the others. */
  #try({ write, reject }: PendingCommit): boolean {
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
