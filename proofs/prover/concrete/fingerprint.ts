// Compares the values of a law's own code by content, whatever their types.
const identities = new WeakMap<object, number>();
const symbols = new Map<symbol, number>();
let nextIdentity = 0;

function identityOf<Key>(
  value: Key,
  known: Pick<Map<Key, number>, "get"> & { set(k: Key, n: number): void },
) {
  const identity = known.get(value) ?? nextIdentity++;
  known.set(value, identity);
  return `#${identity}`;
}

const TRANSPARENT = new Map<unknown, string>([
  [null, "Bare"],
  ...[Object, Array, Map, Set, Date].map((type) => [type.prototype, type.name] as const),
]);

type Fields = Record<PropertyKey, unknown>;

/** All that an object holds: its keys and values in order, and then its length, its entries or its time. */
function partsOf(value: object): unknown[] {
  const parts: unknown[] = [];
  for (const key in value) parts.push(key, (value as Fields)[key]);
  for (const key of Object.getOwnPropertySymbols(value)) parts.push(key, (value as Fields)[key]);
  if (Array.isArray(value)) parts.push(value.length);
  else if (value instanceof Map) parts.push(null, ...[...value].flat());
  else if (value instanceof Set) parts.push(null, ...value);
  else if (value instanceof Date) parts.push(value.getTime());
  return parts;
}

/** States share most of their objects, and looking at each property is slow. */
const types = new WeakMap<object, string | null>();

/** Null for what may hide content: a function, an instance of a class, or an object with a getter or a hidden field. */
function typeOf(value: object): string | null {
  const known = types.get(value);
  if (known !== undefined) return known;
  const isHidden = (key: string): boolean => {
    const { get, enumerable } = Object.getOwnPropertyDescriptor(value, key) ?? {};
    return get !== undefined || !(enumerable || (key === "length" && Array.isArray(value)));
  };
  const name = TRANSPARENT.get(Object.getPrototypeOf(value));
  const type = name === undefined || Object.getOwnPropertyNames(value).some(isHidden) ? null : name;
  types.set(value, type);
  return type;
}

function isObject(value: unknown): value is object {
  return typeof value === "function" || (typeof value === "object" && value !== null);
}

const constants = new WeakMap<object, string | null>();
const constantNames = new Map<string, string>();

/** A short text for the content of an object or a list that is frozen throughout, and so is read only once. */
function constantName(value: object): string | null {
  const known = constants.get(value);
  if (known !== undefined) return known;
  if (!Object.isFrozen(value)) return null;
  // Set first, for a value that contains itself.
  constants.set(value, null);
  const type = typeOf(value);
  // Freezing does not stop a map, a set or a date from changing.
  if (type !== "Object" && type !== "Array") return null;
  const parts = partsOf(value).map((part) => (isObject(part) ? constantName(part) : contentKeyOf(part)));
  if (parts.includes(null)) return null;
  const text = `${type}(${parts})`;
  const name = constantNames.get(text) ?? `=${constantNames.size}`;
  constantNames.set(text, name);
  constants.set(value, name);
  return name;
}

/**
 * Two values have the same text only if they have the same content. One that may hide content is like no other.
 * With `sharing`, it also matters which parts are one object, as it does to code that changes them in place.
 */
export function contentKeyOf(root: unknown, sharing = false): string {
  const met = new Map<object, number>();
  const textOf = (value: unknown): string => {
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value === "symbol") return identityOf(value, symbols);
    if (!isObject(value)) return Object.is(value, -0) ? "-0" : String(value);
    if (met.has(value)) return `^${met.get(value)}`;
    const constant = sharing ? null : constantName(value);
    if (constant !== null) return constant;
    const type = typeOf(value);
    if (type === null) return sharing ? `#${nextIdentity++}` : identityOf(value, identities);
    met.set(value, met.size);
    const text = `${type}(${partsOf(value).map(textOf)})`;
    if (!sharing) met.delete(value);
    return text;
  };
  return textOf(root);
}

/** Gives a test of whether `root` is still as it is now. Null if it may hide content, so that none could tell. */
export function watch(root: object): (() => boolean) | null {
  const held = new Map<object, unknown[]>([[root, partsOf(root)]]);
  for (const parts of held.values()) {
    for (const part of parts) {
      if (!isObject(part) || held.has(part) || constantName(part) !== null) continue;
      if (typeOf(part) === null) return null;
      held.set(part, partsOf(part));
    }
  }
  return () => {
    for (const [value, before] of held) {
      const now = partsOf(value);
      if (now.length !== before.length || now.some((part, at) => !Object.is(part, before[at]))) return false;
    }
    return true;
  };
}
