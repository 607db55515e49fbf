// What grep and glob share: which files ripgrep visits, and which of them may be reported.

import { existsSync } from "node:fs";
import path from "node:path";
import { messageOf } from "../../../base/errors.ts";
import type { FileContext } from "../context.ts";
import { canonicalPath, type ResolvedPath, requireExisting, resolvePath } from "../resolve.ts";
import { ANY_FILE, compileGlob } from "./glob.ts";
import { ripgrep, type SearchEnd } from "./ripgrep.ts";

export interface SearchRequest<Item> {
  /** A folder or a file. */
  path: string;
  glob: string | undefined;
  limit: number;
  args: readonly string[];
  /** The items that a chunk of output completes, each named from the searched folder. */
  parse(chunk: Buffer): (Item & { name: string })[];
}

export interface SearchResult<Item> {
  /** Sorted by path, and then those of each mount. A path is from the session's directory, or a mount's own. */
  items: (Item & { path: string })[];
  end: SearchEnd;
}

/** Ignore files around the engine's home must not apply to a memory. */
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

/** The path to show for a file that ripgrep found, or null if it must be left out. */
function resultPath(file: string, { mounted }: ResolvedPath, { paths, mounts }: FileContext): string | null {
  if (mounted) return path.join(mounted.root.shown, path.relative(mounted.root.real, file));
  return paths.allows("read", file) && !mounts?.holds(file) ? path.relative(paths.directory, file) : null;
}

export async function searchTree<Item>(
  request: SearchRequest<Item>,
  context: FileContext,
): Promise<SearchResult<Item>> {
  const top = await resolvePath("read", request.path, context);
  const folderAsGiven = path.resolve(context.cwd, request.path);
  const topFolder = top.stats?.isFile() ? path.dirname(canonicalPath(top)) : canonicalPath(top);
  const glob = request.glob ? await compileGlob(request.glob, [topFolder, folderAsGiven]) : ANY_FILE;
  const items: SearchResult<Item>["items"] = [];

  /** `prefix` is the path from the searched folder to `resolved`. */
  function search(resolved: ResolvedPath, prefix: string): Promise<SearchEnd> {
    const { real, stats, mounted } = requireExisting(request.path, resolved, context);
    if (!stats.isDirectory() && !stats.isFile())
      throw new Error(`${request.path} is a device, a pipe or a socket. Name a folder or a regular file.`);
    const folder = stats.isFile() ? path.dirname(real) : real;
    const target = stats.isFile() ? `./${path.basename(real)}` : "./";
    const take = (chunk: Buffer): boolean => {
      const parsed = request.parse(chunk).map((item) => ({ ...item, name: prefix + item.name }));
      for (const { name, ...item } of glob.filter(parsed)) {
        const shown = resultPath(path.join(folder, name.slice(prefix.length)), resolved, context);
        if (shown === null) continue;
        if (items.length === request.limit) return false;
        items.push({ ...(item as Item), path: shown });
      }
      return true;
    };
    const traversalArgs = mounted ? MOUNT_ARGS : walkArgs(folder, context.paths.home);
    const args = [...traversalArgs, ...glob.args, ...request.args, "--", target];
    return ripgrep({ cwd: folder, args, signal: context.signal, take });
  }

  const mountPaths = context.mounts?.below(request.path) ?? [];
  let end = top.stats === null && mountPaths.length > 0 ? "complete" : await search(top, "");
  for (const prefix of mountPaths) {
    if (end !== "complete" && end !== "unreadable") break;
    // A memory that has been archived must neither look empty nor end every search above it.
    const resolved = await resolvePath("read", path.join(folderAsGiven, prefix), context).catch((error) => {
      context.diagnostic(context.mounts?.withMountPaths(messageOf(error)) ?? "");
      return null;
    });
    const mountEnd = resolved === null ? "unreadable" : await search(resolved, `${prefix}/`);
    if (mountEnd !== "complete") end = mountEnd;
  }
  return { items, end };
}
