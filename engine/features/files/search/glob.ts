// Globs are matched here, as ripgrep's own --glob would bring back ignored files.
import { withinTime } from "../../../base/timeout.ts";

const MAX_ALTERNATIVES = 1000;
const MATCH_MS = 2000;

interface Glob {
  /** Keeps the items whose path, relative to the searched folder, matches. */
  filter<Item extends { name: string }>(items: Item[]): Item[];
  /**
   * Flags that let ripgrep skip files which cannot match. Its file types, unlike its globs, respect ignore
   * files.
   */
  args: string[];
}

export const ANY_FILE: Glob = { filter: (items) => items, args: [] };

/** Makes the glob relative to the searched folder, which may have several absolute paths. */
function relativeToFolder(glob: string, folders: readonly string[]): string {
  const prefixes = [...folders.map((folder) => folder.replace(/\/?$/, "/")), "./"];
  const prefix = prefixes.find((start) => glob.startsWith(start));
  if (prefix !== undefined) return `/${glob.slice(prefix.length)}`;
  if (!glob.startsWith("/") && !glob.split("/").includes("..")) return glob;
  throw new Error(
    "A glob cannot leave the searched folder. Give that folder as path, and the rest as the glob.",
  );
}

export async function compileGlob(given: string, folders: readonly string[]): Promise<Glob> {
  const { Minimatch, braceExpand } = await import("minimatch");
  const excludes = given.startsWith("!");
  // Both sides are normalized, so an accent matches whether it is composed or not.
  const glob = relativeToFolder(given.slice(excludes ? 1 : 0), folders)
    .normalize()
    .replace(/\/$/, "/**");
  const alternatives = braceExpand(glob, { braceExpandMax: MAX_ALTERNATIVES + 1 });
  if (alternatives.length > MAX_ALTERNATIVES)
    throw new Error(`The glob has over ${MAX_ALTERNATIVES} alternatives. Use * in the place of some.`);
  const options = { dot: true, nobrace: true, nocomment: true, noext: true, nonegate: true };
  // Web frameworks name folders "[id]", so brackets also stand for themselves.
  const literal = alternatives.map((one) => one.replace(/(?<!\\)[[\]]/g, "\\$&"));
  const matchers = [...new Set([...alternatives, ...literal])].map(
    (one) => new Minimatch(one.includes("/") ? one.replace(/^\//, "") : `**/${one}`, options),
  );
  const matches = (name: string): boolean => matchers.some((matcher) => matcher.match(name.normalize()));

  const endings = alternatives.map((one) => /\.\w+$/.exec(one)?.[0]);
  const narrows = !excludes && endings.every((ending) => ending !== undefined);
  return {
    args: narrows ? [...endings.map((ending) => `--type-add=wanted:*${ending}`), "--type=wanted"] : [],
    filter(items) {
      const kept = withinTime(MATCH_MS, () => items.filter(({ name }) => matches(name) !== excludes));
      if (kept === undefined) throw new Error("The glob takes too long to match. Use fewer * in it.");
      return kept;
    },
  };
}
