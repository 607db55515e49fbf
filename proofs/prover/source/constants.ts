// A proof reads a constant from its source, so it must be sure that the running program has the same
// value. Each module reports its top-level names as they are declared, and they are compared later.
import { isConst, type Module } from "./modules.ts";
import { ts } from "./ts.ts";

export const REPORT_FUNCTION = "$lawfulDeclared";

/** The module's text, with a report after each declaration and on the same line. */
export function withReports({ source }: Module): string {
  const report = (name: string): string =>
    `${REPORT_FUNCTION}(${JSON.stringify(source.fileName)},"${name}",()=>${name})`;
  const consts = source.statements
    .filter(ts.isVariableStatement)
    .flatMap(({ declarationList: list }) => (isConst(list) ? [...list.declarations] : []));
  // Functions exist before the first statement runs.
  const functions = source.statements.flatMap((each) =>
    ts.isFunctionDeclaration(each) && each.body && each.name ? [each.name.text] : [],
  );

  let done = source.statements[0]?.getStart() ?? 0;
  let text = source.text.slice(0, done) + functions.map((name) => `${report(name)};`).join("");
  for (const { name, initializer, end, parent } of consts) {
    if (!ts.isIdentifier(name) || initializer === undefined) continue;
    const endsStatement = end === parent.end;
    // An empty pattern declares nothing, and runs before the statement's next declaration can make a change.
    text += `${source.text.slice(done, end)},{}=[${report(name.text)}]${endsStatement ? ";" : ""}`;
    done = end;
  }
  return text + source.text.slice(done);
}

function isPlain(value: unknown): value is object {
  return (
    Array.isArray(value) ||
    (typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype)
  );
}

/** Everything that can be reached from a value through plain objects and lists, in a fixed order. */
function contentsOf(value: unknown, seen = new Set<unknown>()): unknown[] {
  if (!isPlain(value) || seen.has(value)) return [value];
  seen.add(value);
  const parts = Reflect.ownKeys(value).flatMap((key) => {
    const { value: part, get } = Object.getOwnPropertyDescriptor(value, key) ?? {};
    return [key, get, ...contentsOf(part, seen)];
  });
  return [value, Object.getPrototypeOf(value), ...parts];
}

function sameContents(before: unknown[], after: unknown[]): boolean {
  return before.length === after.length && before.every((part, index) => Object.is(part, after[index]));
}

/** What the translation takes for granted about JavaScript itself. */
function builtIns(): unknown[] {
  const arrayIterators: object = Object.getPrototypeOf([].values());
  const holders = [
    Math,
    Number,
    Object,
    Array,
    Object.prototype,
    Array.prototype,
    String.prototype,
    arrayIterators,
  ];
  const partsOf = (holder: object): unknown[] =>
    Reflect.ownKeys(holder).map((key) => Object.getOwnPropertyDescriptor(holder, key)?.value);
  return [BigInt, Boolean, ...holders, ...holders.flatMap(partsOf)];
}

const PRISTINE = builtIns();

export function builtInsAreIntact(): boolean {
  return sameContents(PRISTINE, builtIns());
}

export class Constants {
  readonly #declared = new Map<string, { read: () => unknown; contents: unknown[] }>();

  readonly report = (file: string, name: string, read: () => unknown): void => {
    this.#declared.set(`${file} ${name}`, { read, contents: contentsOf(read()) });
  };

  /** The value now, or null if it has changed since it was declared. */
  unchanged(module: Module, name: string): { value: unknown } | null {
    const declared = this.#declared.get(`${module.source.fileName} ${name}`);
    const value = declared?.read();
    return declared && sameContents(declared.contents, contentsOf(value)) ? { value } : null;
  }
}
