import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import {
  Capacity,
  idleAction,
  LoadedSession,
  loadVerdict,
  mayUnload,
  workerIdleLimit,
} from "../../model/hosting/unloading.ts";
import { law } from "../law.ts";

export const unloading_loses_no_turn = law({
  says: "a session that is busy, or may hold an interrupted turn, is neither evicted nor unloaded, whatever the idle limit",
  restates: true,
  forAll: { session: LoadedSession, limitMs: Count },
  given: ({ session }) => session.idleMs === null || session.needsWake,
  holds: ({ session, limitMs }) => !mayUnload(session) && idleAction(session, limitMs) !== "unload",
});

export const idle_session_gets_its_whole_limit = law({
  says: "a session stays loaded until it has been idle for the limit, and can be evicted meanwhile",
  restates: true,
  forAll: { idleMs: Count, limitMs: Count },
  given: ({ idleMs, limitMs }) => idleMs < limitMs,
  holds: ({ idleMs, limitMs }) =>
    idleAction({ idleMs, needsWake: false }, limitMs) === "keep" && mayUnload({ idleMs, needsWake: false }),
});

export const idle_session_is_never_stuck = law({
  says: "a session that has been idle for the limit is woken if it needs that, and is then unloaded",
  restates: true,
  forAll: { idleMs: Count, limitMs: Count },
  given: ({ idleMs, limitMs }) => idleMs >= limitMs,
  holds: ({ idleMs, limitMs }) =>
    idleAction({ idleMs, needsWake: true }, limitMs) === "wake" &&
    idleAction({ idleMs, needsWake: false }, limitMs) === "unload",
});

export const busy_session_is_left_alone = law({
  says: "the periodic check does nothing to a busy session",
  restates: true,
  forAll: { needsWake: z.boolean(), limitMs: Count },
  holds: ({ needsWake, limitMs }) => idleAction({ idleMs: null, needsWake }, limitMs) === "keep",
});

export const idle_session_blocks_no_queued_one = law({
  says: "a worker unloads a session before the configured limit exactly when it has no room for another",
  forAll: { capacity: Capacity, idleMs: Count, configuredMs: Count },
  given: ({ idleMs, configuredMs }) => idleMs < configuredMs,
  holds: ({ capacity, idleMs, configuredMs }) =>
    (idleAction({ idleMs, needsWake: false }, workerIdleLimit(capacity, configuredMs)) === "unload") !==
    capacity.loaded < capacity.max,
});

export const server_never_exceeds_max_sessions = law({
  says: "a server within --max-sessions stays within it, and evicts only if it has a session that can be unloaded",
  forAll: { capacity: Capacity, hasUnloadable: z.boolean() },
  given: ({ capacity }) => capacity.loaded <= capacity.max,
  holds: ({ capacity, hasUnloadable }) => {
    const verdict = loadVerdict(capacity, hasUnloadable);
    if (verdict === "load") return capacity.loaded + 1 <= capacity.max;
    return verdict === "refuse" || (verdict === "evict" && hasUnloadable);
  },
});

export const server_refuses_only_as_last_resort = law({
  says: "a server with room evicts nothing, and one with a session that can be unloaded refuses nobody",
  restates: true,
  forAll: { capacity: Capacity, hasUnloadable: z.boolean() },
  holds: ({ capacity, hasUnloadable }) => {
    const verdict = loadVerdict(capacity, hasUnloadable);
    return capacity.loaded < capacity.max ? verdict === "load" : !hasUnloadable || verdict === "evict";
  },
});
