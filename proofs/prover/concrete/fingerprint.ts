// A text for a value, such that code cannot tell two values with the same text apart by their content.
const identities = new WeakMap<object, number>();
let nextIdentity = 0;

function identityOf(value: object): number {
  if (!identities.has(value)) identities.set(value, nextIdentity++);
  return identities.get(value) ?? 0;
}

export function fingerprintOf(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return `#${identityOf(value)}`;
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (Array.isArray(value)) return `[${value.map(fingerprintOf)}]`;
  if (value instanceof Map) return `Map${fingerprintOf([...value])}`;
  if (value instanceof Set) return `Set${fingerprintOf([...value])}`;
  const fields = `{${Object.entries(value).flat().map(fingerprintOf)}}`;
  // An instance of a class may hide some of its content, so it is like no other.
  return Object.getPrototypeOf(value) === Object.prototype ? fields : `#${identityOf(value)}${fields}`;
}

/** Whether it holds a map or a set, which JSON takes for empty, or a bigint, which JSON refuses. */
export function defeatsJson(value: unknown): boolean {
  if (typeof value === "bigint" || value instanceof Map || value instanceof Set) return true;
  return typeof value === "object" && value !== null && Object.values(value).some(defeatsJson);
}
