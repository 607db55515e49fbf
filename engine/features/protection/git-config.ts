// Parses and edits git's configuration without running git, because the repository is not trusted. Texts are
// latin1 strings, one character per byte.
import { isProtectedSetting } from "../../../model/permissions/protection.ts";

interface ConfigEntry {
  section: string;
  subsection: string | null;
  name: string;
  /** Null for a name alone, which means true. */
  value: string | null;
  /** The section header and the line, as written in the file. */
  header: string;
  line: string;
  start: number;
}

const BLANK = /[ \t\r\n]+|[#;][^\n]*/y;
const HEADER = /\[([A-Za-z0-9.-]+)(?:[ \t]+"((?:[^"\\\n]|\\[^\n])*)")?\]/y;
const ESCAPE = String.raw`\\(?:[ntb"\\]|\r?\n)`;
const VALUE = String.raw`(?:[^"\\#;\n]|${ESCAPE}|"(?:[^"\\\n]|${ESCAPE})*")*`;
const ENTRY = new RegExp(
  String.raw`([A-Za-z][A-Za-z0-9-]*)[ \t]*(?:=(${VALUE})(?:[#;][^\n]*)?)?(?:\r?\n|$)`,
  "y",
);
const ESCAPED: Record<string, string> = { n: "\n", t: "\t", b: "\b", '"': '"', "\\": "\\" };
const BOM = "\xef\xbb\xbf";

function unquoted(raw: string): string {
  const joined = raw.replace(/\\(?:\r?\n|(.))/gs, (whole, escaped?: string) => (escaped ? whole : ""));
  const trimmed = joined.replace(/^(?:[ \t\r]|"")+|(?<![ \t\r])[ \t\r]+$/g, "");
  return trimmed.replace(/\\(.)|"/gs, (_, escaped: string = "") => ESCAPED[escaped] ?? "");
}

/** Null for anything outside git's documented syntax, so that git cannot see a setting that this parser misses. */
export function parseConfig(text: string): ConfigEntry[] | null {
  if (text.includes("\0")) return null;
  const entries: ConfigEntry[] = [];
  let currentSection: Pick<ConfigEntry, "section" | "subsection" | "header"> | undefined;
  let at = text.startsWith(BOM) ? BOM.length : 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match !== null) at = pattern.lastIndex;
    return match;
  };
  while (at < text.length) {
    if (take(BLANK) !== null) continue;
    const [header, dotted = "", quoted] = take(HEADER) ?? [];
    if (header !== undefined) {
      const [section = "", ...rest] = dotted.toLowerCase().split(".");
      if (quoted !== undefined) rest.push(quoted.replace(/\\(.)/gs, "$1"));
      currentSection = { section, subsection: rest.length > 0 ? rest.join(".") : null, header };
      continue;
    }
    const start = at;
    const [line, name = "", raw] = take(ENTRY) ?? [];
    if (line === undefined || currentSection === undefined) return null;
    const value = raw === undefined ? null : unquoted(raw);
    entries.push({ ...currentSection, name: name.toLowerCase(), value, line, start });
  }
  return entries;
}

export function configKeyOf({ section, subsection, name }: ConfigEntry): string {
  return [section, ...(subsection === null ? [] : [subsection]), name].join(".");
}

/** Whether a `core.worktree` would make git write outside the session's folders. */
type IsOutsideScope = (worktree: string) => boolean;

function isProtected(entry: ConfigEntry, isOutsideScope: IsOutsideScope): boolean {
  const { section, subsection, name } = entry;
  const value = entry.value ?? "";
  const hasUnsafeValue =
    (section === "submodule" && name === "update" && value.trimStart().startsWith("!")) ||
    (section === "protocol" && name === "allow" && (subsection ?? "ext") === "ext") ||
    [value, subsection ?? ""].some((text) => text.startsWith("ext::")) ||
    (configKeyOf(entry) === "core.worktree" && isOutsideScope(value));
  return isProtectedSetting({ section, name, hasUnsafeValue });
}

function linesByKey(entries: readonly ConfigEntry[]): Map<string, string> {
  const lines = new Map<string, string>();
  for (const entry of entries) {
    const written = entry.line.slice(entry.name.length).replace(/^[ \t]*=?[ \t]*|\r?\n$/g, "");
    lines.set(configKeyOf(entry), `${lines.get(configKeyOf(entry)) ?? ""}\0${written}`);
  }
  return lines;
}

/** The keys whose values differ. Values are compared as they are written, which errs toward a difference. */
function differingKeys(before: readonly ConfigEntry[], now: readonly ConfigEntry[]): string[] {
  const [earlier, later] = [linesByKey(before), linesByKey(now)];
  return [...new Set([...earlier.keys(), ...later.keys()])].filter(
    (key) => earlier.get(key) !== later.get(key),
  );
}

/**
 * Returns the protected keys that changed, and `now` with their old values. Null if either text cannot be
 * parsed.
 */
export function resetConfig(
  before: string,
  now: string,
  isOutsideScope: IsOutsideScope,
): { keys: string[]; text: string } | null {
  const [earlier, later] = [parseConfig(before), parseConfig(now)];
  if (earlier === null || later === null) return null;
  const guarded = new Set(
    [...earlier, ...later].filter((entry) => isProtected(entry, isOutsideScope)).map(configKeyOf),
  );
  const differing = differingKeys(earlier, later);
  const keys = new Set(differing.filter((key) => guarded.has(key)));
  if (keys.size === differing.length) return { keys: [...keys], text: before };

  const parts: string[] = [];
  let from = 0;
  for (const { start, line } of later.filter((entry) => keys.has(configKeyOf(entry)))) {
    parts.push(`${now.slice(from, start)}\n`.replace(/\n\t\n$/, "\n"));
    from = start + line.length;
  }
  parts.push(now.slice(from));
  for (const { header, line } of earlier.filter((entry) => keys.has(configKeyOf(entry))))
    parts.push(`\n${header}\n\t${line.replace(/\n?$/, "\n")}`);
  return { keys: [...keys], text: parts.join("") };
}
