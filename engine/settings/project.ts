// The files that the engine reads from a project unasked. Whoever wrote the project chose where their links lead.
import { realpathSync } from "node:fs";
import path from "node:path";
import { holds } from "../real-place.ts";

/** Such as `.env`, `.git/config` or `.aws/credentials`, but not `.github/instructions.md` or `.cursorrules`. */
export function isHiddenData(cwd: string, real: string): boolean {
  const inProject = path.relative(realpathSync.native(cwd), real);
  return /(^|\/)\./.test(inProject) && !/(\.mdc?|rules)$/i.test(inProject);
}

/** The real path of a file that exists, or null if a link takes it out of `cwd`. */
export function realPathInProject(cwd: string, name: string): string | null {
  const real = realpathSync.native(path.join(cwd, name));
  return holds(realpathSync.native(cwd), real) ? real : null;
}
