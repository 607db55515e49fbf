import { LawfulError } from "../../base/errors.ts";
import type { Ownership, Store } from "../../core/store.ts";

/** No process can open or create these sessions during `work`. */
export async function whileOwning(store: Store, ids: string[], work: () => Promise<void>): Promise<void> {
  const held: Ownership[] = [];
  try {
    for (const id of ids) held.push(await store.own(id));
    await work();
  } finally {
    for (const ownership of held) await ownership.release();
  }
}

export function isOwnedError(error: unknown): boolean {
  return error instanceof LawfulError && error.code === "session_owned";
}
