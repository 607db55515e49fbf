// The languages that have an outline, and the nodes of their tree-sitter grammars that it lists.
import path from "node:path";

export interface Grammar {
  /** As in tree-sitter-NAME.wasm. */
  name: string;
  extensions: string[];
  definitions: string[];
  /** Nodes that define something only if their value is a function or a class. */
  bindings?: string[];
}

const JAVASCRIPT = {
  definitions: [
    "class_declaration",
    "function_declaration",
    "generator_function_declaration",
    "method_definition",
  ],
  bindings: ["variable_declarator", "field_definition", "assignment_expression", "pair", "export_statement"],
};

const TYPESCRIPT = {
  definitions: [
    ...JAVASCRIPT.definitions,
    "abstract_class_declaration",
    "abstract_method_signature",
    "enum_declaration",
    "function_signature",
    "interface_declaration",
    "internal_module",
    "method_signature",
    "type_alias_declaration",
  ],
  bindings: [...JAVASCRIPT.bindings, "public_field_definition"],
};

const JAVA_LIKE = [
  "class_declaration",
  "constructor_declaration",
  "enum_declaration",
  "interface_declaration",
  "method_declaration",
  "record_declaration",
];

const GRAMMARS: Grammar[] = [
  { name: "typescript", extensions: [".ts", ".mts", ".cts"], ...TYPESCRIPT },
  { name: "tsx", extensions: [".tsx"], ...TYPESCRIPT },
  { name: "javascript", extensions: [".js", ".mjs", ".cjs", ".jsx"], ...JAVASCRIPT },
  { name: "python", extensions: [".py", ".pyi"], definitions: ["class_definition", "function_definition"] },
  {
    name: "rust",
    extensions: [".rs"],
    definitions: [
      "enum_item",
      "function_item",
      "function_signature_item",
      "impl_item",
      "macro_definition",
      "mod_item",
      "struct_item",
      "trait_item",
      "type_item",
      "union_item",
    ],
  },
  {
    name: "go",
    extensions: [".go"],
    definitions: ["function_declaration", "method_declaration", "method_elem", "type_alias", "type_spec"],
  },
  { name: "java", extensions: [".java"], definitions: JAVA_LIKE },
  { name: "c-sharp", extensions: [".cs"], definitions: [...JAVA_LIKE, "struct_declaration"] },
  { name: "ruby", extensions: [".rb"], definitions: ["class", "method", "module", "singleton_method"] },
];

export function grammarOf(file: string): Grammar | undefined {
  const extension = path.extname(file).toLowerCase();
  return GRAMMARS.find(({ extensions }) => extensions.includes(extension));
}
