// "lawful/laws": what a user needs to write a law.
export { invariant, law, machine, proof, same } from "./law.ts";
export { type Eventually, eventually, type SessionLaw, sessionLaw } from "./session-law.ts";
export { type TraceEvent, type TraceLaw, traceLaw } from "./trace-law.ts";
