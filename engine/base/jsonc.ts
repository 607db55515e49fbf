// JSON as editors save it: a BOM, CRLF, comments and trailing commas change nothing.
import { readFileSync } from "node:fs";
import { type ParseError, parse, printParseErrorCode, visit } from "jsonc-parser";
import { decodeText } from "./decode.ts";
import { badInput, messageOf } from "./errors.ts";
import { MAX_NESTING, NESTED_TOO_DEEP } from "./nesting.ts";

function refuseRepeats(path: string, text: string, guarded: readonly string[]): void {
  const seen = new Set<string>();
  visit(text, {
    onObjectProperty(key, _offset, _length, line, _column, parents) {
      const keys = [...parents(), key];
      const name = keys.join(".");
      if (seen.has(name) && guarded.includes(String(keys[0])))
        throw badInput(`${path}, line ${line + 1}: "${name}" is given twice; join the two`);
      seen.add(name);
    },
  });
}

/** The parser recurses, so this stops it before it goes deep. Brackets in comments do not count. */
function refuseDeepNesting(path: string, text: string): void {
  let depth = 0;
  const open = (_offset: number, _length: number, line: number): void => {
    if (++depth > MAX_NESTING)
      throw badInput(`${path}, line ${line + 1}: the JSON is ${NESTED_TOO_DEEP}; flatten it`);
  };
  const close = (): void => void depth--;
  visit(text, { onObjectBegin: open, onArrayBegin: open, onObjectEnd: close, onArrayEnd: close });
}

/** If a key is repeated, the last value wins. Under the top-level keys in `guarded`, a repeat is an error. */
export function readJsonc(path: string, guarded: readonly string[] = []): unknown {
  let text: string;
  try {
    text = decodeText(readFileSync(path));
  } catch (error) {
    throw badInput(`cannot read ${path} (${messageOf(error)}); check the path and its permissions`);
  }

  refuseDeepNesting(path, text);
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (first === undefined) {
    if (guarded.length > 0) refuseRepeats(path, text, guarded);
    return value;
  }

  const line = text.slice(0, first.offset).split("\n").length;
  const cause = printParseErrorCode(first.error).replace(/(?<=.)[A-Z]/g, " $&");
  throw badInput(`${path}, line ${line}: ${cause.toLowerCase()}; correct the JSON there`);
}
