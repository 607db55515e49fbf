// Promises about `decide` in a session that a client steers, over every trace of their own small world.
import { invariant } from "./law.ts";
import { asksOnce } from "./session/call-monitors.ts";
import { clientOpeningOf, served } from "./session/client-world.ts";
import type { Monitor } from "./session/monitor.ts";
import { allOf, monitoredFrom } from "./session/monitored.ts";
import * as sessionLaws from "./session.ts";

const monitored = monitoredFrom(clientOpeningOf);

export const client_is_asked_exactly_once = invariant(
  served,
  monitored(
    "a client is asked for each call of its tools in the record that first starts it, and never again, across any crashes",
    asksOnce,
  ),
);

/** Replay has each of these monitors already, under its own name. */
const { monitor: _, ...everySessionLaw } = monitored(
  "client-side tools, and a caller that stops jobs, break none of the session's laws that have a monitor",
  allOf(Object.values(sessionLaws).flatMap((it) => ("monitor" in it ? [it.monitor as Monitor] : []))),
);

export const client_keeps_the_session_laws = invariant(served, everySessionLaw);
