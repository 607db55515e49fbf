// Recognises dependency and cache folders, which a tool can recreate and so are not merged back.
import { existsSync } from "node:fs";
import { toRawPath } from "../../../adapters/disk/snapshot.ts";
import { entryName } from "./paths.ts";

const DEPENDENCIES = [
  "node_modules",
  "bower_components",
  ".pnpm-store",
  ".yarn",
  ".npm",
  "vendor",
  ".venv",
  "venv",
  ".tox",
  ".nox",
  "__pypackages__",
  ".eggs",
  ".bundle",
  "Pods",
  ".terraform",
];
const CACHES = [
  "__pycache__",
  ".cache",
  ".pytest_cache",
  ".mypy_cache",
  ".ruff_cache",
  ".hypothesis",
  ".gradle",
  ".turbo",
  ".parcel-cache",
  ".next",
  ".nuxt",
  ".svelte-kit",
  ".vite",
  ".nyc_output",
  ".dart_tool",
];
const NAMES = new Set([...DEPENDENCIES, ...CACHES]);

/** Files that mark a folder of any name as a cache, as in Cargo's target, or as a Python environment. */
const MARKERS = ["CACHEDIR.TAG", "pyvenv.cfg"];

/** `folder` is a whole path, and ends in "/". */
export function isDependencyOrCache(folder: string): boolean {
  return (
    NAMES.has(entryName(folder).slice(0, -1)) || MARKERS.some((name) => existsSync(toRawPath(folder + name)))
  );
}
