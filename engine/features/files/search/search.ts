// Searches file contents and names. Bad input throws an error that says what to do next.
import type { FileContext } from "../context.ts";
import { displayName } from "./names.ts";
import { LineParser, type MatchedLine, nameParser } from "./output.ts";
import { RipgrepUsageError } from "./ripgrep.ts";
import { type SearchRequest, type SearchResult, searchTree } from "./walk.ts";

/** Well under what the system allows for one argument. */
const MAX_PATTERN_LENGTH = 16_384;
const MAX_FILES_NAMED = 20;

interface Scope {
  path: string;
  glob?: string;
  /** The most items to return. */
  limit: number;
}

export interface GrepQuery extends Scope {
  pattern: string;
  ignoreCase?: boolean;
}

function invalidPattern({ message }: RipgrepUsageError): Error {
  // ripgrep's advice names flags, which the caller cannot pass.
  const [cause = ""] = message.replace(/^rg: /, "").split("\n\nConsider");
  return new Error(
    "The pattern is not a valid regular expression. Put \\ before each of ()[]{}.*+?|^$\\ that is meant " +
      `literally. A match lies within one line, with no look-around or backreference.\n${cause}`,
  );
}

/** An escape, a character class, or a character with its combining marks. */
const PATTERN_PART = /\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|[\p{L}\p{N}]\p{M}*/gsu;

/** Lets each accented letter outside a class match both its composed and its decomposed form. */
function withBothAccentForms(pattern: string): string {
  return pattern.replace(PATTERN_PART, (part) => {
    const forms = new Set([part, part.normalize("NFC"), part.normalize("NFD")]);
    return forms.size === 1 || /^[\\[]/.test(part) ? part : `(?:${[...forms].join("|")})`;
  });
}

async function grep<Item>(
  { path, glob, limit, pattern, ignoreCase }: GrepQuery,
  { args, parse }: Pick<SearchRequest<Item>, "args" | "parse">,
  context: FileContext,
): Promise<SearchResult<Item>> {
  if (pattern.includes("\0"))
    throw new Error("The pattern cannot hold a NUL. Search binary files with a command.");
  const regexp = pattern.length > MAX_PATTERN_LENGTH ? pattern : withBothAccentForms(pattern);
  if (regexp.length > MAX_PATTERN_LENGTH)
    throw new Error("The pattern is too long. Search for a part of it.");
  // Without a memory map, a named file is tested for being binary as one met in a walk is.
  const matching = [
    "--crlf",
    "--no-mmap",
    ignoreCase ? "--ignore-case" : "--case-sensitive",
    "--regexp",
    regexp,
  ];
  try {
    return await searchTree({ path, glob, limit, args: [...args, ...matching], parse }, context);
  } catch (error) {
    throw error instanceof RipgrepUsageError ? invalidPattern(error) : error;
  }
}

/** `binaryMatches` says that the path is a binary file, with a match that is not given. */
export async function matchingLines(
  query: GrepQuery & { linesAround?: number },
  context: FileContext,
): Promise<SearchResult<MatchedLine> & { binaryMatches: boolean }> {
  const parser = new LineParser();
  const layout = ["--with-filename", "--no-heading", "--line-number", "--column", "--no-context-separator"];
  // Line buffering keeps what was found before the time limit.
  const args = [...layout, "--line-buffered", `--context=${query.linesAround ?? 0}`];
  const found = await grep<MatchedLine>(query, { args, parse: (chunk) => parser.parse(chunk) }, context);
  const partlySearched = parser.partlySearched.flatMap(
    (name) => found.items.find(({ path }) => `/${path}`.endsWith(`/${name}`))?.path ?? [],
  );
  for (const name of partlySearched.slice(0, MAX_FILES_NAMED))
    context.diagnostic(
      `${displayName(name)} holds a NUL byte, and its rest was not searched. Use a command.`,
    );
  return { ...found, binaryMatches: parser.endsInBinaryMatch };
}

export function matchingFiles(query: GrepQuery, context: FileContext): Promise<SearchResult<unknown>> {
  return grep<unknown>(query, { args: ["--files-with-matches"], parse: nameParser() }, context);
}

export function findFiles(
  { path, glob, limit }: Scope,
  context: FileContext,
): Promise<SearchResult<unknown>> {
  return searchTree<unknown>({ path, glob, limit, args: ["--files"], parse: nameParser() }, context);
}
