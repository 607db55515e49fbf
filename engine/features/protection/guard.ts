// Protects, for one open session, the files in its folders that would run later with the user's rights.

import { type ProtectedArea, protectedWriteVerdict } from "../../../model/permissions/protection.ts";
import { toBytes } from "../../adapters/disk/snapshot.ts";
import type { Observation } from "../../core/input-texts.ts";
import { Refusal } from "../../core/tool.ts";
import { type Baseline, isSample, type ProtectedPlace, protectModules, takeBaseline } from "./baseline.ts";
import { EntryReader, isWithin } from "./disk.ts";
import { inScope, searchForRepositories } from "./repositories.ts";
import { BaselineStore } from "./store.ts";
import { type Restored, Sweep } from "./sweep.ts";

const MAX_LISTED = 50;
/** After a call, the folders are searched for new repositories unless that would take over this share of the time. */
const SEARCH_SHARE = 1 / 25;

const HOOKS_OF_ANY_REPOSITORY = /\/\.git\/(?:modules\/.+\/)?hooks(?:\/|$)/;

export function observeRestored(restored: readonly Restored[]): Observation {
  // What could not be put back matters most.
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

/** Puts back what a session that crashed in `cwd` left there. It comes before anything is read or loaded from it. */
export function restoreAfterCrash(home: string, cwd: string): void {
  const store = new BaselineStore(home, cwd);
  const baseline = store.load();
  if (baseline === undefined) return;
  const starts = [...baseline.starts, ...searchForRepositories(baseline.scope).starts];
  store.leaveReport(new Sweep(baseline, new EntryReader()).run(starts));
  store.release();
}

/** What was put back in `cwd` while no journal could record it. */
export function unrecordedChanges(home: string, cwd: string): Observation | null {
  const restored = new BaselineStore(home, cwd).takeReport();
  return restored.length === 0 ? null : observeRestored(restored);
}

export class Guard {
  readonly #place: ProtectedPlace;
  readonly #store: BaselineStore;
  readonly #reader = new EntryReader();
  /** A change that cannot be put back is reported once. */
  readonly #failed = new Set<string>();
  #baseline: Baseline | undefined;
  #starts: string[] = [];
  #nextSearchAt = 0;

  constructor(place: ProtectedPlace) {
    this.#place = place;
    this.#store = new BaselineStore(place.home, place.cwd);
  }

  get isArmed(): boolean {
    return this.#baseline !== undefined;
  }

  /** To be called before any work that can write. */
  arm(): Baseline {
    if (this.#baseline !== undefined) return this.#baseline;
    this.#store.hold();
    const baseline = this.#store.load() ?? takeBaseline(this.#place, this.#reader);
    protectModules(baseline, this.#place, this.#reader);
    this.#store.save(baseline);
    [this.#baseline, this.#starts] = [baseline, baseline.starts];
    return baseline;
  }

  /** For a real path, which need not exist. */
  areaOf(real: string): ProtectedArea | undefined {
    const { scope, roots, gitDirs } = this.arm();
    const place = toBytes(real);
    const isHook =
      inScope(scope, place) &&
      (HOOKS_OF_ANY_REPOSITORY.test(place) || gitDirs.some((it) => isWithin(`${it}/hooks`, place)));
    const area = isHook ? "git_hooks" : Object.entries(roots).find(([root]) => isWithin(root, place))?.[1];
    return area !== undefined && isSample(area, place) ? undefined : area;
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

  #sweep(isFinal: boolean): Restored[] {
    const baseline = this.#baseline;
    if (baseline === undefined) return [];
    const began = performance.now();
    if (isFinal || began >= this.#nextSearchAt) {
      this.#starts = [...new Set([...baseline.starts, ...searchForRepositories(baseline.scope).starts])];
      this.#nextSearchAt = began + (performance.now() - began) / SEARCH_SHARE;
    }
    const restored = new Sweep(baseline, this.#reader).run(this.#starts);
    const news = restored.filter(({ path, error }) => error === undefined || !this.#failed.has(path));
    for (const { path, error } of news) if (error !== undefined) this.#failed.add(path);
    return news;
  }

  /** Puts back what has changed, and gives the input that records it. A final check searches every folder. */
  check(isFinal = false): Observation | null {
    const restored = this.#sweep(isFinal);
    return restored.length === 0 ? null : observeRestored(restored);
  }

  /** For when nothing of the session's is running. Whatever changes from here on is the user's own. */
  disarm(): Observation | null {
    if (this.#baseline === undefined) return null;
    const observation = this.check(true);
    this.#baseline = undefined;
    this.#store.release();
    return observation;
  }

  /** The same for a session that can record nothing more. The next one in the directory reports it. */
  abandon(): void {
    if (this.#baseline === undefined) return;
    this.#store.leaveReport(this.#sweep(true));
    this.#baseline = undefined;
    this.#store.release();
  }
}
