// The files that a user's module imports by path. They are loaded with it, and so run outside the sandbox too.
import path from "node:path";
import { type EntryReader, resolveLinks } from "./disk.ts";

const MAX_MODULES = 1000;
const IMPORT = /\b(?:from|import|require)\s*\(?\s*["'`](\.{0,2}\/[^"'`\n]*)["'`]/g;
const EXTENSIONS = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".json"];

/**
 * Every file name that the loader may try, since a new file under an earlier candidate would be loaded
 * instead.
 */
function candidatesFor(named: string, isFile: (file: string) => boolean): string[] {
  const stem = named.replace(/\.[cm]?jsx?$/, "");
  if (stem === named && isFile(named)) return [named];
  const all = [stem, `${named}/index`].flatMap((base) => EXTENSIONS.map((extension) => base + extension));
  // A match in a comment or a string names no existing file.
  return all.some(isFile) ? all.filter((file) => isFile(file) || !file.startsWith(`${named}/`)) : [];
}

export function withImports(modules: readonly string[], reader: EntryReader): string[] {
  const files = new Set(modules);
  const isFile = (file: string): boolean => reader.at(resolveLinks(file).real)?.kind === "file";
  let read = 0;
  for (const file of files) {
    const { real } = resolveLinks(file);
    const entry = reader.at(real);
    if (entry?.kind !== "file") continue;
    if (++read > MAX_MODULES) break;
    for (const [, specifier = ""] of entry.content.matchAll(IMPORT))
      for (const found of candidatesFor(path.resolve(path.dirname(real), specifier), isFile))
        files.add(found);
  }
  return [...files];
}
