// What grep and glob share: which files ripgrep visits, and which of them may be reported.
import { existsSync } from "node:fs";
import path from "node:path";
import { existing, findPlace } from "../files.ts";
import type { WorkContext } from "../tool.ts";
import { ANY_FILE, compileGlob } from "./glob.ts";
import { ripgrep, type SearchEnd } from "./ripgrep.ts";

export interface Walk<Item> {
  /** A folder or a file. */
  path: string;
  glob: string | undefined;
  most: number;
  args: readonly string[];
  /** The items that a chunk of output completes, each named from the searched folder. */
  parse(chunk: Buffer): (Item & { name: string })[];
}

export interface Found<Item> {
  /** Sorted by path, which is relative to the session's directory. */
  items: (Item & { path: string })[];
  end: SearchEnd;
}

function isInRepository(folder: string): boolean {
  if (existsSync(path.join(folder, ".git"))) return true;
  return folder !== path.dirname(folder) && isInRepository(path.dirname(folder));
}

function walkArgs(folder: string, home: string): string[] {
  const args = ["--hidden", "--sort=path", "--null", "--glob=!.git"];
  // Inside a repository, this flag would also apply the .gitignore files of the folders above it.
  if (!isInRepository(folder)) args.push("--no-require-git");
  const toHome = path.relative(folder, home);
  if (toHome.split("/")[0] !== "..") args.push(`--glob=!/${toHome.replace(/[\\*?[\]{}!\s]/g, "\\$&")}`);
  return args;
}

export async function walk<Item>(order: Walk<Item>, context: WorkContext): Promise<Found<Item>> {
  const { paths, signal } = context;
  const { real, stats } = existing(order.path, findPlace("read", order.path, context), context);
  if (!stats.isDirectory() && !stats.isFile())
    throw new Error(`${order.path} is a device, a pipe or a socket. Name a folder or a regular file.`);
  const folder = stats.isFile() ? path.dirname(real) : real;
  const target = stats.isFile() ? `./${path.basename(real)}` : "./";
  const folderAsGiven = path.resolve(context.cwd, order.path);
  const glob = order.glob ? await compileGlob(order.glob, [folder, folderAsGiven]) : ANY_FILE;

  const items: Found<Item>["items"] = [];
  const take = (chunk: Buffer): boolean => {
    for (const { name, ...item } of glob.filter(order.parse(chunk))) {
      const file = path.join(folder, name);
      if (!paths.allows("read", file)) continue;
      if (items.length === order.most) return false;
      items.push({ ...(item as Item), path: path.relative(paths.directory, file) });
    }
    return true;
  };
  const args = [...walkArgs(folder, paths.home), ...glob.args, ...order.args, "--", target];
  return { items, end: await ripgrep({ cwd: folder, args, signal, take }) };
}
