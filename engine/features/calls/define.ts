// A user's own tools.

import * as z from "zod";
import { ReplaySafety } from "../../../model/calls/tool-call.ts";
import { PositiveCount } from "../../../model/common/count.ts";
import { NO_OWN_TRUNCATION, type OwnTruncation } from "../../../model/output/truncation.ts";
import { Keep } from "../../../model/output/window.ts";
import { badInput, messageOf } from "../../base/errors.ts";
import type { ToolSpec } from "../../core/provider.ts";
import { specOf, type Tool, type ToolContext, validated } from "../../core/tool.ts";
import { checkArgumentsHoldNoMask } from "./mask-guard.ts";
import { catchStrayErrors, outsideTool } from "./stray-errors.ts";

export interface ToolDefinition<Schema extends z.ZodType = z.ZodType> {
  name: string;
  description: string;
  /** A zod schema of an object. */
  input: Schema;
  /** "safe" if running it twice does no harm, so that it may run again after a crash. */
  replay?: "safe" | "unsafe";
  /** True if it changes nothing, so that it may run beside other such calls. */
  readOnly?: boolean;
  /** Takes the place of the session's setting, part by part. */
  truncation?: "off" | { bytes?: number; lines?: number; keep?: "head" | "tail" };
  /** What it returns is added to its output: a string or bytes as they are, anything else as JSON. */
  execute(input: z.output<Schema>, context: ToolContext): unknown;
}

// Registered, so that a tool made with another copy of this package is still known.
const BRAND = Symbol.for("lawful.tool");

const isFunction = (value: unknown): boolean => typeof value === "function";

function definitionSchema(): z.ZodType {
  const ownLimits = z.strictObject({ bytes: PositiveCount, lines: PositiveCount, keep: Keep }).partial();
  return z.strictObject({
    name: z.string().regex(/^[A-Za-z0-9_-]{1,64}$/, "must be 1 to 64 letters, digits, _ or -"),
    description: z.string(),
    input: z.custom(
      (value) => typeof value === "object" && value !== null && "_zod" in value,
      "must be a zod 4 schema",
    ),
    replay: ReplaySafety.optional(),
    readOnly: z.boolean().optional(),
    truncation: z.union([z.literal("off"), ownLimits], 'must be "off" or {bytes, lines, keep}').optional(),
    execute: z.custom(isFunction, "must be a function"),
  });
}

function checkedSpec(definition: ToolDefinition): ToolSpec {
  const refuse = (problem: string): Error =>
    badInput(`the tool ${JSON.stringify(definition?.name)} ${problem}`);
  const [issue] = definitionSchema().safeParse(definition).error?.issues ?? [];
  if (issue !== undefined) throw refuse(`is not well defined: ${issue.path.join(".")} ${issue.message}`);

  let spec: ToolSpec;
  try {
    spec = specOf(definition.name, definition.description, definition.input);
  } catch (error) {
    throw refuse(`has an input that JSON cannot carry (${messageOf(error)}); use JSON types`);
  }
  if (spec.parameters.type !== "object") throw refuse("needs an object as its input; use z.object");
  return spec;
}

export function defineTool<Schema extends z.ZodType>(
  definition: ToolDefinition<Schema>,
): ToolDefinition<Schema> {
  checkedSpec(definition);
  return Object.defineProperty({ ...definition }, BRAND, { value: true });
}

export function isDefinedTool(value: unknown): value is ToolDefinition {
  return typeof value === "object" && value !== null && BRAND in value;
}

function ownTruncation({ truncation }: ToolDefinition): OwnTruncation {
  if (truncation === undefined) return NO_OWN_TRUNCATION;
  if (truncation === "off")
    return { bytes: Number.MAX_SAFE_INTEGER, lines: Number.MAX_SAFE_INTEGER, keep: null };
  return { bytes: truncation.bytes ?? null, lines: truncation.lines ?? null, keep: truncation.keep ?? null };
}

export function toolFrom(definition: ToolDefinition): Tool {
  const spec = checkedSpec(definition);
  const { name, replay = "unsafe", readOnly = false } = definition;
  return {
    spec,
    traits: { name, replay, readOnly, detaches: true, truncation: ownTruncation(definition) },
    printsToTerminal: "maybe",
    async run(input, work) {
      if (!readOnly) await checkArgumentsHoldNoMask(input, work);
      const { OutputWithImages } = await import("./tool-images.ts");
      const output = new OutputWithImages(work);
      const context: Omit<ToolContext, "signal"> = {
        cwd: work.cwd,
        callId: work.callId,
        output: outsideTool(output.add),
        diagnostic: outsideTool(work.diagnostic),
        details: outsideTool(work.details),
        usage: outsideTool(work.usage),
      };
      try {
        const returned = await catchStrayErrors(name, work.signal, async (signal) =>
          definition.execute(await validated(definition.input, input), { ...context, signal }),
        );
        output.addReturned(returned);
      } finally {
        output.end();
      }
      return null;
    },
  };
}
