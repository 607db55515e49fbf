// What the handlers of a kernel's requests share.
import type * as z from "zod";
import { messageOf } from "../errors.ts";
import { validated, type Workplace } from "../tools/tool.ts";

type Reason = "outside" | "denied" | "refused" | "missing" | "too_large" | "invalid" | "busy" | "failed";

/** The kernel raises it with the same reason. */
export class RequestError extends Error {
  readonly reason: Reason;

  constructor(reason: Reason, message: string) {
    super(message);
    this.reason = reason;
  }
}

export type Handler = (input: unknown) => Promise<unknown>;

export function handler<Schema extends z.ZodType>(
  schema: Schema,
  serve: (input: z.output<Schema>) => unknown,
): Handler {
  return async (input) => {
    const given = await validated(schema, input).catch((error) => {
      throw new RequestError("invalid", messageOf(error));
    });
    return serve(given);
  };
}

/** A request is judged as a call of the tool that does the same. */
export function checkPolicy(place: Workplace, tool: string, input: Record<string, unknown>): void {
  const refusal = place.refusalOf(tool, input);
  if (refusal !== null) throw new RequestError("denied", refusal);
}
