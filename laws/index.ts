// "lawful/laws": what a user needs to write a law.

export { command, type Program, reads, tool, writes } from "../model/policies/atoms.ts";
export type { Condition, Match, Policy, SeenCall } from "../model/policies/definition.ts";
export { invariant, law, machine, proof, same } from "./law.ts";
export { allOf, anyOf, atLeast, happened, not, passed, policy, remember } from "./policy.ts";
export { type Eventually, eventually, type SessionLaw, sessionLaw } from "./session-law.ts";
export { type TraceEvent, type TraceLaw, traceLaw } from "./trace-law.ts";
