// Finds Agent Skills, and lists them for the system prompt. A session without a folder of skills does not load this.
import { existsSync, readdirSync, statSync } from "node:fs";
import path from "node:path";
import { messageOf } from "../../base/errors.ts";
import { readStart } from "../../base/project-files.ts";
import { containsPath, realOrGiven } from "../../base/real-path.ts";
import { realPathInProject } from "../../base/settings/project.ts";
import { counted } from "../../base/text.ts";
import { checkOpenedPath } from "../files/symlink-race.ts";
import { readFrontMatter } from "./front-matter.ts";

const SKILL_FILE = "SKILL.md";
const MAX_FRONT_MATTER_BYTES = 16 * 1024;
/** Below one folder of skills. */
const MAX_DEPTH = 3;
const MAX_ENTRIES = 2000;
const MAX_SKILLS = 200;
const MAX_LIST_BYTES = 64 * 1024;
const MAX_WARNINGS = 20;

export interface SkillSource {
  folder: string;
  /** For a repository's folder: the root that its links must stay in. */
  root: string | null;
}

interface Skill {
  name: string;
  description: string;
  /** A real path. */
  folder: string;
}

export interface FoundSkills {
  skills: Skill[];
  warnings: string[];
  notices: string[];
}

function isFolder(name: string): boolean {
  try {
    return statSync(name).isDirectory();
  } catch {
    return false;
  }
}

/** The folders that hold a SKILL.md, in the order of their names. Others may group them. */
function skillFolders({ folder: top, root }: SkillSource, warn: (text: string) => void): string[] {
  const found: string[] = [];
  let entries = 0;
  const search = (folder: string, depth: number): void => {
    const names = readdirSync(folder).filter((name) => !name.startsWith(".") && name !== "node_modules");
    const misspelled = names.find((name) => name.toLowerCase() === SKILL_FILE.toLowerCase());
    if (misspelled) throw new Error(`its ${misspelled} is not a file named ${SKILL_FILE}`);
    for (const name of depth < MAX_DEPTH ? names.sort() : []) {
      if (++entries > MAX_ENTRIES) return;
      if (isFolder(path.join(folder, name))) visit(path.join(folder, name), depth + 1);
    }
  };
  const visit = (folder: string, depth: number): void => {
    try {
      if (root !== null && !containsPath(root, realOrGiven(folder)))
        throw new Error("it is a link out of the repository; name it in the setting skills");
      if (existsSync(path.join(folder, SKILL_FILE))) found.push(folder);
      else search(folder, depth);
    } catch (error) {
      warn(`${folder} is not searched for skills, as ${messageOf(error)}`);
    }
  };
  visit(top, 0);
  if (entries > MAX_ENTRIES) warn(`only the first ${MAX_ENTRIES} entries of ${top} were searched for skills`);
  return found;
}

function readSkill(folder: string, root: string | null, mayRead: (file: string) => boolean) {
  const file = path.join(folder, SKILL_FILE);
  const real = root === null ? realOrGiven(file) : realPathInProject(root, path.relative(root, file));
  if (real === null) throw new Error("it is a link out of the repository, or to a hidden file");
  if (!mayRead(file) || !mayRead(real)) throw new Error("a policy or the sandbox restricts reading it");
  return readFrontMatter(
    readStart(real, MAX_FRONT_MATTER_BYTES, checkOpenedPath).text,
    path.basename(folder),
  );
}

function lineFor({ name, description, folder }: Skill): string {
  return `- ${name} (${path.join(folder, SKILL_FILE)}): ${description}`;
}

function bounded(messages: string[]): string[] {
  const more = messages.length - MAX_WARNINGS;
  return more > 0 ? [...messages.slice(0, MAX_WARNINGS), `and ${more} more about skills`] : messages;
}

/** Of two skills with one name, that of the earlier source is used. */
export function findSkills(sources: readonly SkillSource[], mayRead: (file: string) => boolean): FoundSkills {
  const { skills, warnings, notices }: FoundSkills = { skills: [], warnings: [], notices: [] };
  const seen = new Set<string>();
  let [listBytes, unlisted] = [0, 0];
  for (const source of sources) {
    for (const given of skillFolders(source, (text) => void warnings.push(text))) {
      const [folder, file] = [realOrGiven(given), path.join(given, SKILL_FILE)];
      if (seen.has(folder)) continue;
      seen.add(folder);
      if (skills.length === MAX_SKILLS || listBytes > MAX_LIST_BYTES) {
        unlisted += 1;
        continue;
      }
      try {
        const { name, description, isHidden, flaws } = readSkill(given, source.root, mayRead);
        const earlier = skills.find((skill) => skill.name === name);
        if (earlier) notices.push(`the skill ${file} is not used, as ${earlier.folder} has the same name`);
        if (earlier || isHidden) continue;
        if (flaws.length > 0) notices.push(`the skill ${file} is used, but ${flaws.join(", and ")}`);
        skills.push({ name, description, folder });
        listBytes += Buffer.byteLength(lineFor({ name, description, folder }));
      } catch (error) {
        warnings.push(`the skill ${file} is skipped, as ${messageOf(error)}`);
      }
    }
  }
  if (unlisted > 0)
    warnings.unshift(`the prompt has no room for ${counted(unlisted, "more skill")}; remove some`);
  return { skills, warnings: bounded(warnings), notices: bounded(notices) };
}

export function skillsSection(skills: readonly Skill[], hasPython: boolean): string | null {
  if (skills.length === 0) return null;
  const python = hasPython ? " The python tool can import a skill's modules and packages." : "";
  return `Skills hold instructions for particular tasks. When the task fits one's description, read its ${SKILL_FILE} first and follow it. The paths in it are relative to its folder.${python}\n\n${skills.map(lineFor).join("\n")}`;
}
