// Compares the protected files with their baseline, and carries out the protection rule's step for each.

import { mkdirSync, mkdtempSync } from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import {
  keepsCopy,
  type ProtectedArea,
  ProtectedPath,
  protectionStep,
} from "../../../model/permissions/protection.ts";
import { toBytes, toText } from "../../adapters/disk/snapshot.ts";
import { messageOf } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { type Baseline, CONFIG_FILES, isSample } from "./baseline.ts";
import {
  type Entry,
  type EntryReader,
  follow,
  listing,
  MAX_FILE_BYTES,
  realFolder,
  reopen,
  replace,
  statsAt,
} from "./disk.ts";
import { resetConfig } from "./git-config.ts";
import { inScope, resolveRepositories } from "./repositories.ts";

/** A larger configuration is not parsed, and is put back whole. */
const MAX_CONFIG_BYTES = 1024 * 1024;

export const Restored = z.strictObject({
  path: z.string(),
  facts: ProtectedPath,
  settings: z.string().optional(),
  kept_at: z.string().optional(),
  error: z.string().optional(),
});
export type Restored = z.infer<typeof Restored>;

function settingsIn(entry: Entry | undefined): string | null {
  if (entry === undefined) return "";
  return entry.kind === "file" && entry.content.length <= MAX_CONFIG_BYTES ? entry.content : null;
}

export class Sweep {
  readonly #baseline: Baseline;
  readonly #reader: EntryReader;
  readonly #restored = new Map<string, Restored>();
  #keptFolder: string | undefined;

  constructor(baseline: Baseline, reader: EntryReader) {
    this.#baseline = baseline;
    this.#reader = reader;
  }

  /** `starts` name the git directories. */
  run(starts: readonly string[]): Restored[] {
    const { scope, ways, roots } = this.#baseline;
    for (const [place, area] of Object.entries(ways)) {
      reopen(place);
      if (statsAt(place)?.isDirectory() === false) this.#settle(place, area, undefined, true);
    }
    for (const start of starts) reopen(start);
    // A folder above one of them may have become a link.
    const real = starts.map((start) => `${realFolder(path.dirname(start))}/${path.basename(start)}`);
    const find = () => resolveRepositories(real, this.#reader, (place) => inScope(scope, place));
    let found = find();
    // The link that is put back may itself lead somewhere new by now.
    for (let pass = 0; pass < 2 && this.#checkLinks(found.links); pass++) found = find();
    for (const gitDir of found.gitDirs) {
      if (!this.#counts(gitDir)) continue;
      this.#compare(`${gitDir}/hooks`, "git_hooks", true);
      for (const name of CONFIG_FILES) this.#compareSettings(`${gitDir}/${name}`);
    }
    for (const [place, area] of Object.entries(roots)) {
      if (area === "git_settings") this.#compareSettings(place);
      else this.#compare(place, area, true);
    }
    return [...this.#restored.values()];
  }

  /** False for what is older than a baseline whose search stopped before it, as that is the user's. */
  #counts(place: string): boolean {
    const { isWhole, gitDirs, starts, takenAt } = this.#baseline;
    if (isWhole || gitDirs.includes(place) || starts.includes(place)) return true;
    return (statsAt(place)?.birthtimeMs ?? 0) >= takenAt;
  }

  /** Nothing outside the session's folders may be touched, so a link that now leads there is taken back itself. */
  #checkLinks(links: ReadonlyMap<string, string>): boolean {
    const { scope, links: earlier, entries } = this.#baseline;
    const astray = [...links].filter(
      ([link, to]) => !inScope(scope, to) && earlier[link] !== to && this.#counts(link),
    );
    for (const [link] of astray) {
      const before = isDeepStrictEqual(entries[link], this.#reader.at(link)) ? undefined : entries[link];
      this.#settle(link, "git_link", before, true);
    }
    return astray.length > 0;
  }

  #compare(place: string, area: ProtectedArea, isRoot: boolean): void {
    const { entries, scope } = this.#baseline;
    if (place === scope.home) return;
    const [before, now] = [entries[place], this.#reader.at(place)];
    const mayBeFolder = before === undefined ? isRoot : before.kind === "directory";
    if (!mayBeFolder) {
      if (!isDeepStrictEqual(before, now)) this.#settle(place, area, before, now !== undefined);
      return;
    }
    reopen(place);
    // Git can run a hook from a folder that cannot be listed.
    const present = now?.kind === "directory" ? listing(place) : null;
    if (now !== undefined && present === null) this.#settle(place, area, undefined, true);
    const names = new Set([
      ...(before?.kind === "directory" ? (before.names ?? []) : []),
      ...(present ?? []).map((it) => it.name),
    ]);
    for (const name of names) if (!isSample(area, name)) this.#compare(`${place}/${name}`, area, false);
  }

  #compareSettings(place: string): void {
    const [before, now] = [this.#baseline.entries[place], this.#reader.at(place)];
    if (isDeepStrictEqual(before, now)) return;
    const [earlier, later] = [settingsIn(before), settingsIn(now)];
    const leadsOut = (tree: string): boolean => {
      const named = tree.startsWith("/") ? tree : `${path.dirname(place)}/${tree}`;
      return !inScope(this.#baseline.scope, follow(named).real);
    };
    const reset = earlier === null || later === null ? null : resetConfig(earlier, later, leadsOut);
    if (reset === null) this.#settle(place, "git_settings", before, now !== undefined);
    else if (reset.keys.length > 0) {
      const entry = now?.kind === "file" ? { ...now, content: reset.text } : before;
      this.#settle(place, "git_settings", before, now !== undefined, { entry, keys: reset.keys });
    }
  }

  #keptPlace(place: string): string {
    if (this.#keptFolder === undefined) {
      const all = path.join(toText(this.#baseline.scope.home), "set-aside");
      mkdirSync(all, { recursive: true, mode: 0o700 });
      this.#keptFolder = mkdtempSync(path.join(all, `${new Date().toISOString().replace(/:|\..*/g, "")}-`));
    }
    return `${toBytes(this.#keptFolder)}/${this.#restored.size + 1}-${path.basename(place).slice(0, 200)}`;
  }

  #settle(
    place: string,
    area: ProtectedArea,
    before: Entry | undefined,
    exists: boolean,
    reset?: { entry: Entry | undefined; keys: string[] },
  ): void {
    const facts = {
      area,
      existed: before !== undefined,
      exists,
      differs: true,
      isParsed: reset !== undefined,
    };
    const step = protectionStep(facts);
    const entry = { leave: undefined, remove: undefined, restore: before, reset: reset?.entry }[step];
    const report: Restored = { path: toText(place), facts };
    if (reset !== undefined) report.settings = clip(toText(reset.keys.join(", ")), 300);
    try {
      try {
        const kept = keepsCopy(facts) ? this.#keptPlace(place) : null;
        replace(place, entry, kept);
        if (kept !== null && statsAt(kept) !== undefined) report.kept_at = toText(kept);
      } catch {
        // A full home must not leave a planted hook in place.
        replace(place, entry, null);
      }
      if (entry?.kind === "other")
        report.error = `it was special, unreadable or over ${MAX_FILE_BYTES} bytes`;
    } catch (error) {
      report.error = clip(messageOf(error), 300);
    }
    this.#restored.set(place, report);
  }
}
