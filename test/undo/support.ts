// Trees as the disk has them, read without any of the engine's code.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { scratchFolder } from "../support/project.ts";

export const raw = (path: string) => Buffer.from(path, "latin1");

/** Each path with its kind, mode and bytes. Paths and contents are one byte to a character. */
export function treeOf(root: string, folder = ""): Record<string, string> {
  const tree: Record<string, string> = {};
  for (const name of fs.readdirSync(raw(`${root}/${folder}`), "latin1")) {
    const [path, full] = [folder + name, raw(`${root}/${folder}${name}`)];
    const stats = fs.lstatSync(full);
    const mode = (stats.mode & 0o7777).toString(8);
    if (stats.isSymbolicLink()) tree[path] = `link ${fs.readlinkSync(full, "latin1")}`;
    else if (stats.isFile()) tree[path] = `file ${mode} ${fs.readFileSync(full, "latin1")}`;
    else Object.assign(tree, { [path]: `folder ${mode}` }, treeOf(root, `${path}/`));
  }
  return tree;
}

/** What a patch can hold: no folders, and of a mode only whether it is executable. */
export function asGitSees(tree: Record<string, string>) {
  const files = Object.entries(tree).filter(([, entry]) => !entry.startsWith("folder"));
  const modeOf = (_: string, mode: string) => (Number.parseInt(mode, 8) & 0o100 ? "executable " : "plain ");
  return Object.fromEntries(files.map(([path, entry]) => [path, entry.replace(/^file (\d+) /, modeOf)]));
}

export function copyOf(folder: string) {
  const copy = `${scratchFolder()}/copy`;
  spawnSync("cp", ["-a", folder, copy]);
  return copy;
}

export function gitApply(cwd: string, patch: Buffer | string, ...flags: string[]) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_CEILING_DIRECTORIES: `${cwd}/..` };
  const args = ["apply", "--allow-empty", "--whitespace=nowarn", ...flags];
  const { status, stderr } = spawnSync("git", args, { cwd, env, input: patch, encoding: "utf8" });
  return { status, stderr };
}
