// What the events' schemas are made of.
import * as z from "zod";
import { JobOwner } from "../../calls/mail.ts";
import { Id, TextRef } from "./facts.ts";
import { Rule } from "./reasons.ts";
import { Next } from "./state.ts";

/** Named, so that the declarations do not spell out the whole state once for every event. */
export type EventSchema<Type extends string, Shape extends z.ZodRawShape> = z.ZodObject<
  {
    type: z.ZodLiteral<Type>;
    rule: typeof Rule;
    data: z.ZodObject<Shape, z.core.$strict>;
    next: typeof Next;
  },
  z.core.$strict
>;

export function event<Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  data: Shape,
): EventSchema<Type, Shape> {
  return z.strictObject({ type: z.literal(type), rule: Rule, data: z.strictObject(data), next: Next });
}

export const JobSummary = z.strictObject({
  job_id: Id,
  owner: JobOwner,
  tool_name: z.string(),
  arguments: TextRef,
  stopping: z.boolean(),
});
export type JobSummary = z.infer<typeof JobSummary>;

export const inTurn = { turn_id: Id };
