// Protects, for one open session, the files in its folders that would run later with the user's rights.

import { type ProtectedArea, protectedWriteVerdict } from "../../../model/permissions/protection.ts";
import { toBytes } from "../../adapters/disk/snapshot.ts";
import { containsPath } from "../../base/real-path.ts";
import type { Observation } from "../../core/observation.ts";
import { Refusal } from "../../core/tool.ts";
import { type Baseline, isSample, type ProtectionOptions, protectModules, takeBaseline } from "./baseline.ts";
import { EntryReader } from "./disk.ts";
import { inScope, searchForRepositories } from "./repositories.ts";
import { type RestoredPath, Restorer } from "./restorer.ts";
import { BaselineStore } from "./store.ts";

const MAX_LISTED = 50;
/** Searching for new repositories after calls may take at most this share of the session's time. */
const SEARCH_SHARE = 1 / 25;

const HOOKS_OF_ANY_REPOSITORY = /\/\.git\/(?:modules\/.+\/)?hooks(?:\/|$)/;

export function observeRestored(restored: readonly RestoredPath[]): Observation {
  // Failures come first, as they matter most.
  const listed = restored
    .toSorted((a, b) => Number("error" in b) - Number("error" in a))
    .slice(0, MAX_LISTED);
  return (put) => ({
    type: "protected",
    changes: listed.map(({ path, facts, settings, kept_at, error }) => ({
      path: put(path),
      facts,
      ...(settings !== undefined && { settings: put(settings) }),
      ...(kept_at !== undefined && { kept_at: put(kept_at) }),
      ...(error !== undefined && { error: put(error) }),
    })),
    unlisted: restored.length - listed.length,
  });
}

/** Undoes the changes that a crashed session left in `cwd`. Call it before reading or loading anything there. */
export function restoreAfterCrash(home: string, cwd: string): void {
  const store = new BaselineStore(home, cwd);
  const baseline = store.load();
  if (baseline === undefined) return;
  const starts = [...baseline.starts, ...searchForRepositories(baseline.scope).starts];
  store.saveReport(new Restorer(baseline, new EntryReader()).run(starts));
  store.release();
}

/** What was restored in `cwd` while no journal could record it. */
export function unrecordedChanges(home: string, cwd: string): Observation | null {
  const restored = new BaselineStore(home, cwd).takeReport();
  return restored.length === 0 ? null : observeRestored(restored);
}

export class FileGuard {
  readonly #options: ProtectionOptions;
  readonly #store: BaselineStore;
  readonly #reader = new EntryReader();
  /** A change that cannot be restored is reported once. */
  readonly #failed = new Set<string>();
  #baseline: Baseline | undefined;
  #starts: string[] = [];
  #nextSearchAt = 0;

  constructor(options: ProtectionOptions) {
    this.#options = options;
    this.#store = new BaselineStore(options.home, options.cwd);
  }

  get isArmed(): boolean {
    return this.#baseline !== undefined;
  }

  /** Takes the baseline. Call it before any work that can write. */
  arm(): Baseline {
    if (this.#baseline !== undefined) return this.#baseline;
    this.#store.hold();
    const baseline = this.#store.load() ?? takeBaseline(this.#options, this.#reader);
    protectModules(baseline, this.#options, this.#reader);
    this.#store.save(baseline);
    [this.#baseline, this.#starts] = [baseline, baseline.starts];
    return baseline;
  }

  /** The protected area that a real path is in, if any. The path need not exist. */
  areaOf(real: string): ProtectedArea | undefined {
    const { scope, roots, gitDirs } = this.arm();
    const fullPath = toBytes(real);
    const isHook =
      inScope(scope, fullPath) &&
      (HOOKS_OF_ANY_REPOSITORY.test(fullPath) || gitDirs.some((it) => containsPath(`${it}/hooks`, fullPath)));
    const area = isHook
      ? "git_hooks"
      : Object.entries(roots).find(([root]) => containsPath(root, fullPath))?.[1];
    return area !== undefined && isSample(area, fullPath) ? undefined : area;
  }

  forbidsWrite(real: string): boolean {
    const area = this.areaOf(real);
    return area !== undefined && protectedWriteVerdict(area) !== "allowed";
  }

  /** Throws a Refusal if the rule forbids a write to this real path. */
  checkWrite(real: string, name: string): void {
    const area = this.areaOf(real);
    if (area === undefined || !this.forbidsWrite(real)) return;
    throw new Refusal(
      `${name} is protected, as it takes effect later, outside the sandbox. Nothing was written. ` +
        "Say in your answer what it should hold. Only the setting sandbox=off opens it.",
      { rule: "protection", area },
    );
  }

  #restore(isFinal: boolean): RestoredPath[] {
    const baseline = this.#baseline;
    if (baseline === undefined) return [];
    const began = performance.now();
    if (isFinal || began >= this.#nextSearchAt) {
      this.#starts = [...new Set([...baseline.starts, ...searchForRepositories(baseline.scope).starts])];
      this.#nextSearchAt = began + (performance.now() - began) / SEARCH_SHARE;
    }
    const restored = new Restorer(baseline, this.#reader).run(this.#starts);
    const unreported = restored.filter(({ path, error }) => error === undefined || !this.#failed.has(path));
    for (const { path, error } of unreported) if (error !== undefined) this.#failed.add(path);
    return unreported;
  }

  /** Restores what has changed, and gives the input that records it. A final check searches every folder. */
  check(isFinal = false): Observation | null {
    const restored = this.#restore(isFinal);
    return restored.length === 0 ? null : observeRestored(restored);
  }

  /** Call it when the session runs nothing. Any later change is the user's own. */
  disarm(): Observation | null {
    if (this.#baseline === undefined) return null;
    const observation = this.check(true);
    this.#baseline = undefined;
    this.#store.release();
    return observation;
  }

  /**
   * Like `disarm`, for a session that can no longer record. The next session in the directory reports the
   * changes.
   */
  abandon(): void {
    if (this.#baseline === undefined) return;
    this.#store.saveReport(this.#restore(true));
    this.#baseline = undefined;
    this.#store.release();
  }
}
