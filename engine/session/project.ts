// Gathers what the repository and the user have prepared for agents: instructions and skills.
import { existsSync } from "node:fs";
import path from "node:path";
import { credentialStores } from "../adapters/sandbox/credential-stores.ts";
import { badInput } from "../base/errors.ts";
import { type Project, userHome } from "../base/project-files.ts";
import { containsPath } from "../base/real-path.ts";
import type { MayRead } from "../features/instructions/files.ts";
import type { FoundSkills, SkillSource } from "../features/skills/index.ts";

const SKILL_FOLDERS = [".agents/skills", ".claude/skills"];

export interface PlannedSkills extends Omit<FoundSkills, "skills"> {
  /** Real paths. */
  folders: string[];
  section: string | null;
}

export const NO_SKILLS: PlannedSkills = { folders: [], section: null, warnings: [], notices: [] };

interface SkillOptions {
  project: Project;
  /** The setting. */
  named: readonly string[];
  /** A stored session still opens when one of those is gone. */
  isNew: boolean;
  env: NodeJS.ProcessEnv;
  mayRead: MayRead;
  hasPython: boolean;
}

function skillSources({ project, named, env }: SkillOptions): SkillSource[] {
  const home = userHome(env);
  const usual = (folder: string, root: string | null): SkillSource[] =>
    SKILL_FOLDERS.map((name) => ({ folder: path.join(folder, name), root }));
  const ofProject = project.folders.filter((folder) => folder !== home).toReversed();
  return [
    ...named.map((folder) => ({ folder, root: null })),
    ...ofProject.flatMap((folder) => usual(folder, project.root)),
    ...usual(home, null),
  ].filter(({ folder }) => existsSync(folder));
}

export async function planSkills(options: SkillOptions): Promise<PlannedSkills> {
  const { named, isNew, env, mayRead, hasPython } = options;
  const missing = isNew ? named.find((folder) => !existsSync(folder)) : undefined;
  if (missing !== undefined) throw badInput(`${missing} in skills does not exist; name a folder of skills`);
  const sources = skillSources(options);
  if (sources.length === 0) return NO_SKILLS;

  const { findSkills, skillsSection } = await import("../features/skills/index.ts");
  // The engine's default home counts as a store, and the user may name a folder in it.
  const stores = credentialStores(env).filter((store) => path.basename(store) !== ".lawful");
  // A sandbox shows a skill's whole folder.
  const isOpen = (file: string): boolean =>
    !stores.some((store) => containsPath(store, file) || containsPath(path.dirname(file), store));
  const { skills, ...messages } = findSkills(sources, (file) => isOpen(file) && mayRead(file));
  return {
    ...messages,
    folders: skills.map(({ folder }) => folder),
    section: skillsSection(skills, hasPython),
  };
}
