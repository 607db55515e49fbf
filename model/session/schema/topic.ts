// A topic holds all that a group of rules adds to the session's schemas. topics.ts lists them.
import type * as z from "zod";

/** A part of the state that is absent until an event assigns it, and counts as `initial` until then. */
export interface Slot<Schema extends z.ZodType = z.ZodType> {
  schema: Schema;
  initial: z.output<Schema>;
}

export function slot<Schema extends z.ZodType>(schema: Schema, initial: z.output<Schema>): Slot<Schema> {
  return { schema, initial };
}

export interface Topic {
  /** The rules that its events name: the folder of each in model/, and what it does, for explanations. */
  rules: Record<string, [folder: string, does: string]>;
  /** Settings that the rules read as they are. A new one is optional, since stored journals lack it. */
  settings?: z.ZodRawShape;
  /** Other fields of Config. A rule is off without its field, as in a journal from before that rule. */
  config?: Record<string, z.ZodOptional>;
  /** Parts of the conversation's state, which a rewind takes back. */
  state?: Record<string, Slot>;
  /** The fields of each type of input. */
  inputs?: Record<string, z.ZodRawShape>;
  /** The `data` of each type of event. */
  events?: Record<string, z.ZodRawShape>;
}
