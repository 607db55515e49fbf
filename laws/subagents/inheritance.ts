import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import { isInside, Segments } from "../../model/permissions/path.ts";
import {
  isolatedSubagentKeeps,
  ParentTool,
  SubagentTool,
  subagentMayHave,
} from "../../model/subagents/inheritance.ts";
import { law } from "../law.ts";

export const isolated_child_keeps_no_way_back = law({
  says: "no writable folder that an isolated child keeps holds a path in its parent's directory",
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
  says: "its blueprint's own aside, a child has no tool that its parent lacks or has only through a client",
  restates: true,
  forAll: { tool: SubagentTool, parentTools: z.array(ParentTool) },
  given: ({ tool, parentTools }) =>
    !tool.isPrivate && parentTools.every(({ name, byClient }) => name !== tool.name || byClient),
  holds: ({ tool, parentTools }) => !subagentMayHave(tool, parentTools),
});

export const child_loses_no_other_tool = law({
  says: "a child may have its blueprint's own tools, and any that the engine runs for its parent",
  restates: true,
  forAll: { name: z.string(), others: z.array(ParentTool) },
  holds: ({ name, others }) =>
    subagentMayHave({ name, isPrivate: true }, others) &&
    subagentMayHave({ name, isPrivate: false }, [{ name, byClient: false }, ...others]),
});
