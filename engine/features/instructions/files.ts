// Reads a project's instruction files: AGENTS.md, or CLAUDE.md in a folder that has none.
import { statSync } from "node:fs";
import path from "node:path";
import { badInput, messageOf } from "../../base/errors.ts";
import { type Project, readStart } from "../../base/project-files.ts";
import { realPathInProject } from "../../base/settings/project.ts";
import { checkOpenedPath } from "../files/symlink-race.ts";

const NAMES = ["AGENTS.md", "CLAUDE.md"];
const MAX_FILE_BYTES = 64 * 1024;
const MAX_PROMPT_BYTES = 128 * 1024;

/** Whether the user's policies leave a path open to reading. */
export type MayRead = (file: string) => boolean;

export function isFile(file: string): boolean {
  try {
    return statSync(file, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    return false;
  }
}

export function instructionFileIn(folder: string): string | undefined {
  return NAMES.map((name) => path.join(folder, name)).find(isFile);
}

/** Its text, which is empty if the file is blank, or why it is withheld. It throws if the file cannot be read. */
export function readInstructions(
  file: string,
  { root, directory }: Project,
  mayRead: MayRead,
  maxBytes: number,
): { text: string } | { withheld: string } {
  const real = realPathInProject(root, path.relative(root, file));
  if (real === null) return { withheld: "it is a link out of the repository, or to a hidden file" };
  if (!mayRead(file) || !mayRead(real)) return { withheld: "a policy restricts reading it" };
  const { text, isCut } = readStart(real, maxBytes, checkOpenedPath);
  const rest = isCut ? `\n[${path.relative(directory, file)} goes on. Read the rest if you can.]` : "";
  return { text: text.trim() + rest };
}

/** The sections of the system prompt, the root's first. The nearest files get the room first, since they win. */
export function instructionSections(
  project: Project,
  mayRead: MayRead,
): { sections: string[]; warnings: string[] } {
  const sections: string[] = [];
  const warnings: string[] = [];
  let room = MAX_PROMPT_BYTES;
  for (const file of project.folders.toReversed().flatMap((folder) => instructionFileIn(folder) ?? [])) {
    let read: ReturnType<typeof readInstructions>;
    try {
      read = readInstructions(file, project, mayRead, Math.min(MAX_FILE_BYTES, Math.max(0, room)));
    } catch (error) {
      throw badInput(`cannot read ${file} (${messageOf(error)}); make it readable or remove it`);
    }
    if ("withheld" in read) warnings.push(`${file} is not given to the model, as ${read.withheld}`);
    else if (read.text !== "") {
      room -= Buffer.byteLength(read.text);
      const name = path.relative(project.directory, file);
      sections.unshift(`The project's instructions, from ${name}:\n\n${read.text}`);
    }
  }
  if (sections.length > 1) sections.push("Where these files disagree, the later one wins.");
  return { sections, warnings };
}
