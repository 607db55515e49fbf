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
  type EntryReader,
  MAX_RESTORABLE_BYTES,
  type ProtectedEntry,
  realFolder,
  replaceEntry,
  resolveLinks,
  restoreOwnerAccess,
  tryLstat,
  tryReadFolder,
} from "./disk.ts";
import { resetConfig } from "./git-config.ts";
import { inScope, resolveRepositories } from "./repositories.ts";

/** A larger configuration is not parsed, and is restored whole. */
const MAX_CONFIG_BYTES = 1024 * 1024;

export const RestoredPath = z.strictObject({
  path: z.string(),
  facts: ProtectedPath,
  settings: z.string().optional(),
  kept_at: z.string().optional(),
  error: z.string().optional(),
});
export type RestoredPath = z.infer<typeof RestoredPath>;

function settingsIn(entry: ProtectedEntry | undefined): string | null {
  if (entry === undefined) return "";
  return entry.kind === "file" && entry.content.length <= MAX_CONFIG_BYTES ? entry.content : null;
}

export class Restorer {
  readonly #baseline: Baseline;
  readonly #reader: EntryReader;
  readonly #restored = new Map<string, RestoredPath>();
  #backupFolder: string | undefined;

  constructor(baseline: Baseline, reader: EntryReader) {
    this.#baseline = baseline;
    this.#reader = reader;
  }

  /** `starts` are the git directories, and the files and links that name one. */
  run(starts: readonly string[]): RestoredPath[] {
    const { scope, ways, roots } = this.#baseline;
    for (const [fullPath, area] of Object.entries(ways)) {
      restoreOwnerAccess(fullPath);
      if (tryLstat(fullPath)?.isDirectory() === false) this.#restore(fullPath, area, undefined, true);
    }
    for (const start of starts) restoreOwnerAccess(start);
    // A folder above one of them may have become a link.
    const real = starts.map((start) => `${realFolder(path.dirname(start))}/${path.basename(start)}`);
    const find = () => resolveRepositories(real, this.#reader, (fullPath) => inScope(scope, fullPath));
    let found = find();
    // The link that is restored may itself lead somewhere new by now.
    for (let pass = 0; pass < 2 && this.#checkLinks(found.links); pass++) found = find();
    for (const gitDir of found.gitDirs) {
      if (!this.#shouldCheck(gitDir)) continue;
      this.#compare(`${gitDir}/hooks`, "git_hooks", true);
      for (const name of CONFIG_FILES) this.#compareSettings(`${gitDir}/${name}`);
    }
    for (const [fullPath, area] of Object.entries(roots)) {
      if (area === "git_settings") this.#compareSettings(fullPath);
      else this.#compare(fullPath, area, true);
    }
    return [...this.#restored.values()];
  }

  /** If the baseline's search was incomplete, a repository that is older than the baseline is the user's own. */
  #shouldCheck(fullPath: string): boolean {
    const { isWhole, gitDirs, starts, takenAt } = this.#baseline;
    if (isWhole || gitDirs.includes(fullPath) || starts.includes(fullPath)) return true;
    return (tryLstat(fullPath)?.birthtimeMs ?? 0) >= takenAt;
  }

  /** Nothing outside the session's folders may be touched, so a link that now points there is itself restored. */
  #checkLinks(links: ReadonlyMap<string, string>): boolean {
    const { scope, links: earlier, entries } = this.#baseline;
    const escaping = [...links].filter(
      ([link, to]) => !inScope(scope, to) && earlier[link] !== to && this.#shouldCheck(link),
    );
    for (const [link] of escaping) {
      const before = isDeepStrictEqual(entries[link], this.#reader.at(link)) ? undefined : entries[link];
      this.#restore(link, "git_link", before, true);
    }
    return escaping.length > 0;
  }

  #compare(fullPath: string, area: ProtectedArea, isRoot: boolean): void {
    const { entries, scope } = this.#baseline;
    if (fullPath === scope.home) return;
    const [before, now] = [entries[fullPath], this.#reader.at(fullPath)];
    const mayBeFolder = before === undefined ? isRoot : before.kind === "directory";
    if (!mayBeFolder) {
      if (!isDeepStrictEqual(before, now)) this.#restore(fullPath, area, before, now !== undefined);
      return;
    }
    restoreOwnerAccess(fullPath);
    // Git can run a hook from a folder that cannot be listed.
    const present = now?.kind === "directory" ? tryReadFolder(fullPath) : null;
    if (now !== undefined && present === null) this.#restore(fullPath, area, undefined, true);
    const names = new Set([
      ...(before?.kind === "directory" ? (before.names ?? []) : []),
      ...(present ?? []).map((it) => it.name),
    ]);
    for (const name of names) if (!isSample(area, name)) this.#compare(`${fullPath}/${name}`, area, false);
  }

  #compareSettings(fullPath: string): void {
    const [before, now] = [this.#baseline.entries[fullPath], this.#reader.at(fullPath)];
    if (isDeepStrictEqual(before, now)) return;
    const [earlier, later] = [settingsIn(before), settingsIn(now)];
    const isOutsideScope = (tree: string): boolean => {
      const named = tree.startsWith("/") ? tree : `${path.dirname(fullPath)}/${tree}`;
      return !inScope(this.#baseline.scope, resolveLinks(named).real);
    };
    const reset = earlier === null || later === null ? null : resetConfig(earlier, later, isOutsideScope);
    if (reset === null) this.#restore(fullPath, "git_settings", before, now !== undefined);
    else if (reset.keys.length > 0) {
      const entry = now?.kind === "file" ? { ...now, content: reset.text } : before;
      this.#restore(fullPath, "git_settings", before, now !== undefined, { entry, keys: reset.keys });
    }
  }

  #backupPathFor(fullPath: string): string {
    if (this.#backupFolder === undefined) {
      const all = path.join(toText(this.#baseline.scope.home), "set-aside");
      mkdirSync(all, { recursive: true, mode: 0o700 });
      this.#backupFolder = mkdtempSync(path.join(all, `${new Date().toISOString().replace(/:|\..*/g, "")}-`));
    }
    return `${toBytes(this.#backupFolder)}/${this.#restored.size + 1}-${path.basename(fullPath).slice(0, 200)}`;
  }

  #restore(
    fullPath: string,
    area: ProtectedArea,
    before: ProtectedEntry | undefined,
    exists: boolean,
    reset?: { entry: ProtectedEntry | undefined; keys: string[] },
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
    const report: RestoredPath = { path: toText(fullPath), facts };
    if (reset !== undefined) report.settings = clip(toText(reset.keys.join(", ")), 300);
    try {
      try {
        const backupPath = keepsCopy(facts) ? this.#backupPathFor(fullPath) : null;
        replaceEntry(fullPath, entry, backupPath);
        if (backupPath !== null && tryLstat(backupPath) !== undefined) report.kept_at = toText(backupPath);
      } catch {
        // If the backup fails, for example on a full disk, a planted hook must still be removed.
        replaceEntry(fullPath, entry, null);
      }
      if (entry?.kind === "other")
        report.error = `it was special, unreadable or over ${MAX_RESTORABLE_BYTES} bytes`;
    } catch (error) {
      report.error = clip(messageOf(error), 300);
    }
    this.#restored.set(fullPath, report);
  }
}
