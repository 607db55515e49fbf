// What grep and glob share: which files ripgrep visits, and which of them may be reported.

import { existsSync } from "node:fs";
import path from "node:path";
import { messageOf } from "../../../base/errors.ts";
import type { FileContext } from "../context.ts";
import { existing, type FoundFile, findPlace, knownAs } from "../files.ts";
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
  /** Sorted by path, and then those of each mount. A path is from the session's directory, or a mount's own. */
  items: (Item & { path: string })[];
  end: SearchEnd;
}

/** The ignore files around the home have no say over a memory. */
const MOUNT_ARGS = ["--hidden", "--sort=path", "--null", "--no-ignore"];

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

/** What results call a file that ripgrep met, or null if they must leave it out. */
function shownPath(file: string, { mounted }: FoundFile, { paths, mounts }: FileContext): string | null {
  if (mounted) return path.join(mounted.root.shown, path.relative(mounted.root.real, file));
  return paths.allows("read", file) && !mounts?.holds(file) ? path.relative(paths.directory, file) : null;
}

export async function walk<Item>(order: Walk<Item>, context: FileContext): Promise<Found<Item>> {
  const top = await findPlace("read", order.path, context);
  const folderAsGiven = path.resolve(context.cwd, order.path);
  const topFolder = top.stats?.isFile() ? path.dirname(knownAs(top)) : knownAs(top);
  const glob = order.glob ? await compileGlob(order.glob, [topFolder, folderAsGiven]) : ANY_FILE;
  const items: Found<Item>["items"] = [];

  /** `way` leads from the searched folder to the place. */
  function search(place: FoundFile, way: string): Promise<SearchEnd> {
    const { real, stats, mounted } = existing(order.path, place, context);
    if (!stats.isDirectory() && !stats.isFile())
      throw new Error(`${order.path} is a device, a pipe or a socket. Name a folder or a regular file.`);
    const folder = stats.isFile() ? path.dirname(real) : real;
    const target = stats.isFile() ? `./${path.basename(real)}` : "./";
    const take = (chunk: Buffer): boolean => {
      const met = order.parse(chunk).map((item) => ({ ...item, name: way + item.name }));
      for (const { name, ...item } of glob.filter(met)) {
        const shown = shownPath(path.join(folder, name.slice(way.length)), place, context);
        if (shown === null) continue;
        if (items.length === order.most) return false;
        items.push({ ...(item as Item), path: shown });
      }
      return true;
    };
    const visits = mounted ? MOUNT_ARGS : walkArgs(folder, context.paths.home);
    const args = [...visits, ...glob.args, ...order.args, "--", target];
    return ripgrep({ cwd: folder, args, signal: context.signal, take });
  }

  const ways = context.mounts?.below(order.path) ?? [];
  let end = top.stats === null && ways.length > 0 ? "complete" : await search(top, "");
  for (const way of ways) {
    if (end !== "complete" && end !== "unreadable") break;
    // A memory that has been archived must neither look empty nor end every search above it.
    const place = await findPlace("read", path.join(folderAsGiven, way), context).catch((error) => {
      context.diagnostic(context.mounts?.inOwnTerms(messageOf(error)) ?? "");
      return null;
    });
    const endThere = place === null ? "unreadable" : await search(place, `${way}/`);
    if (endThere !== "complete") end = endThere;
  }
  return { items, end };
}
