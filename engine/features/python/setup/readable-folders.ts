// The host's folders that a sandbox must make readable for an interpreter to run.
import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import path from "node:path";

const MAX_LINKS = 40;

function holds(folder: string, file: string): boolean {
  return path.relative(folder, file).split(path.sep)[0] !== "..";
}

/** The folder of `program`, and that of each link on the way to the real file. */
function linkFolders(program: string): string[] {
  const folders = [path.dirname(program)];
  for (let file = program; folders.length <= MAX_LINKS && lstatSync(file).isSymbolicLink(); ) {
    file = path.resolve(realpathSync(path.dirname(file)), readlinkSync(file));
    folders.push(path.dirname(file));
  }
  return folders;
}

/** If a folder contains one of `homes`, as after `--prefix=$HOME`, only Python's subfolders are made readable. */
export function readableFolders(program: string, roots: string[], homes: string[]): string[] {
  const realHomes = homes.filter(existsSync).map((home) => realpathSync(home));
  const narrowed = (folder: string): string[] =>
    realHomes.some((home) => holds(realpathSync(folder), home))
      ? ["bin", "lib", "lib64", "pyvenv.cfg"].map((part) => path.join(folder, part)).filter(existsSync)
      : [folder];
  const folders = [...new Set([...roots, ...linkFolders(program)].filter(existsSync).flatMap(narrowed))];
  return folders.filter((folder) => !folders.some((other) => other !== folder && holds(other, folder)));
}
