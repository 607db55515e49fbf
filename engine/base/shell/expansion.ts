// Expands a word as bash would, with a placeholder for whatever only running the command could tell.
import { braceExpand, escape as escapeGlob, minimatch } from "minimatch";
import type { HereDoc, ParameterExpansionPart, ParsedScript, SyntaxNode, Word, WordPart } from "unbash";
import { ANY, DIGITS, fromOutside, isFileSet, isLiteral, isUnknown, MANY } from "./placeholders.ts";
import type { Scope } from "./scope.ts";

const MAX_ALTERNATIVES = 1000;
/** The longest value that `${name%pattern}` is worked out for. */
const MAX_TRIMMED_LENGTH = 512;

export interface Expander {
  readonly scope: Scope;
  /** Reads a nested script, and returns what it prints. */
  substitute(script: ParsedScript | undefined): string;
  /** Reads the scripts nested anywhere in a node whose value is not worked out. */
  visit(node: SyntaxNode): void;
  /** The paths that a glob matches, or none. */
  glob(pattern: string): string[];
  /** Whether the script has set IFS, so that splitting is not known. */
  readonly splitsDifferently: boolean;
}

/** `literal` is taken as it is, `glob` is a pattern, `unquoted` is also split, and `break` ends a word. */
interface Piece {
  text: string;
  kind: "literal" | "glob" | "unquoted" | "break";
}

const literal = (text: string): Piece => ({ text, kind: "literal" });
const NUMERIC = /^([$!?#]|RANDOM|SECONDS|LINENO|PPID|BASHPID|E?UID|EPOCHSECONDS|PIPESTATUS)$/;

function valuesOf({ scope }: Expander, name: string): readonly string[] | undefined {
  if (name === "*") return scope.variables.get("@");
  if (/^[1-9]\d*$/.test(name)) {
    const upTo = scope.variables.get("@")?.slice(0, Number(name));
    return upTo === undefined || upTo.some((word) => word.includes(MANY))
      ? undefined
      : [upTo[Number(name) - 1] ?? ""];
  }
  const known = scope.variables.get(name);
  if (known === undefined && name === "PWD" && scope.directories.length === 1) return scope.directories;
  return known ?? (NUMERIC.test(name) ? [DIGITS] : undefined);
}

function trimmed(value: string, operator: string, pattern: string): string {
  // Whatever is cut from the end of a found file's name, it stays in its folder.
  if (isFileSet(value) && operator === "%" && /^\.[\w.*]+$/.test(pattern))
    return value.replace(/(?<=[\ufdd3\ufdd4]).*/s, "*");
  if (
    !isLiteral(value + pattern) ||
    value.length > MAX_TRIMMED_LENGTH ||
    /\*.*\*.*\*|[\\'"$`(]/.test(pattern)
  )
    return ANY;
  // Here * also matches a slash.
  const matches = (text: string): boolean =>
    minimatch(text.replaceAll("/", "\0"), pattern.replaceAll("/", "\0"), {
      dot: true,
      nobrace: true,
      nocomment: true,
      nonegate: true,
    });
  const lengths = Array.from({ length: value.length + 1 }, (_, length) => length);
  if (operator.length === 2) lengths.reverse();
  if (operator.startsWith("#"))
    return value.slice(lengths.find((length) => matches(value.slice(0, length))) ?? 0);
  return value.slice(
    0,
    value.length - (lengths.find((length) => matches(value.slice(value.length - length))) ?? 0),
  );
}

function parameterValues(expander: Expander, part: ParameterExpansionPart): readonly string[] {
  const { parameter, prefix, index, operation } = part;
  expander.visit(part);
  if (prefix === "#") return [DIGITS];
  const isList = /^[@*]$/.test(index?.text ?? parameter);
  const unknown = [isList ? MANY : ANY];
  const all = valuesOf(expander, parameter);
  if (all === undefined || prefix === "!" || (!isList && !/^\d+$/.test(index?.text ?? "0"))) return unknown;
  if (!isList && index !== undefined && all.some((value) => value.includes(MANY))) return unknown;
  const values = isList ? all : [all[Number(index?.text ?? 0)] ?? ""];
  if (operation === undefined) return values;
  if (operation.type === "Remove")
    return values.map((value) => trimmed(value, operation.operator, operation.operand.text));
  if (operation.type === "Default" && !operation.operator.endsWith("+") && values.join("") !== "")
    return values;
  if (
    operation.type === "Default" &&
    operation.operator === ":-" &&
    operation.operand.parts === undefined &&
    !operation.operand.text.startsWith("~")
  )
    return [operation.operand.value];
  if (operation.type !== "Replace" || !/^\/\/?$/.test(operation.operator)) return unknown;
  const [from, to] = [operation.pattern.text, operation.replacement.text];
  if (!/^[\w. -]+$/.test(from) || !/^[\w. /-]*$/.test(to) || !values.every(isLiteral)) return unknown;
  return values.map((value) =>
    operation.operator === "/" ? value.replace(from, to) : value.replaceAll(from, to),
  );
}

function piecesOfValues(values: readonly string[], isQuoted: boolean, staysApart: boolean): Piece[] {
  if (!isQuoted) return [{ text: values.join(" "), kind: "unquoted" }];
  if (!staysApart) return [literal(values.join(" ").replaceAll(MANY, ANY))];
  return values.flatMap((value, at): Piece[] =>
    at === 0 ? [literal(value)] : [{ text: " ", kind: "break" }, literal(value)],
  );
}

function piecesOf(expander: Expander, part: WordPart, isQuoted: boolean): Piece[] {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
      return [literal(part.value)];
    case "AnsiCQuoted":
      return [literal(fromOutside(part.value.split("\0", 1)[0] ?? ""))];
    case "DoubleQuoted":
    case "LocaleString":
      return part.parts.length === 0
        ? [literal("")]
        : part.parts.flatMap((child) => piecesOf(expander, child, true));
    case "SimpleExpansion": {
      const name = part.text.slice(1);
      const values = valuesOf(expander, name) ?? [name === "@" ? MANY : ANY];
      return piecesOfValues(/^[@*]$/.test(name) ? values : [values[0] ?? ""], isQuoted, name === "@");
    }
    case "ParameterExpansion":
      return piecesOfValues(
        parameterValues(expander, part),
        isQuoted,
        (part.index?.text ?? part.parameter) === "@",
      );
    case "CommandExpansion":
      return piecesOfValues([expander.substitute(part.script).replace(/(?<!\n)\n+$/, "")], isQuoted, false);
    case "ProcessSubstitution":
      expander.substitute(part.script);
      return [literal(`/dev/fd/${DIGITS}`)];
    case "ArithmeticExpansion":
      expander.visit(part);
      return [literal(DIGITS)];
    default:
      expander.visit(part);
      return [/[$`'"]/.test(part.text) ? { text: ANY, kind: "unquoted" } : { text: part.text, kind: "glob" }];
  }
}

/** The pieces of each word that the braces in this one stand for. */
function alternativesOf(expander: Expander, word: Word): Piece[][] {
  let alternatives: Piece[][] = [[]];
  if (word.parts === undefined) return [[literal(word.value)]];
  for (const part of word.parts) {
    let choices = [piecesOf(expander, part, false)];
    if (part.type === "BraceExpansion" && choices[0]?.[0]?.kind === "glob")
      choices = /^\{\d+\.\.\d{4,}\}$/.test(part.text)
        ? [[{ text: `${DIGITS} `.repeat(MAX_ALTERNATIVES + 1), kind: "unquoted" }]]
        : braceExpand(part.text, { braceExpandMax: MAX_ALTERNATIVES + 1 }).map((text) => [
            { text, kind: "glob" },
          ]);
    if (alternatives.length * choices.length > MAX_ALTERNATIVES)
      [alternatives, choices] = [[[]], [[literal(MANY)]]];

    if (choices.length === 1) for (const start of alternatives) start.push(...(choices[0] ?? []));
    else alternatives = alternatives.flatMap((start) => choices.map((choice) => [...start, ...choice]));
  }
  return alternatives;
}

function withHome(expander: Expander, word: Word, pieces: Piece[]): Piece[] {
  const [first, ...rest] = pieces;
  const tilde = /^~[^/]*/.exec(first?.text ?? "")?.[0];
  if (first === undefined || tilde === undefined || !/^[~{]/.test(word.text)) return pieces;
  const [folder = ANY] = valuesOf(expander, { "~": "HOME", "~+": "PWD" }[tilde] ?? "") ?? [];
  return [literal(folder), { ...first, text: first.text.slice(tilde.length) }, ...rest];
}

function fieldsOf(expander: Expander, pieces: Piece[]): string[] {
  const fields: string[] = [];
  let field: { text: string; pattern: string; isGlob: boolean } | null = null;

  function add(text: string, isPattern: boolean): void {
    field ??= { text: "", pattern: "", isGlob: false };
    field.text += text;
    field.pattern += isPattern ? text : escapeGlob(text);
    field.isGlob ||= isPattern && /[*?[(]/.test(text);
  }

  function end(): void {
    if (field === null) return;
    const paths =
      field.isGlob && !isUnknown(field.text) && !isFileSet(field.text) ? expander.glob(field.pattern) : [];
    fields.push(...(paths.length > 0 ? paths : [field.text]));
    field = null;
  }

  for (const { text, kind } of pieces) {
    if (kind === "break") end();
    else if (kind !== "unquoted") add(text, kind === "glob");
    else if (expander.splitsDifferently) add(MANY, false);
    else
      for (const [at, word] of text
        .replaceAll(ANY, MANY)
        .split(/[ \t\n]+/)
        .entries()) {
        if (at > 0) end();
        if (word !== "") add(word, true);
      }
  }
  end();
  return fields;
}

/** The arguments that a word becomes. */
export function expandWord(expander: Expander, word: Word): string[] {
  if (word.parts === undefined && !word.text.startsWith("~")) return [word.value];
  return alternativesOf(expander, word).flatMap((pieces) =>
    fieldsOf(expander, withHome(expander, word, pieces)),
  );
}

function joined(pieces: Piece[]): string {
  return pieces.map(({ text }) => text.replaceAll(MANY, ANY)).join("");
}

/** The text of a word that is neither split nor matched against files, as in an assignment. */
export function expandText(expander: Expander, word: Word): string {
  const pieces = word.parts?.flatMap((part) => piecesOf(expander, part, true)) ?? [literal(word.value)];
  return joined(withHome(expander, word, pieces));
}

export function expandHereDocument(expander: Expander, { body, delimiter, operator }: HereDoc): string {
  const unescaped = delimiter?.quoted ? body.text : body.text.replace(/\\([$`\\])|\\\n/g, "$1");
  const text = body.parts ? joined(body.parts.flatMap((part) => piecesOf(expander, part, true))) : unescaped;
  return operator === "<<-" ? text.replace(/^\t+/gm, "") : text;
}
