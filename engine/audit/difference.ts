import { clip } from "../text.ts";

export interface Difference {
  /** Such as "data.output.kept_bytes". */
  path: string;
  left: string;
  right: string;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

function shown(value: unknown): string {
  return value === undefined ? "absent" : clip(JSON.stringify(value), 120);
}

/** Where two JSON values first differ. The order of keys does not count, and undefined is absent. */
export function firstDifference(left: unknown, right: unknown): Difference | null {
  if (left === right) return null;
  if (!isObject(left) || !isObject(right) || Array.isArray(left) !== Array.isArray(right)) {
    return { path: "", left: shown(left), right: shown(right) };
  }
  for (const key of Object.keys({ ...left, ...right })) {
    const inner = firstDifference(left[key], right[key]);
    if (inner !== null) return { ...inner, path: inner.path === "" ? key : `${key}.${inner.path}` };
  }
  return null;
}
