import { badInput } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import type { SessionRow, Store } from "../../core/store.ts";

/** `reference` is a name, an id, or the start of one with or without "session_". */
export async function findSession(store: Store | null, reference: string): Promise<SessionRow> {
  if (typeof reference !== "string") throw badInput("no session is named; give its id or name as a string");
  let found: SessionRow[] = [];
  if (store !== null && reference !== "") {
    found = await store.find(reference);
    if (found.length === 0) found = await store.find(`session_${reference}`);
  }

  const [first] = found;
  const quoted = JSON.stringify(clip(reference, 80));
  if (first === undefined) throw badInput(`no session is named ${quoted}; "lawful sessions" lists them`);
  if (found.length > 1) {
    throw badInput(`${quoted} starts several ids (${found.map(({ id }) => id).join(", ")}); give more of it`);
  }
  return first;
}
