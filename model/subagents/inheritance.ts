// What a subagent inherits from its parent. It may have less, and never more.
import * as z from "zod";
import { Count, plus } from "../common/count.ts";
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

/** A tool that a client runs for the parent does not give the subagent the built-in tool of the same name. */
export function subagentMayHave(tool: SubagentTool, parentTools: ParentTool[]): boolean {
  return tool.isPrivate || parentTools.some(({ name, byClient }) => name === tool.name && !byClient);
}

/** The budget, the tests and the answer's schema apply to the root alone. A blueprint is chosen for each spawn. */
export function isInheritedSetting(name: string): boolean {
  return !["budget", "verify", "outputSchema", "blueprint"].includes(name);
}

/** The directories that a subagent must not write: those that its parent must not, and its parent's if it is isolated. */
export function offLimitDirectories(
  ofParent: string[],
  parentDirectory: string,
  isIsolated: boolean,
): string[] {
  return isIsolated ? [...ofParent, parentDirectory] : ofParent;
}

/** A subagent's position in its tree. The root has none. */
export const TreePosition = z.strictObject({ parent: z.string(), root: z.string(), depth: Count });
export type TreePosition = z.infer<typeof TreePosition>;

export function positionBelow(parentId: string, ofParent: TreePosition | null): TreePosition {
  if (ofParent === null) return { parent: parentId, root: parentId, depth: 1 };
  return { parent: parentId, root: ofParent.root, depth: plus(ofParent.depth, 1) };
}

/** What a blueprint says about its model. "none" is a spawn without a blueprint. */
export const ModelStrategy = z.enum(["none", "inherit", "fixed", "default"]);
export type ModelStrategy = z.infer<typeof ModelStrategy>;

/**
 * Whose choice of model a subagent gets. `asksForAnother` is whether the spawn names a model other than the one that
 * it would get anyway. A "request" must still pass the model-choice rule.
 */
export function modelSource(
  strategy: ModelStrategy,
  asksForAnother: boolean,
): "parent" | "blueprint" | "request" | "refused" {
  if (asksForAnother) return strategy === "none" || strategy === "default" ? "request" : "refused";
  return strategy === "none" || strategy === "inherit" ? "parent" : "blueprint";
}
