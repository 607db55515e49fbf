// The interface between the engine and a tool.

import * as z from "zod";
import type { Usage } from "../../model/common/usage.ts";
import type { OutputLimits } from "../../model/output/window.ts";
import type { FrameFacts, LineFacts } from "../../model/python/frames.ts";
import type { Image, Intent, RefusalFacts, ToolTraits } from "../../model/session/schema/facts.ts";
import type { Secrets } from "../base/secrets/secrets.ts";
import type { ToolSpec } from "./provider.ts";

/** Once the call has ended, each method does nothing and returns false. */
export interface ToolContext {
  /** Aborts when the call is cancelled. A tool that is still running after `killGraceMs` is abandoned. */
  readonly signal: AbortSignal;
  /** The session's directory. */
  readonly cwd: string;
  /** The same for a rerun as for the first attempt, so it can serve as an idempotency key. */
  readonly callId: string;
  /** Adds to what the model will read. */
  output(chunk: string | Uint8Array): boolean;
  /** Adds a warning, which the model reads after the output. */
  diagnostic(message: string): boolean;
  /** Sets a JSON value for the journal and for watchers. The model does not see it. */
  details(value: unknown): boolean;
  /** Adds tokens that the tool itself has spent. */
  usage(usage: Partial<Usage>): boolean;
}

export type ToolImage = Omit<Image, "base64"> & { base64: string };

/** An instruction file that is given with a result. `path` is from the session's directory. */
export interface FolderInstructions {
  path: string;
  text: string;
}

/** What every call of a session shares. A feature gives its own tools whatever else they need. */
export interface ToolEnvironment {
  readonly cwd: string;
  readonly secrets: Secrets;
  /** Replaces the engine's private paths in an error message with those that the model knows. */
  rewritePaths?(message: string): string;
}

/** What a built-in tool gets in addition. */
export interface WorkContext extends ToolContext, ToolEnvironment {
  /** Aborts when the grace period after a cancel is over. */
  readonly force: AbortSignal;
  /** Aborts when the rules end a wait for a client, a @remote function or subagents. The call itself continues. */
  readonly waitExpired: AbortSignal;
  readonly limits: OutputLimits;
  /** Adds an image to the result. It returns false for one that the image rule would never show. */
  image(image: ToolImage): boolean;
  /** Like `image`, for one of at most `maxBytes` that takes time to make. It keeps its place, and the call's end waits for it. */
  laterImage(maxBytes: number, make: () => Promise<ToolImage>): boolean;
  /** Records a frame from the Python kernel that was rejected, or the line that got the kernel stopped. */
  frameRejected(facts: FrameFacts | LineFacts): boolean;
  /** Records that this result reports the job's end, so the model needs no separate message about it. */
  collected(job: string): boolean;
}

/** Thrown when the path, the mount or the network rule refuses a call. The facts are journaled, for replay. */
export class Refusal extends Error {
  readonly barrier: RefusalFacts;

  constructor(message: string, barrier: RefusalFacts) {
    super(message);
    this.barrier = barrier;
  }
}

/** All that is known of a tool before a session opens. */
export interface ToolInfo {
  spec: ToolSpec;
  traits: ToolTraits;
  /** How long it may take to report its end after being forced to stop. */
  killWaitMs?: number;
  /** Terminal escapes and redraws are removed from its output. With "maybe", only once a progress bar is seen. */
  printsToTerminal?: true | "maybe";
  /** What the rules need to know of these arguments, which have not been validated. */
  intent?(input: unknown): Intent | null;
  /** The shell command in them, for the policy's patterns. */
  command?(input: Record<string, unknown>): unknown;
}

/** `Services` is what its feature adds to the context of each call. */
export interface Tool<Services = unknown> extends ToolInfo {
  /** Resolves to a command's exit code, or to null. */
  run: (input: unknown, context: WorkContext & Services) => Promise<number | null>;
}

export function specOf(name: string, description: string, input: z.ZodType): ToolSpec {
  const { $schema: _, ...parameters } = z.toJSONSchema(input, {
    io: "input",
    override: dropSafeIntegerBounds,
  });
  return { name, description, parameters };
}

/** zod spells out the range of safe integers, which costs tokens and tells a model nothing. */
function dropSafeIntegerBounds({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
}

export async function validated<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
): Promise<z.output<Schema>> {
  const parsed = await schema.safeParseAsync(input);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(
    ({ path, message }) => `${path.join(".") || "arguments"}: ${message}`,
  );
  throw new Error(
    `Nothing was run, as the arguments are invalid. Correct them and call again. ${problems.join("; ")}`,
  );
}

/** A call's arguments, or null unless they are one whole JSON object. They are never repaired. */
export function parseArguments(text: string): Record<string, unknown> | null {
  if (text.trim() === "") return {};
  try {
    const value: unknown = JSON.parse(text);
    const isObject = typeof value === "object" && value !== null && !Array.isArray(value);
    return isObject ? (value as Record<string, unknown>) : null;
  } catch {
    return null;
  }
}

/** The tools that this process can run, by name. */
export type Toolbox = ReadonlyMap<string, ToolInfo>;
