// The source of the modules that were loaded, and what each name in them refers to.
import type * as Ts from "typescript";
import { isAssignment, ts } from "./ts.ts";

export type Binding =
  /** A const with a value, or a function, at the top of a module. */
  | { kind: "declared"; module: Module; name: string; node: Ts.Expression | Ts.FunctionDeclaration }
  | { kind: "namespace"; module: Module }
  /** From a package whose source is not read. */
  | { kind: "package"; specifier: string; name: string }
  /** A let, a class, an enum or anything else that may change. */
  | { kind: "other" };

type Lazy = () => Binding | undefined;

/** The module that a specifier names, or undefined if its source is not read. */
type Link = (specifier: string) => Module | undefined;

const OTHER: Lazy = () => ({ kind: "other" });

export function boundNames(name: Ts.BindingName): string[] {
  if (ts.isIdentifier(name)) return [name.text];
  return name.elements.flatMap((element) => (ts.isBindingElement(element) ? boundNames(element.name) : []));
}

function hasModifier(node: Ts.Node, kind: Ts.SyntaxKind): boolean {
  return (
    ts.canHaveModifiers(node) && (ts.getModifiers(node) ?? []).some((modifier) => modifier.kind === kind)
  );
}

export function isConst(list: Ts.VariableDeclarationList): boolean {
  return (list.flags & ts.NodeFlags.BlockScoped) === ts.NodeFlags.Const;
}

function identifiersIn(node: Ts.Node): string[] {
  if (ts.isIdentifier(node)) return [node.text];
  const isField = ts.isPropertyAccessExpression(node) || ts.isElementAccessExpression(node);
  return isField ? [] : node.getChildren().flatMap(identifiersIn);
}

/** Adds each name that is assigned to anywhere under `node`, in whatever scope. */
function collectAssigned(node: Ts.Node, names: Set<string>): void {
  const isLoop = ts.isForOfStatement(node) || ts.isForInStatement(node);
  const target = isAssignment(node) ? node.left : isLoop ? node.initializer : null;
  if (target !== null && !ts.isVariableDeclarationList(target))
    for (const name of identifiersIn(target)) names.add(name);
  ts.forEachChild(node, (child) => collectAssigned(child, names));
}

export class Module {
  readonly source: Ts.SourceFile;
  readonly #link: Link;
  readonly #names = new Map<string, Lazy>();
  readonly #exports = new Map<string, Lazy>();
  readonly #starExports: string[] = [];
  readonly #assigned = new Set<string>();

  constructor(file: string, text: string, link: Link) {
    this.source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true);
    this.#link = link;
    collectAssigned(this.source, this.#assigned);
    for (const statement of this.source.statements) this.#read(statement);
  }

  /** Undefined for a global. */
  lookUp(name: string): Binding | undefined {
    return this.#names.get(name)?.();
  }

  exported(name: string, asked = new Set<Module>()): Binding | undefined {
    if (asked.has(this)) return undefined;
    asked.add(this);
    const own = this.#exports.get(name);
    if (own !== undefined) return own();
    return this.#starExports.map((from) => this.#link(from)?.exported(name, asked)).find(Boolean);
  }

  #imported(specifier: string, name: string): Lazy {
    return () => {
      const module = this.#link(specifier);
      if (module === undefined) return { kind: "package", specifier, name };
      return name === "*" ? { kind: "namespace", module } : (module.exported(name) ?? { kind: "other" });
    };
  }

  #declare(statement: Ts.Node, name: string, binding: Lazy): void {
    // A name that is declared twice could mean either, so it is not read.
    this.#names.set(name, this.#names.has(name) ? OTHER : binding);
    if (!hasModifier(statement, ts.SyntaxKind.ExportKeyword)) return;
    this.#exports.set(hasModifier(statement, ts.SyntaxKind.DefaultKeyword) ? "default" : name, () =>
      this.lookUp(name),
    );
  }

  #readImport({ importClause: clause, moduleSpecifier }: Ts.ImportDeclaration): void {
    if (clause === undefined || clause.phaseModifier !== undefined) return;
    const from = (moduleSpecifier as Ts.StringLiteral).text;
    const { name, namedBindings: named } = clause;
    if (name) this.#declare(clause, name.text, this.#imported(from, "default"));
    if (named && ts.isNamespaceImport(named))
      this.#declare(clause, named.name.text, this.#imported(from, "*"));
    for (const element of named && ts.isNamedImports(named) ? named.elements : []) {
      const original = (element.propertyName ?? element.name).text;
      if (!element.isTypeOnly) this.#declare(clause, element.name.text, this.#imported(from, original));
    }
  }

  #readExport({ exportClause: clause, moduleSpecifier, isTypeOnly }: Ts.ExportDeclaration): void {
    if (isTypeOnly) return;
    const from = (moduleSpecifier as Ts.StringLiteral | undefined)?.text;
    if (clause === undefined) this.#starExports.push(from ?? "");
    else if (ts.isNamespaceExport(clause))
      this.#exports.set(clause.name.text, this.#imported(from ?? "", "*"));
    else {
      for (const element of clause.elements.filter((each) => !each.isTypeOnly)) {
        const original = (element.propertyName ?? element.name).text;
        this.#exports.set(
          element.name.text,
          from ? this.#imported(from, original) : () => this.lookUp(original),
        );
      }
    }
  }

  #readVariables(statement: Ts.VariableStatement): void {
    for (const { name, initializer: node } of statement.declarationList.declarations) {
      const isPlain = isConst(statement.declarationList) && ts.isIdentifier(name) && node !== undefined;
      for (const each of boundNames(name)) {
        this.#declare(
          statement,
          each,
          isPlain ? () => ({ kind: "declared", module: this, name: each, node }) : OTHER,
        );
      }
    }
  }

  /** A `var` in a nested block belongs to the whole module, and can hide a global. */
  #readHoisted(node: Ts.Node): void {
    if (ts.isFunctionLike(node)) return;
    if (ts.isVariableDeclarationList(node) && (node.flags & ts.NodeFlags.BlockScoped) === 0) {
      for (const name of node.declarations.flatMap((each) => boundNames(each.name)))
        this.#names.set(name, OTHER);
    }
    ts.forEachChild(node, (child) => this.#readHoisted(child));
  }

  #read(node: Ts.Statement): void {
    if (ts.isImportDeclaration(node)) this.#readImport(node);
    else if (ts.isExportDeclaration(node)) this.#readExport(node);
    else if (ts.isVariableStatement(node)) this.#readVariables(node);
    else if (ts.isFunctionDeclaration(node)) {
      const name = node.name?.text;
      if (!name || !node.body) return;
      // Unlike a const, a function can be reassigned, and then restored before anyone looks.
      const declared: Lazy = () => ({ kind: "declared", module: this, name, node });
      this.#declare(node, name, this.#assigned.has(name) ? OTHER : declared);
    } else if (
      ts.isClassDeclaration(node) ||
      ts.isEnumDeclaration(node) ||
      ts.isModuleDeclaration(node) ||
      ts.isImportEqualsDeclaration(node)
    ) {
      if (node.name) this.#declare(node, node.name.text, OTHER);
    } else this.#readHoisted(node);
  }
}
