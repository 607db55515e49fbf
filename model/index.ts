// "lawful/model": each rule, with the schemas of its state and its input.
export * from "./access.ts";
export * from "./batch.ts";
export * from "./count.ts";
export * from "./job.ts";
export * from "./mail.ts";
export * from "./next-move.ts";
export * from "./reply.ts";
export * from "./retry.ts";
export * from "./stop.ts";
export * from "./stream.ts";
export * from "./stream-guard.ts";
export * from "./tool-call.ts";
export * from "./truncation.ts";
export * from "./turn.ts";
export * from "./usage.ts";
export * from "./wait.ts";
export * from "./window.ts";
