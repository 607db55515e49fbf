// JSON as editors save it: a BOM, CRLF, comments and trailing commas change nothing.
import { readFileSync } from "node:fs";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { badInput, messageOf } from "./errors.ts";
import { decodeText } from "./text.ts";

export function readJsonc(path: string): unknown {
  let text: string;
  try {
    text = decodeText(readFileSync(path));
  } catch (error) {
    throw badInput(`cannot read ${path} (${messageOf(error)}); check the path and its permissions`);
  }

  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (first === undefined) return value;

  const line = text.slice(0, first.offset).split("\n").length;
  const cause = printParseErrorCode(first.error).replace(/(?<=.)[A-Z]/g, " $&");
  throw badInput(`${path}, line ${line}: ${cause.toLowerCase()}; correct the JSON there`);
}
