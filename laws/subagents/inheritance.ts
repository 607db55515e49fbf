import * as z from "zod";
import { Count, MAX_COUNT } from "../../model/common/count.ts";
import { isInside, Segments } from "../../model/permissions/path.ts";
import {
  isInheritedSetting,
  isolatedSubagentKeeps,
  ModelStrategy,
  modelSource,
  offLimitDirectories,
  ParentTool,
  positionBelow,
  SubagentTool,
  subagentMayHave,
  TreePosition,
} from "../../model/subagents/inheritance.ts";
import { invariant, law, machine } from "../law.ts";

export const isolated_child_keeps_no_way_back = law({
  says: "no writable folder that an isolated subagent keeps holds a path in its parent's directory",
  forAll: { folder: Segments, directory: Segments, path: Segments },
  given: ({ folder, directory, path }) =>
    isolatedSubagentKeeps(folder, directory) && isInside(directory, path),
  holds: ({ folder, path }) => !isInside(folder, path),
});

export const isolated_child_keeps_other_folders = law({
  says: "it keeps every writable folder that lies apart from that directory",
  forAll: { folder: Segments, directory: Segments, index: Count },
  given: ({ folder, directory, index }) =>
    index < folder.length && index < directory.length && folder[index] !== directory[index],
  holds: ({ folder, directory }) => isolatedSubagentKeeps(folder, directory),
});

export const child_gains_no_tool = law({
  says: "its blueprint's own aside, a subagent has no tool that its parent lacks or has only through a client",
  restates: true,
  forAll: { tool: SubagentTool, parentTools: z.array(ParentTool) },
  given: ({ tool, parentTools }) =>
    !tool.isPrivate && parentTools.every(({ name, byClient }) => name !== tool.name || byClient),
  holds: ({ tool, parentTools }) => !subagentMayHave(tool, parentTools),
});

export const child_loses_no_other_tool = law({
  says: "a subagent may have its blueprint's own tools, and any that the engine runs for its parent",
  restates: true,
  forAll: { name: z.string(), others: z.array(ParentTool) },
  holds: ({ name, others }) =>
    subagentMayHave({ name, isPrivate: true }, others) &&
    subagentMayHave({ name, isPrivate: false }, [{ name, byClient: false }, ...others]),
});

export const subagent_escapes_no_restriction = law({
  says: "a subagent inherits every setting that restricts its parent's tools, network, sandbox, environment, spending or subagents",
  forAll: {
    name: z.enum([
      "policy",
      "network",
      "sandbox",
      "transport",
      "passEnv",
      "maxSpendUsd",
      "budgetSubjects",
      "maxRounds",
      "timeoutMs",
      "children",
    ]),
  },
  holds: ({ name }) => isInheritedSetting(name),
});

export const subagent_gets_no_second_budget = law({
  says: "a subagent gets no budget of its own beside the root's, and is not held to its parent's tests, answer schema or blueprint",
  restates: true,
  forAll: { name: z.enum(["budget", "verify", "outputSchema", "blueprint"]) },
  holds: ({ name }) => !isInheritedSetting(name),
});

export const isolation_binds_every_descendant = law({
  says: "an isolated subagent cannot regain its parent's directory, or any that was closed to its parent, by spawning a subagent of its own",
  forAll: {
    closed: z.array(z.string()),
    directory: z.string(),
    copy: z.string(),
    isIsolated: z.boolean(),
    index: Count,
  },
  holds: ({ closed, directory, copy, isIsolated, index }) => {
    const below = offLimitDirectories(offLimitDirectories(closed, directory, true), copy, isIsolated);
    return below[closed.length] === directory && (index >= closed.length || below[index] === closed[index]);
  },
});

export const shared_subagent_loses_no_directory = law({
  says: "a shared subagent is kept out of no directory that is open to its parent",
  restates: true,
  forAll: { closed: z.array(z.string()), directory: z.string(), other: z.string() },
  given: ({ closed, other }) => !closed.includes(other),
  holds: ({ closed, directory, other }) => !offLimitDirectories(closed, directory, false).includes(other),
});

/** A chain of spawns, each by the subagent that the one before made. An event is the id of the spawning session. */
const chain = machine({
  setting: z.null(),
  state: TreePosition.nullable(),
  event: z.string(),
  initial: () => null,
  step: (_, position, parentId) => ({ state: positionBelow(parentId, position) }),
});

export const tree_has_one_root_and_true_depths = invariant(chain, {
  says: "along any chain of spawns, every subagent names the same root, whose budgets it shares, and its depth is the number of spawns, so none escapes the depth limit",
  ghost: z.strictObject({ spawns: Count, root: z.string() }),
  start: () => ({ spawns: 0, root: "" }),
  given: ({ ghost }) => ghost.spawns < MAX_COUNT,
  track: ({ ghost, event }) => ({ spawns: ghost.spawns + 1, root: ghost.spawns === 0 ? event : ghost.root }),
  holds: ({ state, ghost }) =>
    state === null
      ? ghost.spawns === 0
      : ghost.spawns > 0 && state.depth === ghost.spawns && state.root === ghost.root,
});

export const requested_model_is_never_ignored = law({
  says: "a spawn that names another model gets it or is refused, and is refused exactly when its blueprint pins the model",
  restates: true,
  forAll: { strategy: ModelStrategy },
  holds: ({ strategy }) =>
    modelSource(strategy, true) === (["fixed", "inherit"].includes(strategy) ? "refused" : "request"),
});

export const subagent_changes_model_only_when_told = law({
  says: "unless the spawn or its blueprint names a model, a subagent runs on its parent's, so its text goes to no new provider",
  restates: true,
  forAll: { strategy: ModelStrategy },
  holds: ({ strategy }) =>
    modelSource(strategy, false) === (["fixed", "default"].includes(strategy) ? "blueprint" : "parent"),
});
