// The tools that read, write and search files.

import { type Feature, withServices } from "../../core/feature.ts";
import type { Tool } from "../../core/tool.ts";
import type { FileServices } from "./context.ts";
import { editFile } from "./edit-file.ts";
import { globFiles } from "./glob-files.ts";
import { grepFiles } from "./grep-files.ts";
import { listDirectory } from "./list-directory.ts";
import { readFile } from "./read-file.ts";
import { writeFile } from "./write-file.ts";

export const FILE_TOOLS: readonly Tool<FileServices>[] = [
  readFile,
  writeFile,
  editFile,
  grepFiles,
  globFiles,
  listDirectory,
];

export function filesFeature(services: FileServices): Feature {
  return { tools: withServices(FILE_TOOLS, services) };
}
