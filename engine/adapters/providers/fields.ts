// Reads a server's JSON without trusting its shape, cheaply enough to run on every token.
import { isValueTooDeep, MAX_NESTING } from "../../base/nesting.ts";

export type Fields = Readonly<Record<string, unknown>>;

const NO_FIELDS: Fields = {};

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function asFields(value: unknown): Fields {
  return isFields(value) ? value : NO_FIELDS;
}

export function asList(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function asCount(value: unknown): number | null {
  // Math.abs turns JSON's "-0" into 0.
  return typeof value === "number" && Number.isSafeInteger(value) && value >= 0 ? Math.abs(value) : null;
}

function pruneToDepth(levels: number, value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (levels === 0) return null;
  if (Array.isArray(value)) return value.map((part) => pruneToDepth(levels - 1, part));
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key, pruneToDepth(levels - 1, part)]),
  );
}

/** Arguments should come as a JSON text, but some servers send the value itself. */
export function asArguments(value: unknown): string {
  if (value === undefined || value === null) return "";
  if (typeof value === "string") return value;
  // JSON.stringify would overflow the stack. What is left is still too deep, so the call is refused.
  return JSON.stringify(isValueTooDeep(value) ? pruneToDepth(MAX_NESTING + 1, value) : value);
}
