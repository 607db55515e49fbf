// Sorts a program's arguments into options and operands, as the program itself would.
import { COMMON_SWITCH, entryOf, ONE_DASH, OPTION_TABLES, SUBCOMMAND_ALIASES } from "./option-tables.ts";
import { isUnknown, lastName, MANY } from "./placeholders.ts";

interface OptionSpec {
  /** With their dashes. */
  spellings: string[];
  takes: "nothing" | "path" | "text";
}

export interface Option {
  /** Every spelling that it stands for. An ambiguous abbreviation has those of several options. */
  spellings: readonly string[];
  /** In no table, so it may be an abbreviation, or take the next word. */
  isUnlisted: boolean;
  value?: string;
  /** The value is known to be no path. */
  isText?: boolean;
  /** The operand after an unlisted option, which may be its value. */
  next?: string;
}

export interface Arguments {
  /** Without its folder, and `python` for `python3.12`. */
  name: string;
  operands: string[];
  options: Option[];
  /** The position of each operand among the words. */
  positions: number[];
  /** The indexes of the operands that may be the value of an unlisted option. */
  possibleValues: Set<number>;
  /** How many operands come before `--`, if it is there. */
  dashesAt: number | null;
  /** An unknown word may be any option. */
  hasUnknownOptions: boolean;
}

const parsedTables = new Map<string, OptionSpec[]>();

function specsOf(table: string): OptionSpec[] {
  const specs =
    parsedTables.get(table) ??
    (table.match(/\S+/g) ?? []).map((entry): OptionSpec => {
      const names = entry.replace(/[=:]$/, "").split("|");
      const takes = entry.endsWith("=") ? "path" : entry.endsWith(":") ? "text" : "nothing";
      return {
        spellings: names.map((name) =>
          name.startsWith("-") ? name : name.length === 1 ? `-${name}` : `--${name}`,
        ),
        takes,
      };
    });
  parsedTables.set(table, specs);
  return specs;
}

export function programName(word: string): string {
  // On macOS, GIT starts git.
  return lastName(word)
    .toLowerCase()
    .replace(/^(python|pip)[\d.]+$/, "$1");
}

function specFor(specs: OptionSpec[], written: string): OptionSpec | undefined {
  const exact = specs.find(({ spellings }) => spellings.includes(written));
  if (exact !== undefined || !written.startsWith("--")) return exact;
  const meant = specs.filter(({ spellings }) => spellings.some((spelling) => spelling.startsWith(written)));
  if (meant.length === 0) return undefined;

  return {
    spellings: [written, ...meant.flatMap(({ spellings }) => spellings)],
    takes: meant.length === 1 ? (meant[0]?.takes ?? "nothing") : "nothing",
  };
}

function optionOf(written: string, spec: OptionSpec | undefined, value: string | undefined): Option {
  return {
    spellings: spec?.spellings ?? [written],
    isUnlisted: spec === undefined,
    ...(value !== undefined && { value, isText: spec?.takes === "text" }),
  };
}

/** The options in one word, and whether the last of them has taken the next word. */
function optionsIn(
  word: string,
  next: string | undefined,
  specs: OptionSpec[],
  isOneDash: boolean,
): [Option[], boolean] {
  if (word.startsWith("--") || isOneDash) {
    const [written = word, attached] = word.split(/=(.*)/s);
    const spec = specFor(specs, written);
    const takesNext = attached === undefined && spec !== undefined && spec.takes !== "nothing";
    return [
      [optionOf(isOneDash ? written.replace(/^--/, "-") : written, spec, takesNext ? next : attached)],
      takesNext,
    ];
  }
  const options: Option[] = [];
  for (let at = 1; at < word.length; at++) {
    const written = `-${word[at]}`;
    const spec = specFor(specs, written);
    const rest = word.slice(at + 1);
    if (spec !== undefined && spec.takes !== "nothing")
      return [[...options, optionOf(written, spec, rest || next)], rest === ""];
    // An unlisted option may have its value attached, as in -ofile.
    options.push(
      optionOf(written, spec, at === 1 && spec === undefined && rest.length > 1 ? rest : undefined),
    );
  }
  return [options, false];
}

interface Reading {
  /** In place of the program's own table. */
  table?: string;
  /** Options end at this operand, counted from 1, as they do for a wrapper. */
  optionsEndAt?: number;
}

export function readArguments(words: readonly string[], { table, optionsEndAt }: Reading = {}): Arguments {
  const name = programName(words[0] ?? "");
  const read: Arguments = {
    name,
    operands: [],
    options: [],
    positions: [],
    possibleValues: new Set(),
    dashesAt: null,
    hasUnknownOptions: false,
  };
  const { operands, options } = read;
  let specs = specsOf(table ?? entryOf(OPTION_TABLES, name) ?? "");
  let mayTakeValue: Option | undefined;

  function addOperand(word: string, position: number): void {
    if (mayTakeValue !== undefined) {
      mayTakeValue.next = word;
      read.possibleValues.add(operands.length);
    }
    const aliases = operands.length === 0 ? entryOf(SUBCOMMAND_ALIASES, name) : undefined;
    for (const operand of entryOf(aliases ?? {}, word) ?? [word]) {
      operands.push(operand);
      read.positions.push(position);
    }
    if (table !== undefined || operands.length > 2) return;
    // git's own options end at its subcommand.
    const inherited = name === "git" && operands.length === 1 ? [] : specs;
    specs = [...specsOf(entryOf(OPTION_TABLES, [name, ...operands].join(" ")) ?? ""), ...inherited];
  }

  for (let at = 1; at < words.length; at++) {
    const word = words[at] ?? "";
    const takesOptions = read.dashesAt === null && operands.length < (optionsEndAt ?? Infinity);
    if (takesOptions && word === "--") read.dashesAt = operands.length;
    else if (takesOptions && /^-./s.test(word)) {
      const [found, tookNext] = optionsIn(word, words[at + 1], specs, ONE_DASH.has(name));
      options.push(...found);
      if (tookNext) at++;
      const last = found.at(-1);
      const splits = word.includes(MANY) || last?.value?.includes(MANY) === true;
      mayTakeValue = undefined;
      if (splits) addOperand(MANY, at);
      if (splits || found.some(({ spellings }) => spellings.some(isUnknown))) read.hasUnknownOptions = true;
      if (last?.isUnlisted && name !== "git" && !word.includes("=") && !COMMON_SWITCH.test(word))
        mayTakeValue = last;
      continue;
    } else {
      if (takesOptions && (isUnknown(word[0] ?? "") || word.includes(MANY))) read.hasUnknownOptions = true;
      addOperand(word, at);
    }
    mayTakeValue = undefined;
  }
  // A refspec that starts with + is a forced push.
  if (name === "git" && operands[0] === "push" && operands.some((operand) => operand.startsWith("+")))
    options.push({ spellings: ["-f", "--force"], isUnlisted: false });
  return read;
}

export function isSpelled(option: Option, spelling: string): boolean {
  if (option.spellings.includes(spelling)) return true;
  const [written = ""] = option.spellings;
  const mayBeShortened = option.isUnlisted && written.startsWith("--") && !COMMON_SWITCH.test(written);
  return mayBeShortened && spelling.startsWith(written);
}

export function optionsNamed({ options }: Arguments, ...spellings: string[]): Option[] {
  return options.filter((option) => spellings.some((spelling) => isSpelled(option, spelling)));
}

export function hasOption(read: Arguments, ...spellings: string[]): boolean {
  return optionsNamed(read, ...spellings).length > 0;
}

export function valuesOf(read: Arguments, ...spellings: string[]): string[] {
  return optionsNamed(read, ...spellings).flatMap(({ value, next }) => value ?? next ?? []);
}
