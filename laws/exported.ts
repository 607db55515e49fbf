// Finds every law among a module's exports, so that no command passes over one in silence.

/** "unwrapped" has a law's parts, and was not made by one of the functions that make laws. */
export type ExportKind = (typeof KINDS)[number] | "unwrapped" | "promise";

export interface ExportedLaw {
  /** The export's name, or the path to a nested law, such as "group.first". */
  name: string;
  kind: ExportKind;
  value: object;
}

const KINDS = ["law", "invariant", "proof", "trace-law", "session-law", "eventually", "policy"] as const;

/** What to tell the author of an export that no command can check. */
export const UNUSABLE: Partial<Record<ExportKind, string>> = {
  unwrapped:
    "it has the parts of a law, and is none; wrap it in law(...), invariant(...), sessionLaw(...), eventually(...) or traceLaw(...)",
  promise: "it is a promise, which may hold a law; export the law itself",
};

function kindOf(value: object): ExportKind | undefined {
  if (value instanceof Promise) return "promise";
  const { kind, says, holds, step, forAll, whenever } = value as Record<string, unknown>;
  // What has a `step` beside its `holds` is a condition in the general form.
  const looksLikeLaw =
    (typeof holds === "function" && step === undefined) ||
    (typeof says === "string" && (forAll ?? whenever) !== undefined);
  return KINDS.find((known) => kind === `lawful.${known}`) ?? (looksLikeLaw ? "unwrapped" : undefined);
}

function membersOf(value: object): [unknown, unknown][] {
  if (value instanceof Map) return [...value];
  if (value instanceof Set) return [...[...value].entries()];
  // A zod schema makes its parts on demand, and may do so without end.
  return "_zod" in value || ArrayBuffer.isView(value) ? [] : Object.entries(value);
}

/** Breadth first, and each law once, so that one with a name of its own is listed under that. */
export function lawsAmong(exports: [name: string, value: unknown][]): ExportedLaw[] {
  const found: ExportedLaw[] = [];
  const seen = new Set<unknown>();
  const isDefault = ([name]: [string, unknown]): number => Number(name === "default");
  const queue = exports.toSorted((a, b) => isDefault(a) - isDefault(b));
  for (const [name, value] of queue) {
    if (Object(value) !== value || seen.has(value)) continue;
    seen.add(value);
    const kind = kindOf(value as object);
    if (kind !== undefined) found.push({ name, kind, value: value as object });
    else
      for (const [key, member] of membersOf(value as object)) queue.push([`${name}.${String(key)}`, member]);
  }
  return found;
}
