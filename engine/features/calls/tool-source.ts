// Tools that come and go while a session runs, and are reached through `dyn`.
import type { WorkContext } from "../../core/tool.ts";

export interface DynamicTool {
  name: string;
  description: string;
  /** Null if its source gave none that is an object. */
  inputSchema: Record<string, unknown> | null;
}

export interface Catalog {
  tools: DynamicTool[];
  /** Why the list may not be whole. */
  notes: string[];
  /** What the source says of itself, on one line. */
  introduction?: string | null;
}

/** Tools that are reached through `dyn`. Names here lack the "SOURCE/" that the model writes. */
export interface ToolSource {
  /** False while the model should not be told of it. */
  isListed?(): boolean;
  list(): Promise<Catalog>;
  /** What runs the tool of exactly this name, or null. It reports through the context, and throws to fail. */
  find(
    tool: string,
  ): Promise<((input: Record<string, unknown>, context: WorkContext) => Promise<void>) | null>;
}

export const MAX_NAME_LENGTH = 256;

/** The journal turns a lone surrogate into U+FFFD, which would give one tool two spellings. */
export const PRINTABLE = /^[^\p{C}\uFFFD]*$/u;

/** The start of the names that `name` asks to have listed, or null if it names a tool to call. */
export function prefixIn(name: string): string | null {
  if (name.endsWith("*")) return name.slice(0, -1);
  return /^([^/]+\/)?$/.test(name) ? name : null;
}

/** Whether a tool of this full name could be reached. */
export function isCallable(name: string): boolean {
  return name.length <= MAX_NAME_LENGTH && PRINTABLE.test(name) && prefixIn(name) === null;
}
