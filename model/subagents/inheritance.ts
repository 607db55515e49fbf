// What a subagent keeps of its parent's. It may have less, and never more.
import * as z from "zod";
import { isInside, type Segments } from "../permissions/path.ts";

/** An isolated subagent works in a copy, so no writable folder may lead it back into its parent's directory. */
export function isolatedSubagentKeeps(folder: Segments, parentDirectory: Segments): boolean {
  return !isInside(folder, parentDirectory) && !isInside(parentDirectory, folder);
}

export const ParentTool = z.strictObject({ name: z.string(), byClient: z.boolean() });
export type ParentTool = z.infer<typeof ParentTool>;

/** A private tool is one that the subagent's blueprint brings. */
export const SubagentTool = z.strictObject({ name: z.string(), isPrivate: z.boolean() });
export type SubagentTool = z.infer<typeof SubagentTool>;

/** A tool that a client runs for the parent is no licence for the built-in one of its name. */
export function subagentMayHave(tool: SubagentTool, parentTools: ParentTool[]): boolean {
  return tool.isPrivate || parentTools.some(({ name, byClient }) => name === tool.name && !byClient);
}
