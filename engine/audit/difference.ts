import { clip } from "../base/text.ts";

interface Difference {
  /** Such as "data.output.kept_bytes". */
  path: string;
  /** The two values, in few enough words for a message. */
  left: string;
  right: string;
  /** The values themselves, with null for one that is absent. */
  values: [unknown, unknown];
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

function shown(value: unknown): string {
  return value === undefined ? "absent" : clip(JSON.stringify(value), 120);
}

function inside(key: string, inner: Difference): Difference {
  return { ...inner, path: inner.path === "" ? key : `${key}.${inner.path}` };
}

/** Where two JSON values first differ. The order of keys does not count, and undefined is absent. */
export function firstDifference(left: unknown, right: unknown): Difference | null {
  if (left === right) return null;
  if (!isObject(left) || !isObject(right) || Array.isArray(left) !== Array.isArray(right)) {
    return { path: "", left: shown(left), right: shown(right), values: [left ?? null, right ?? null] };
  }
  for (const key in left) {
    const inner = firstDifference(left[key], right[key]);
    if (inner !== null) return inside(key, inner);
  }
  for (const key in right) {
    const inner = key in left ? null : firstDifference(undefined, right[key]);
    if (inner !== null) return inside(key, inner);
  }
  return null;
}
