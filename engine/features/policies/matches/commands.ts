// Whether one program's words match a pattern of `command`.
import { minimatch } from "minimatch";
import { type Arguments, isSpelled, type Option, readArguments } from "../../../base/shell/arguments.ts";
import { DIGITS, isLiteral, knownStart, MANY, PLACEHOLDER } from "../../../base/shell/placeholders.ts";
import { type Answer, every, some } from "./answer.ts";

/** `*` in the pattern is any text. */
export function fitsWildcard(pattern: string, text: string): boolean {
  if (!pattern.includes("*")) return pattern === text;
  const [first = "", ...parts] = pattern.split("*");
  const last = parts.pop() ?? "";
  let at = first.length;
  for (const part of parts) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.startsWith(first) && text.length - last.length >= at && text.endsWith(last);
}

const plain = (word: string): string => word.replace(/^\.\/(?=.)|(?<=.)\/$/g, "").normalize();

function wordMatches(wanted: string, given: string): Answer {
  const [pattern, word] = [plain(wanted), plain(given)];
  if (fitsWildcard(pattern, word)) return true;
  // A glob that matches no file now may match one by the time it runs.
  if (isLiteral(word)) return /^[\w./-]*[*?][\w./?-]*$/.test(word) && minimatch(pattern, word) && "argument";
  if (isLiteral(word.replaceAll(DIGITS, "")) && !/[\d*]/.test(pattern)) return false;
  const [start, end] = [
    knownStart(word),
    word
      .split(PLACEHOLDER)
      .at(-1)
      ?.replace(/.*[*?\]]/s, "") ?? "",
  ];
  const [head = "", tail = ""] = [pattern.split("*")[0], pattern.split("*").at(-1)];
  const isOpen = pattern.includes("*");
  const startFits = head.startsWith(start) || (isOpen && start.startsWith(head));
  return startFits && (tail.endsWith(end) || (isOpen && end.endsWith(tail))) && "argument";
}

function operandsMatch(wanted: readonly string[], read: Arguments, from = 0): Answer {
  const [pattern, ...rest] = wanted;
  if (pattern === undefined) return true;
  let doubt: Answer = false;
  for (let at = from; at < read.operands.length; at++) {
    const word = read.operands[at] ?? "";
    if (word.includes(MANY)) return "argument";
    const first = wordMatches(pattern, word);
    const answer = first && every([first, operandsMatch(rest, read, at + 1)]);
    if (answer === true && at === from) return true;
    doubt ||= answer === true ? "option" : answer;
    if (doubt || !read.possibleValues.has(at)) break;
  }
  return doubt;
}

function optionMatches(wanted: Option, read: Arguments): Answer {
  const found = some(read.options, (option) => {
    if (!wanted.spellings.some((spelling) => isSpelled(option, spelling))) return false;
    // Letters after an unlisted short option are more options, or its value.
    if (wanted.value === undefined || (wanted.isUnlisted && !wanted.spellings[0]?.startsWith("--")))
      return true;
    const value = option.value ?? option.next;
    return value !== undefined && wordMatches(wanted.value, value);
  });
  return found || (read.hasUnknownOptions && "argument");
}

/** In `deploy --env prod`, the last word may be an operand or the option's value. */
function valuesMatch(pattern: Arguments, read: Arguments): Answer {
  const operands = pattern.operands.filter((_, at) => !pattern.possibleValues.has(at));
  const values = pattern.options.map(
    ({ next, spellings }) =>
      next === undefined ||
      some(
        read.options,
        (option) =>
          spellings.some((it) => isSpelled(option, it)) &&
          wordMatches(next, option.value ?? option.next ?? ""),
      ),
  );
  return every([operandsMatch(operands, read), ...values]);
}

const parsedPatterns = new WeakMap<readonly string[], Arguments>();

export function patternMatches(words: readonly string[], read: Arguments): Answer {
  const pattern = parsedPatterns.get(words) ?? readArguments(words);
  parsedPatterns.set(words, pattern);
  if (!fitsWildcard(pattern.name, read.name)) return false;
  const readings = [
    operandsMatch(pattern.operands, read),
    pattern.possibleValues.size > 0 && valuesMatch(pattern, read),
  ];
  return every([
    some(readings, (answer) => answer),
    ...pattern.options.map((option) => optionMatches(option, read)),
  ]);
}

/** The same words, apart from another spelling of the subcommand. */
export function isSameCommand(pattern: readonly string[], words: readonly string[]): boolean {
  const spelled = (given: readonly string[]): string => {
    const { operands, positions } = readArguments(given);
    const expanded = given.flatMap((word, at) =>
      positions.includes(at) ? operands.filter((_, index) => positions[index] === at) : word,
    );
    return expanded.map((word, at) => (at === 0 ? word : plain(word))).join("\0");
  };
  return spelled(pattern) === spelled(words);
}
