// An outage fails every heartbeat and every poll, each second, so it is logged only once a minute.
import { codeOf, messageOf } from "../../base/errors.ts";

const QUIET_MS = 60_000;

export function databaseErrorLog(warn: (message: string) => void): (error: unknown) => void {
  let quietUntil = 0;
  return (error) => {
    if (performance.now() < quietUntil) return;
    quietUntil = performance.now() + QUIET_MS;
    // A refused connection to a name with several addresses has a code and no message.
    warn(`the database failed, and is being tried again: ${messageOf(error) || codeOf(error)}`);
  };
}
