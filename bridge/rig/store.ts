import type { Store } from "../../engine/core/store.ts";

/** The same store, with another way to commit. */
export function withCommit(store: Store, commit: Store["commit"]): Store {
  return new Proxy(store, {
    get(_, key: keyof Store) {
      const member = store[key];
      if (key === "commit") return commit;
      return typeof member === "function" ? member.bind(store) : member;
    },
  });
}
