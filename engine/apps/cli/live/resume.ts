// `resume` on a session that a server has loaded: the turn runs there, and is shown here as a local one is.
import { givesResult } from "../../../../model/session/schema/events.ts";
import { isOpen } from "../../../../model/turn/turn.ts";
import { findSession } from "../../../adapters/store/find.ts";
import { LawfulError } from "../../../base/errors.ts";
import type { Store } from "../../../core/store.ts";
import { checkedImages } from "../../../session/session.ts";
import type { SessionEvent } from "../../../views/events.ts";
import type { RunResult } from "../../../views/result.ts";
import { EXIT_CODES, type ExitSignal, exitCodeOf, SIGNALS } from "../exit-codes.ts";
import { printEvent, printJson } from "../output.ts";
import { RunDisplay } from "../run-display.ts";
import { type ServedSession, serverGone } from "./client.ts";

const MAX_SECONDS_ORPHANED = 60;

/** Unloads the session from its server, so that it can be opened here with settings that no request may set. */
export async function takeOver(session: ServedSession): Promise<void> {
  if ((await session.post<{ unloaded: boolean }>("/unload")).unloaded) return;
  throw new LawfulError(
    "session_owned",
    `${session.id} is running in a server, which takes no settings from a caller; leave out the flags, wait, or run "lawful cancel" first`,
  );
}

/** Calls `giveUp` once the turn has had no owner for a while, as when it keeps crashing. Returns a function to stop. */
function watchOwner(store: Store, id: string, giveUp: () => void): () => void {
  let secondsOrphaned = 0;
  const poll = async (): Promise<void> => {
    const isOrphaned = isOpen((await findSession(store, id)).phase) && !(await store.isOwned(id));
    secondsOrphaned = isOrphaned ? secondsOrphaned + 1 : 0;
    if (secondsOrphaned > MAX_SECONDS_ORPHANED) giveUp();
  };
  const timer = setInterval(() => poll().catch(giveUp), 1000);
  return () => clearInterval(timer);
}

/** The id of the message, if there is one. */
async function start(
  session: ServedSession,
  prompt: string | undefined,
  files?: string[],
): Promise<string | null> {
  if (prompt === undefined) return session.post("/resume?keep_paused=true").then(() => null);
  const images = ((await checkedImages(files)) ?? []).map(({ base64 }) => ({ type: "image", base64 }));
  const message = { role: "user", content: [{ type: "text", text: prompt }, ...images] };
  return (await session.post<{ id: string }>("/messages", { message })).id;
}

export async function resumeServed(
  store: Store,
  session: ServedSession,
  prompt: string | undefined,
  json: boolean,
  images?: string[],
): Promise<number> {
  const head = async (): Promise<number> => (await findSession(store, session.id)).head.sequence;
  const progress = new RunDisplay();
  let seen = await head();
  const { events, close } = await session.watch(seen);

  async function showUntil(isLast: (event: SessionEvent) => boolean): Promise<void> {
    for (;;) {
      const { done, value: event } = await events.next();
      if (done) throw serverGone(session.id);
      (json ? printEvent : progress.see)(event);
      seen = event.sequence ?? seen;
      if (isLast(event)) return;
    }
  }

  let signal: ExitSignal | undefined;
  const starting = start(session, prompt, images);
  for (const name of SIGNALS) {
    process.on(name, () => {
      const exit = (): never => process.exit(EXIT_CODES[name]);
      if (signal !== undefined) exit();
      signal = name;
      starting.then(() => session.post("/cancel")).catch(exit);
    });
  }

  const stopWatching = watchOwner(store, session.id, close);
  try {
    const messageId = await starting;
    // An earlier turn may still be ending.
    if (messageId !== null)
      await showUntil(({ type, data }) => type === "input.message" && data.message.id === messageId);
    let result = messageId === null ? await session.result<RunResult>() : null;
    while (result === null) {
      await showUntil(({ type }) => givesResult(type));
      // Another caller may have started a turn since.
      result = await session.result<RunResult>(seen);
    }
    const last = await head();
    if (seen < last) await showUntil(() => seen >= last);
    if (json) printJson(result);
    else progress.finish(result);
    return exitCodeOf(result, signal);
  } finally {
    stopWatching();
    close();
  }
}
