import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

/** A file of this package, whether this module runs as source or in a bundle. */
export function packageUrl(file: string): URL {
  return new URL(file, pathToFileURL(createRequire(import.meta.url).resolve("lawful/package.json")));
}
