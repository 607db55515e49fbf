// Whether two of a user's functions are the same. Equal source is not enough, since `amount > LIMIT` changes with LIMIT,
// so the variables that they close over are compared too. Only the inspector can read those.
import type { Session } from "node:inspector";
import { createRequire } from "node:module";

const SLOT = "__lawfulInspected";
const slots = globalThis as Record<string, unknown>;

/** Null in a build of Node without the inspector. */
function connect(): Session | null {
  try {
    const inspector: typeof import("node:inspector") = createRequire(process.execPath)("node:inspector");
    const session = new inspector.Session();
    session.connect();
    return session;
  } catch {
    return null;
  }
}

interface Answer {
  result?: { objectId?: string };
  internalProperties?: { name: string; value?: { objectId?: string } }[];
}

/** The variables that the function can see, innermost first and without the globals. Null if they cannot be read. */
function scopesOf(session: Session, code: unknown): Record<string, unknown>[] | null {
  // A session on its own thread answers before `post` returns.
  const ask = (method: string, parameters: object): Answer => {
    let answer: Answer = {};
    session.post(method, parameters, (_, result) => {
      answer = result ?? {};
    });
    return answer;
  };
  slots[SLOT] = code;
  const { objectId } = ask("Runtime.evaluate", { expression: SLOT }).result ?? {};
  const { internalProperties = [] } = ask("Runtime.getProperties", { objectId });
  slots[SLOT] = null;
  ask("Runtime.callFunctionOn", {
    objectId: internalProperties.find(({ name }) => name === "[[Scopes]]")?.value?.objectId,
    functionDeclaration: `function () { globalThis.${SLOT} = Array.from(this) }`,
  });
  const scopes = slots[SLOT] as { description: string; object: Record<string, unknown> }[] | null;
  delete slots[SLOT];
  return scopes?.filter(({ description }) => description !== "Global").map(({ object }) => object) ?? null;
}

/** Objects of any other class may hide what they hold. */
function contentsOf(value: object): unknown[] | null {
  if (value instanceof RegExp) return [String(value)];
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Map.prototype) return [...(value as Map<unknown, unknown>)].flat();
  if (prototype === Set.prototype) return [...(value as Set<unknown>)];
  if (![Object.prototype, Array.prototype, null].includes(prototype)) return null;
  return Reflect.ownKeys(value).flatMap((key) => {
    const { value: part, get } = Object.getOwnPropertyDescriptor(value, key) ?? {};
    return [key, part, get];
  });
}

/** Its source, and the value of each word in it that names an outer variable. */
function partsOfCode(session: Session | null, code: object): unknown[] | null {
  const source = Function.prototype.toString.call(code);
  const scopes = session === null || source.includes("[native code]") ? null : scopesOf(session, code);
  if (scopes === null) return null;
  const words = new Set(source.match(/[\p{ID_Start}$_][\p{ID_Continue}$]*/gu));
  const outer = [...words].map((word) => scopes.find((scope) => Object.hasOwn(scope, word))?.[word]);
  return [source, ...outer, ...Object.entries(code).flat()];
}

/** Compares data by content, and functions by their source and what they close over. False where it cannot tell. */
export function isSameCode(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  const session = connect();
  const met = new Map<object, Set<unknown>>();
  const partsOf = (value: object) =>
    typeof value === "function" ? partsOfCode(session, value) : contentsOf(value);

  const same = (a: unknown, b: unknown): boolean => {
    if (Object.is(a, b)) return true;
    if (Object(a) !== a || Object(b) !== b || Object.getPrototypeOf(a) !== Object.getPrototypeOf(b))
      return false;
    const partners = met.get(a as object) ?? new Set();
    if (partners.has(b)) return true;
    met.set(a as object, partners.add(b));
    const [left, right] = [partsOf(a as object), partsOf(b as object)];
    return left !== null && left.length === right?.length && left.every((part, at) => same(part, right[at]));
  };
  try {
    return same(one, other);
  } finally {
    session?.disconnect();
  }
}
