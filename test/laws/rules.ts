// Every exported function of the rule files, with schemas for its parameters, read from their types.
import fs from "node:fs";
import path from "node:path";
import type * as Ts from "typescript";
import { Module } from "../../proofs/prover/source/modules.ts";
import { ts } from "../../proofs/prover/source/ts.ts";
import { sourceFilesIn } from "../../proofs/prover/subjects.ts";
import { ROOT } from "../support/project.ts";

const MODEL = path.join(ROOT, "model");
/** No schema describes a function. Each of these is compared through the rule that calls it. */
const TAKE_FUNCTIONS = ["planOver"];
const modules = new Map<string, Module>();

function moduleOf(file: string): Module {
  const link = (specifier: string) =>
    specifier.startsWith(".") ? moduleOf(path.resolve(path.dirname(file), specifier)) : undefined;
  const module = modules.get(file) ?? new Module(file, fs.readFileSync(file, "utf8"), link);
  modules.set(file, module);
  return module;
}

/** The module that declares a type which `module` uses. */
function homeOf(module: Module, name: string): Module {
  const imported = module.source.statements.filter(ts.isImportDeclaration).find(({ importClause }) => {
    const named = importClause?.namedBindings;
    return named && ts.isNamedImports(named) && named.elements.some((each) => each.name.text === name);
  });
  const specifier = (imported?.moduleSpecifier as Ts.StringLiteral | undefined)?.text;
  return specifier ? moduleOf(path.resolve(path.dirname(module.source.fileName), specifier)) : module;
}

/** Writes the text of schemas, and collects the imports that it needs. */
class SchemaWriter {
  readonly imports: string[] = [];

  imported(module: Module, name: string): string {
    const alias = `imported${this.imports.length}`;
    this.imports.push(`import { ${name} as ${alias} } from ${JSON.stringify(module.source.fileName)};`);
    return alias;
  }

  #object(module: Module, members: readonly Ts.TypeElement[]): string {
    const fields = members
      .filter(ts.isPropertySignature)
      .map(
        ({ name, type, questionToken }) =>
          `${name.getText()}: ${this.of(module, type)}${questionToken ? ".optional()" : ""}`,
      );
    return `z.strictObject({ ${fields} })`;
  }

  /** The schema of the same name, or else one that is made from the type's declaration. */
  #named(user: Module, name: string): string | undefined {
    const module = homeOf(user, name);
    if (module.exported(name)?.kind === "declared") return this.imported(module, name);
    for (const node of module.source.statements) {
      if (ts.isTypeAliasDeclaration(node) && node.name.text === name) return this.of(module, node.type);
      if (ts.isInterfaceDeclaration(node) && node.name.text === name && !node.heritageClauses)
        return this.#object(module, node.members);
    }
    return undefined;
  }

  of(module: Module, type: Ts.TypeNode | undefined): string {
    const text = type?.getText() ?? "";
    if (text === "number") return this.imported(moduleOf(path.join(MODEL, "common/count.ts")), "Count");
    if (["boolean", "string", "bigint", "null", "undefined"].includes(text)) return `z.${text}()`;
    const schema = type && this.#compound(module, type);
    if (schema) return schema;
    throw new Error(
      `${module.source.fileName}: no schema can be made for "${text}"; export a schema, and name the type after it`,
    );
  }

  #compound(module: Module, type: Ts.TypeNode): string | undefined {
    if (ts.isLiteralTypeNode(type)) return `z.literal(${type.getText()})`;
    if (ts.isParenthesizedTypeNode(type)) return this.of(module, type.type);
    if (ts.isTypeOperatorNode(type) && type.operator === ts.SyntaxKind.ReadonlyKeyword)
      return this.of(module, type.type);
    if (ts.isArrayTypeNode(type)) return `z.array(${this.of(module, type.elementType)})`;
    if (ts.isUnionTypeNode(type)) return `z.union([${type.types.map((each) => this.of(module, each))}])`;
    if (ts.isTypeLiteralNode(type)) return this.#object(module, type.members);
    return ts.isTypeReferenceNode(type) ? this.#named(module, type.getText()) : undefined;
  }
}

interface Rule {
  name: string;
  module: Module;
  node: Ts.FunctionDeclaration;
}

/** Charts and the session's routing are searched, and never translated. */
export function allRules(): Rule[] {
  return sourceFilesIn(MODEL)
    .filter((file) => !file.startsWith("session/"))
    .map((file) => moduleOf(path.join(MODEL, file)))
    .filter(({ source }) => !source.text.includes('from "xstate"'))
    .flatMap((module) =>
      module.source.statements
        .filter(ts.isFunctionDeclaration)
        .map((node) => ({ name: node.name?.text ?? "", module, node }))
        .filter(({ name }) => module.exported(name) !== undefined && !TAKE_FUNCTIONS.includes(name)),
    );
}

/** The text of a law whose `holds` returns the rule's result. */
export function lawCalling({ name, module, node: { parameters } }: Rule): string {
  const writer = new SchemaWriter();
  const schemas = parameters.map(({ type }) => writer.of(module, type));
  const call = `${writer.imported(module, name)}(${parameters.map((_, index) => `args[${index}]`)})`;
  return `${writer.imports.join("")}
    export const f = law({ says: "", forAll: { args: z.tuple([${schemas}]) }, holds: ({ args }) => ${call} });`;
}
