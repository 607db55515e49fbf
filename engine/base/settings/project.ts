// Guards the files that the engine reads from a project automatically, whose links the project's author controls.
import { realpathSync } from "node:fs";
import path from "node:path";
import { containsPath } from "../real-path.ts";

/**
 * The real path of a file that exists. Null if a link takes it out of `cwd`, or to a hidden file of another kind:
 * `.env` or `.git/config`, but not `.github/instructions.md` or `.cursorrules`.
 */
export function realPathInProject(cwd: string, name: string): string | null {
  const [folder, real] = [realpathSync.native(cwd), realpathSync.native(path.join(cwd, name))];
  const isHidden = /(^|\/)\./.test(path.relative(folder, real));
  const isSameKind = path.extname(real) === path.extname(name) || /(\.mdc|rules)$/.test(real);
  return containsPath(folder, real) && (!isHidden || isSameKind) ? real : null;
}
