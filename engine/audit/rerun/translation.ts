// The ids and paths of the recording, and those that stand for them in the rerun.
import { resultFingerprint } from "../../features/calls/fingerprint.ts";

const ID = /(?<=(?:session|call|job)_)[0-9a-f]{32}/g;
const SANDBOX_TMPDIR = /\/lawful-[0-9a-f]{8}\b/g;

/** Each is tried only where a whole path begins and a whole name ends. `\n` and the like count as spaces. */
function pathReplacer(pairs: ReadonlyMap<string, string>): (text: string) => string {
  const names = [...pairs.keys()].filter((name) => name.length > 1).sort((a, b) => b.length - a.length);
  if (names.length === 0) return (text) => text;
  const escaped = names.map((name) => name.replace(/[^\w/]/g, "\\$&")).join("|");
  const pattern = new RegExp(`(?<=^|[^\\w.~})-]|\\\\[nrt]|\\s-\\w)(?:${escaped})(?![\\w-]|\\.\\w)`, "g");
  return (text) => text.replace(pattern, (name) => pairs.get(name) ?? name);
}

/** Arguments that are a file's text, or are looked for in one. */
const FILE_TEXTS = new Set(["content", "old_text", "new_text", "pattern"]);

export class Translation {
  /** By the digits alone, which a call shares with its job and its artifact. */
  readonly #newIds = new Map<string, string>();
  readonly #recordedIds = new Map<string, string>();
  readonly #inFileTexts: (text: string) => string;
  readonly #elsewhere: (text: string) => string;
  readonly #neutral: (text: string) => string;

  /** `temporary` stays as it is in a file's text, where it is more often a constant than a place to write. */
  constructor(paths: ReadonlyMap<string, string>, temporary: ReadonlyMap<string, string>) {
    const all = new Map([...temporary, ...paths]);
    this.#inFileTexts = pathReplacer(paths);
    this.#elsewhere = pathReplacer(all);
    const labels = [...all].flatMap(([old, now]) => [old, now].map((name) => [name, now] as const));
    this.#neutral = pathReplacer(new Map(labels));
  }

  pair(recorded: string, rerun: string): void {
    this.#newIds.set(recorded.slice(-32), rerun.slice(-32));
    this.#recordedIds.set(rerun.slice(-32), recorded.slice(-32));
  }

  readonly newId = (text: string): string => text.replace(ID, (digits) => this.#newIds.get(digits) ?? digits);

  readonly recordedId = (text: string): string =>
    text.replace(ID, (digits) => this.#recordedIds.get(digits) ?? digits);

  text(recorded: string): string {
    return this.newId(this.#inFileTexts(recorded));
  }

  /** Arguments that name nothing of the recording keep their bytes. */
  arguments(json: string): string {
    let isChanged = false;
    const translate = (key: string, value: unknown): unknown => {
      if (typeof value !== "string") return value;
      const translated = FILE_TEXTS.has(key) ? this.text(value) : this.newId(this.#elsewhere(value));
      isChanged ||= translated !== value;
      return translated;
    };
    try {
      const translated = JSON.stringify(JSON.parse(json, translate));
      return isChanged ? translated : json;
    } catch {
      // The engine refuses it again, as malformed.
      return json;
    }
  }

  /** The same for a text of either run. */
  neutral(text: string): string {
    return this.#neutral(text).replace(ID, "…").replace(SANDBOX_TMPDIR, "/lawful-…");
  }

  areAlike(one: string, other: string): boolean {
    const fingerprint = (text: string): string =>
      resultFingerprint({ text: this.neutral(text), error: undefined, warnings: [] });
    return one === other || fingerprint(one) === fingerprint(other);
  }
}
