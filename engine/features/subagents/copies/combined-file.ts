// Writes, in the subagent's own folder, the file that holds both sides' edits of one path.
import { hash } from "node:crypto";
import fs from "node:fs";
import { combinedIsExecutable, type PathFacts } from "../../../../model/subagents/merge.ts";
import { openFolder, openToRead, syncToDisk, withFolder } from "../../../adapters/disk/folder-handle.ts";
import { toRawPath } from "../../../adapters/disk/snapshot.ts";
import { COMBINED_FOLDER } from "./layout.ts";
import { entryName, folderOf } from "./paths.ts";

const MAX_COMBINED_BYTES = 8 * 1024 * 1024;

export interface MergeRoots {
  base: string;
  parent: string;
  child: string;
  /** The subagent's own folder. */
  folder: string;
}

/** Null if it is too large, or no longer a file. */
async function contentOf(root: string, file: string): Promise<string | null> {
  const read = await withFolder(openFolder(root, folderOf(file)), (folder) => {
    const descriptor = openToRead(folder.at(entryName(file)));
    try {
      const stats = fs.fstatSync(descriptor);
      return stats.isFile() && stats.size <= MAX_COMBINED_BYTES ? fs.readFileSync(descriptor) : null;
    } finally {
      fs.closeSync(descriptor);
    }
  });
  return Buffer.isBuffer(read) ? read.toString("latin1") : null;
}

export function combinedPath({ folder }: MergeRoots, file: string): string {
  return `${folder}${COMBINED_FOLDER}/${hash("sha256", file)}`;
}

/**
 * False if the lines cannot be merged. The file is durable before the parent gets it, so a merge that runs again after
 * a crash knows its own result, and does not merge into it a second time.
 */
export async function writeCombined(roots: MergeRoots, file: string, facts: PathFacts): Promise<boolean> {
  const parent = await contentOf(roots.parent, file);
  const target = toRawPath(combinedPath(roots, file));
  if (fs.existsSync(target) && fs.readFileSync(target, "latin1") === parent) return true;

  const [base, subagent] = [await contentOf(roots.base, file), await contentOf(roots.child, file)];
  if (base === null || parent === null || subagent === null) return false;
  const merged = (await import("./line-merge.ts")).mergeLines(base, parent, subagent);
  if (merged === null) return false;

  const folder = roots.folder + COMBINED_FOLDER;
  const draft = toRawPath(`${folder}/draft`);
  fs.mkdirSync(toRawPath(folder), { recursive: true, mode: 0o700 });
  fs.writeFileSync(draft, merged, { encoding: "latin1", flush: true });
  fs.chmodSync(draft, combinedIsExecutable(facts) ? 0o700 : 0o600);
  fs.renameSync(draft, target);
  await Promise.all([syncToDisk(folder), syncToDisk(`${roots.folder}.`)]);
  return true;
}
