// Searches a folder for a client. ripgrep matches both patterns, so that neither can block this process.
import { badInput } from "../../../base/errors.ts";
import { LineParser, nameParser } from "../../../features/files/search/output.ts";
import { RipgrepUsageError, ripgrep } from "../../../features/files/search/ripgrep.ts";
import { Problem } from "../problem.ts";
import type { GrepRequest } from "./content.ts";

const MAX_MATCHES = 1000;
const TIME_LIMIT_MS = 10_000;
const MAX_SEARCHES = 8;

interface GrepScope {
  /** A real path. No link in it is followed. */
  folder: string;
  /** A folder in it to leave out, as a relative path. */
  closed?: string | undefined;
  signal: AbortSignal;
}

export interface Matches<Item> {
  /** Each is named from the folder. */
  items: (Item & { name: string })[];
  truncated: boolean;
}

let searches = 0;

export async function withSearchSlot<Result>(search: () => Promise<Result>): Promise<Result> {
  if (searches === MAX_SEARCHES)
    throw new Problem(429, "overloaded", `${MAX_SEARCHES} searches are running; try again`, 1);
  searches += 1;
  return search().finally(() => {
    searches -= 1;
  });
}

async function grep<Item>(
  { folder, closed, signal }: GrepScope,
  { pattern, path_pattern }: GrepRequest,
  layout: string[],
  parse: (chunk: Buffer) => Matches<Item>["items"],
): Promise<Matches<Item>> {
  const filter = path_pattern ?? "";
  if (`${pattern}${filter}`.includes("\0")) throw badInput("a pattern cannot hold a NUL; leave it out");
  const isGlob = /[*?[{]/.test(filter);
  const globs = [
    ...(isGlob ? [filter] : []),
    "!.git",
    ...(closed ? [`!/${closed.replace(/[\\*?[\]{}!\s]/g, "\\$&")}`] : []),
  ];
  const args = [
    ...["--hidden", "--no-ignore", "--sort=path", "--null", "--crlf", "--no-mmap", "--line-buffered"],
    ...globs.map((glob) => `--glob=${glob}`),
    ...[...layout, "--regexp", pattern, "--", "./"],
  ];
  const items: Matches<Item>["items"] = [];
  const take = (chunk: Buffer): boolean => {
    items.push(...parse(chunk).filter(({ name }) => isGlob || `/${name}`.includes(filter)));
    return items.length <= MAX_MATCHES;
  };
  try {
    const end = await ripgrep({ cwd: folder, args, signal, take, timeLimitMs: TIME_LIMIT_MS });
    return { items: items.slice(0, MAX_MATCHES), truncated: end !== "complete" };
  } catch (error) {
    if (!(error instanceof RipgrepUsageError)) throw error;
    const [cause] = error.message.replace(/^rg: /, "").split("\n\nConsider");
    throw badInput(`pattern must be a regular expression, and path_pattern a glob: ${cause}`);
  }
}

export function linesMatching(
  scope: GrepScope,
  search: GrepRequest,
): Promise<Matches<{ line: number; text: string }>> {
  const parser = new LineParser();
  const layout = ["--with-filename", "--no-heading", "--line-number", "--column"];
  return grep(scope, search, layout, (chunk) => parser.parse(chunk));
}

export function filesMatching(scope: GrepScope, search: GrepRequest): Promise<Matches<unknown>> {
  return grep<unknown>(scope, search, ["--files-with-matches"], nameParser());
}
