// Trees as plain objects, and a parent with an isolated subagent. A name's characters are its bytes.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect } from "vitest";
import { toRawPath } from "../../engine/adapters/disk/snapshot.ts";
import { makeCopy } from "../../engine/features/subagents/copies/copy.ts";
import {
  conflictsIn,
  type MergeResult,
  workingCopyIn,
} from "../../engine/features/subagents/copies/layout.ts";
import { mergeBack } from "../../engine/features/subagents/copies/merge-back.ts";
import { mergePlan } from "../../model/subagents/merge.ts";
import { scratchFolder } from "../support/project.ts";

/** A text is a file. It is executable if it starts with "+x ", and a link if it starts with "->". */
export type Node = string | Tree;
export interface Tree {
  [name: string]: Node;
}

export const NEVER = new AbortController().signal;

/** Writes over what is there, adding to folders. Null removes. */
export function write(folder: string, tree: Record<string, Node | null>): void {
  for (const [name, node] of Object.entries(tree)) {
    const file = path.join(folder, name);
    const place = toRawPath(file);
    const isFolder = typeof node === "object" && node !== null;
    if (!(isFolder && fs.lstatSync(place, { throwIfNoEntry: false })?.isDirectory())) erase(file);
    if (node === null) continue;
    fs.mkdirSync(toRawPath(isFolder ? file : path.dirname(file)), { recursive: true });
    if (isFolder) write(file, node);
    else if (node.startsWith("->")) fs.symlinkSync(toRawPath(node.slice(2)), place);
    else fs.writeFileSync(place, node.replace(/^\+x /, ""), { mode: node.startsWith("+x ") ? 0o755 : 0o644 });
  }
}

function erase(file: string): void {
  const stats = fs.lstatSync(toRawPath(file), { throwIfNoEntry: false });
  if (stats?.isDirectory()) fs.rmSync(toRawPath(file), { recursive: true });
  else if (stats !== undefined) fs.unlinkSync(toRawPath(file));
}

export function read(folder: string): Tree {
  const tree: Tree = {};
  for (const name of fs.existsSync(toRawPath(folder)) ? fs.readdirSync(toRawPath(folder), "latin1") : []) {
    const place = toRawPath(path.join(folder, name));
    const stats = fs.lstatSync(place);
    if (stats.isDirectory()) tree[name] = read(path.join(folder, name));
    else if (stats.isSymbolicLink()) tree[name] = `->${fs.readlinkSync(place, "latin1")}`;
    else if (stats.isFile())
      tree[name] = `${stats.mode & 0o100 ? "+x " : ""}${fs.readFileSync(place, "utf8")}`;
    else tree[name] = "(special)";
  }
  return tree;
}

export function git(cwd: string, ...args: string[]): void {
  const settings = ["user.name=t", "user.email=t@example.com", "protocol.file.allow=always"];
  execFileSync("git", [...settings.flatMap((each) => ["-c", each]), ...args], { cwd, stdio: "pipe" });
}

export function stepsOf({ paths, facts, error }: MergeResult): Record<string, string> {
  expect(error).toBeNull();
  return Object.fromEntries(facts.map((each, index) => [paths[index], mergePlan(each)]));
}

export function parentDirectory(tree: Tree = {}, root = scratchFolder()) {
  const [source, home] = [path.join(root, "project"), path.join(root, "home")];
  const place = { source, home, folder: path.join(home, "child") };
  write(root, { project: tree });
  return {
    ...{ root, source, place },
    work: workingCopyIn(place.folder),
    copy: () => makeCopy(place, NEVER),
    back: async () => stepsOf(await mergeBack(place, NEVER)),
    conflicts: () => read(conflictsIn(place.folder)),
  };
}

export async function spawned(tree: Tree) {
  const made = parentDirectory(tree);
  await made.copy();
  return made;
}
