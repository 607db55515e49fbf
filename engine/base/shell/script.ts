// Follows a script without running it, and lists the programs that it may start. Every branch is taken, so the list
// may hold too much but not too little. What cannot be followed is reported in `unread`.
import path from "node:path";
import type * as Bash from "unbash";
import { forEachChild, parse } from "unbash";
import type { Reason } from "../../../model/policies/reasons.ts";
import { type Arguments, hasOption, readArguments, valuesOf } from "./arguments.ts";
import { DECLARES, runBuiltin, type Shell } from "./builtins.ts";
import { type Expander, expandHereDocument, expandText, expandWord } from "./expansion.ts";
import { gitAliasIn, isGitCommand } from "./git-aliases.ts";
import { outputOf } from "./outputs.ts";
import {
  ANY,
  DIGITS,
  fromOutside,
  isFileSet,
  isLiteral,
  isUnknown,
  lastName,
  MANY,
  UNBOUNDED,
} from "./placeholders.ts";
import { allowFailure, copyOf, directoriesAfter, merge, type Scope, setVariable } from "./scope.ts";
import { type Inner, isStream, unwrap } from "./wrappers.ts";

export const MAX_SCRIPT_LENGTH = 1_000_000;
/** Of commands within commands, through any construct. */
const MAX_DEPTH = 100;
/** A step is about one word, or 100 characters that are expanded or parsed. */
const MAX_STEPS = 40_000;
/** A longer loop over numbers counts as endless. */
const MAX_COUNTED = 100;

export interface Invocation {
  words: readonly string[];
  arguments: Arguments;
  /** Without the words of any command that it starts. */
  ownWords: readonly string[];
  /** Every directory that it may run in. */
  directories: readonly string[];
  /** The variables that the script gives it. */
  environment: Readonly<Record<string, string>>;
  input: string;
  /** At most how often it runs. */
  times: number;
}

export interface Redirection {
  access: "read" | "write";
  path: string;
  directories: readonly string[];
}

export interface Script {
  /** @internal The parser is bundled, so its types are not installed with the package. */
  syntax: Bash.ParsedScript | null;
  invocations: Invocation[];
  redirections: Redirection[];
  /** Why it may also start anything else. */
  unread: Reason | null;
}

/** Where a script starts, and what it may ask of the disk. */
export interface ScriptPlace {
  directory: string;
  home: string;
  /** `isWide` once the script has changed how globs match. */
  glob(pattern: string, directory: string, isWide: boolean): string[];
  isFolder(path: string): boolean;
  /** The top folder of the git repository that holds it. */
  repositoryOf(directory: string): string | null;
  gitAlias(name: string, directory: string): string | null;
}

class TooLarge extends Error {}

class ScriptReader implements Expander, Shell {
  readonly result: Script = { syntax: null, invocations: [], redirections: [], unread: null };
  scope: Scope;
  splitsDifferently = false;
  readonly #place: ScriptPlace;
  /** Every definition of each, since it is not tracked which is in force. */
  readonly #functions = new Map<string, Set<Bash.Function>>();
  readonly #aliases = new Map<string, string>();
  readonly #distrusted = new Set<string>();
  readonly #madeFolders = new Set<string>();
  /** The functions and aliases that are being followed. */
  readonly #active = new Set<unknown>();
  /** The scopes at each `break`, `continue` and `return` of the innermost loop or function. */
  #exits: Scope[] = [];
  #locals: string[] = [];
  #hasWideGlobs = false;
  #times = 1;
  #depth = 0;
  #steps = 0;

  constructor(place: ScriptPlace) {
    this.#place = place;
    const variables = new Map(Object.entries({ HOME: [place.home], TMPDIR: ["/tmp"], "@": [] }));
    this.scope = {
      variables,
      exported: new Set(),
      directories: [place.directory],
      directoriesIfFailed: [],
      input: "",
    };
  }

  #spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps > MAX_STEPS || this.#depth > MAX_DEPTH) throw new TooLarge();
  }

  #cannotTell(reason: Reason): string {
    this.result.unread ??= reason;
    return ANY;
  }

  #snapshot(): Scope {
    this.#spend(this.scope.variables.size / 10);
    return copyOf(this.scope);
  }

  #inSubshell(run: () => string): string {
    const [outer, exits] = [this.scope, this.#exits];
    [this.scope, this.#exits] = [this.#snapshot(), []];
    const output = run();
    [this.scope, this.#exits] = [outer, exits];
    return output;
  }

  #repeated(times: number, run: () => string): string {
    const before = this.#times;
    this.#times = Math.min(before * times, UNBOUNDED);
    const output = run();
    this.#times = before;
    return output;
  }

  /** For code that may not run, or may be left early. */
  #maybe(run: () => unknown): string {
    const [before, count] = [this.#snapshot(), this.#exits.length];
    run();
    for (const scope of [before, ...this.#exits.slice(count)]) merge(this.scope, scope);
    return ANY;
  }

  /** For code that runs any number of times: it is followed until that loses no more knowledge. */
  #endlessly(run: () => unknown): string {
    return this.#repeated(UNBOUNDED, () => {
      for (let hasChanged = true; hasChanged; ) {
        const before = this.#snapshot();
        this.#maybe(run);
        hasChanged = merge(before, this.scope);
        this.scope = { ...before, input: this.scope.input };
      }
      return ANY;
    });
  }

  assign(name: string, values: readonly string[]): void {
    const variable = name.replace(/\[.*/s, "");
    if (isUnknown(variable)) this.#forgetVariables();
    if (variable === "IFS") this.splitsDifferently = true;
    if (variable === "GLOBIGNORE") this.#hasWideGlobs = true;
    const isTrusted = variable === name && !this.#distrusted.has(name) && !this.#distrusted.has("*");
    setVariable(this.scope, variable, isTrusted ? values : [MANY]);
  }

  distrust(name = "*"): void {
    this.#distrusted.add(name);
    if (name === "*") this.#forgetVariables();
  }

  #forgetVariables(): void {
    for (const name of this.scope.variables.keys())
      if (!/^(HOME|TMPDIR)$/.test(name)) this.scope.variables.delete(name);
  }

  isFolder(folder: string): boolean {
    return this.#madeFolders.has(folder) || this.#place.isFolder(folder);
  }

  glob(pattern: string): string[] {
    this.#spend(100);
    const from = pattern.startsWith("/") ? ["/"] : this.scope.directories;
    if (from.some(isUnknown)) return [ANY];
    const paths = from.flatMap((folder) =>
      this.#place.glob(pattern.replaceAll(DIGITS, "*"), folder, this.#hasWideGlobs),
    );
    return [...new Set(paths)];
  }

  substitute(script: Bash.ParsedScript | undefined): string {
    if (script === undefined) return this.#cannotTell("too_large");
    return this.#inSubshell(() => this.#runParsed(script));
  }

  visit(node: Bash.SyntaxNode): void {
    this.#depth++;
    this.#spend(0.1);
    if (node.type === "ParameterExpansion") {
      // A prompt's expansion runs the substitutions in the value.
      if (node.operation?.type === "Transform" && node.operation.operand.text === "P")
        this.#cannotTell("script");
      if (node.operation?.type === "Default" && node.operation.operator.endsWith("="))
        this.assign(node.parameter, [ANY]);
    }
    if (node.type === "ArithmeticWord") {
      const [value] = this.scope.variables.get(node.value.replace(/^\$/, "")) ?? [];
      // So does an array's index in a variable that is used as a number.
      if (/\$\(|`/.test(value ?? "")) this.#cannotTell("script");
    }
    const target =
      node.type === "ArithmeticBinary" && /^([^=!<>]?|<<|>>)=$/.test(node.operator)
        ? node.left
        : node.type === "ArithmeticUnary" && /\+\+|--/.test(node.operator)
          ? node.operand
          : null;
    forEachChild(node, (child) => (child.type === "Script" ? this.substitute(child) : this.visit(child)));
    if (target?.type === "ArithmeticWord") this.assign(target.value, [DIGITS]);
    this.#depth--;
  }

  #expand(word: Bash.Word): string[] {
    this.#spend((word.parts?.length ?? 0) * (word.text.includes("{") ? 20 : 0.1));
    const words = expandWord(this, word);
    this.#spend(words.reduce((sum, { length }) => sum + (length + 10) / 100, 0));
    return words;
  }

  runText(text: string): string {
    this.#spend(text.length / 100);
    if (isUnknown(text)) this.#cannotTell(this.#depth === 0 ? "syntax" : "script");
    const script = parse(text);
    this.result.syntax ??= script;
    return this.#runParsed(script);
  }

  #runParsed(script: Bash.ParsedScript): string {
    if (script.errors?.length) this.#cannotTell("syntax");
    return this.#runAll(script.commands);
  }

  #runAll(statements: readonly Bash.Statement[]): string {
    const outputs = statements.map(({ command, background }) => {
      const output = background ? this.#inSubshell(() => this.#run(command)) : this.#run(command);
      allowFailure(this.scope);
      return output;
    });
    return outputs.reduce((sum, { length }) => sum + length, 0) > MAX_SCRIPT_LENGTH ? ANY : outputs.join("");
  }

  #run(node: Bash.PipelineNode | Bash.AndOr | Bash.CompoundList): string {
    this.#depth++;
    this.#spend(1);
    const output = this.#runNode(node);
    this.#depth--;
    return output;
  }

  #runNode(node: Bash.PipelineNode | Bash.AndOr | Bash.CompoundList): string {
    switch (node.type) {
      case "Command":
        return this.#runCommand(node);
      case "CompoundList":
        return this.#runAll(node.commands);
      case "BraceGroup":
        return this.#run(node.body);
      case "Subshell":
      case "Coproc":
        return this.#inSubshell(() => this.#run(node.body));
      case "Redirected":
        return this.#redirected(node.redirects, () => this.#run(node.command));
      case "Pipeline":
        return this.#runPipeline(node);
      case "AndOr":
        return this.#runAndOr(node);
      case "If":
        for (const [at, { clause, then }] of [node, ...node.elif].entries()) {
          if (at === 0) this.#run(clause);
          else this.#maybe(() => this.#run(clause));
          this.#maybe(() => this.#run(then));
        }
        return this.#maybe(() => node.else && this.#run(node.else));
      case "Case":
        for (const word of [node.word, ...node.items.flatMap(({ pattern }) => pattern)]) this.visit(word);
        for (const { body } of node.items) this.#maybe(() => this.#run(body));
        return ANY;
      case "For":
      case "Select": {
        const items = node.wordlist?.flatMap((word) => this.#expand(word)) ??
          this.scope.variables.get("@") ?? [MANY];
        return this.#forEach(node.type === "For" ? items : [MANY], (item) => {
          this.assign(node.name.value, [item.replaceAll(MANY, ANY)]);
          this.#run(node.body);
        });
      }
      case "While":
        return this.#runWhile(node);
      case "ArithmeticFor":
        for (const part of [node.initialize, node.test, node.update]) if (part) this.visit(part);
        return this.#endlessly(() => this.#run(node.body));
      case "Function":
        this.#functions.set(node.name.value, (this.#functions.get(node.name.value) ?? new Set()).add(node));
        if (node.name.value === "command_not_found_handle") this.#endlessly(() => this.#call(node, [MANY]));
        return "";
      default:
        this.visit(node);
        return "";
    }
  }

  #runPipeline({ commands, prefixes }: Bash.Pipeline): string {
    const [only] = commands;
    if (only !== undefined && commands.length === 1) {
      const output = this.#run(only);
      if (prefixes.length > 0) allowFailure(this.scope);
      return output;
    }
    return commands.reduce(
      (input, command) =>
        this.#inSubshell(() => {
          this.scope.input = input;
          return this.#run(command);
        }),
      this.scope.input,
    );
  }

  #runAndOr({ commands, operators }: Bash.AndOr): string {
    /** What holds wherever the list may have stopped so far. */
    let stopped: Scope | undefined;
    const outputs = commands.map((command, at) => {
      const isFallback = operators[at - 1] === "||";
      const ends = command.type === "Command" && /^(exit|return)$/.test(command.name?.value ?? "");
      if (isFallback && ends && at === commands.length - 1) {
        // Only a success gets past `… || exit`.
        if (operators.indexOf("||") === at - 1) [stopped, this.scope.directoriesIfFailed] = [undefined, []];
        return this.#inSubshell(() => this.#run(command));
      }
      if (isFallback && stopped) merge(this.scope, stopped);
      if (isFallback) allowFailure(this.scope);
      const output = this.#run(command);
      if (isFallback && stopped) merge(this.scope, stopped);
      if (stopped) merge(stopped, this.scope);
      else stopped = this.#snapshot();
      return output;
    });
    if (stopped) merge(this.scope, stopped);
    return outputs.slice(0, -1).join("") === "" && !operators.includes("||") ? outputs.join("") : ANY;
  }

  #forEach(items: readonly string[], run: (item: string) => void): string {
    const isLong = items.length > MAX_COUNTED && items.every((item) => /^[\d\ufdd2]+$/.test(item));
    const count = this.#exits.length;
    for (const item of isLong ? [DIGITS] : items) {
      if (isLong || item.includes(MANY) || isFileSet(item)) this.#endlessly(() => run(item));
      else run(item);
      for (const scope of this.#exits.slice(count)) merge(this.scope, scope);
    }
    return ANY;
  }

  #runWhile({ clause, body, kind }: Bash.While): string {
    const [first, ...others] = clause.commands;
    const readsLines =
      kind === "while" &&
      others.length === 0 &&
      first?.command.type === "Command" &&
      first.command.name?.value === "read";
    const runOnce = (input: string): void => {
      this.scope.input = input;
      this.#run(clause);
      this.#run(body);
    };
    const { input } = this.scope;
    if (!readsLines || input === "" || isUnknown(input)) return this.#endlessly(() => runOnce(input && ANY));
    return this.#maybe(() => this.#forEach(input.replace(/\n$/, "").split("\n"), runOnce));
  }

  #redirected(redirects: readonly Bash.Redirection[], run: () => string): string {
    if (redirects.length === 0) return run();
    const before = this.scope.input;
    let [input, isDiverted]: [string | undefined, boolean] = [undefined, false];
    for (const redirect of redirects) {
      const descriptor =
        redirect.descriptor?.type === "FileDescriptor" ? redirect.descriptor.value : undefined;
      let text = ANY;
      if (redirect.type === "HereDoc") text = expandHereDocument(this, redirect);
      else if (redirect.type === "HereString")
        text = `${redirect.target ? expandText(this, redirect.target) : ""}\n`;
      else text = this.#redirectFile(redirect);
      if (redirect.operator.startsWith("<")) input = descriptor ? (input ?? before) : text;
      else isDiverted ||= descriptor !== 2 || redirect.operator === ">&";
    }
    this.scope.input = input ?? before;
    const output = run();
    // `exec < file` lasts.
    if (input !== undefined) this.scope.input = ANY;
    return isDiverted && output !== "" ? ANY : output;
  }

  /** Returns what reading from it gives. */
  #redirectFile({ operator, target }: Bash.Redirect): string {
    const [part, ...others] = target?.parts ?? [];
    if (part?.type === "ProcessSubstitution" && others.length === 0 && operator === "<")
      return this.substitute(part.script);
    const paths = target ? this.#expand(target) : [];
    for (const file of paths) {
      if (operator.endsWith("&") && /^(\d+-?|-)$/.test(file)) continue;
      // bash itself connects for these names, as nc would.
      if (/^\/dev\/(tcp|udp)\//.test(file)) this.#start(["nc", ...file.split("/").slice(3)], false);
      const access = operator.startsWith("<") ? "read" : "write";
      this.result.redirections.push({ access, path: file, directories: this.scope.directories });
    }
    return paths[0] === "/dev/null" ? "" : ANY;
  }

  #runAssignment({ name, value, append, index }: Bash.Assignment): void {
    const values =
      value.type === "Word"
        ? [expandText(this, value)]
        : value.elements.flatMap((word) => this.#expand(word));
    this.#spend(values.join("").length / 100);
    if (index) this.visit(index);
    const [first = ANY, ...rest] = this.scope.variables.get(name) ?? [value.type === "Word" ? ANY : MANY];
    if (index || (value.type === "ArrayValue" && values.some((item) => item.startsWith("["))))
      this.assign(name, [MANY]);
    else if (!append) this.assign(name, values);
    else
      this.assign(
        name,
        value.type === "Word"
          ? [first + values[0], ...rest]
          : [...(this.scope.variables.get(name) ?? [MANY]), ...values],
      );
  }

  #runCommand(node: Bash.Command): string {
    const words = node.name ? this.#expand(node.name) : [];
    const declares = DECLARES.test(words[0] ?? "");
    for (const argument of node.args) {
      if (argument.type === "Word") words.push(...this.#expand(argument));
      else if (declares) {
        this.#runAssignment(argument);
        words.push(argument.name);
      } else if (argument.value.type === "Word")
        words.push(`${argument.name}=${expandText(this, argument.value)}`);
      else {
        this.visit(argument);
        words.push(`${argument.name}=${ANY}`);
      }
    }
    if (declares && !/^(export|readonly)$/.test(words[0] ?? "")) this.#locals.push(...words.slice(1));
    const assignments = node.prefix.filter((part) => part.type === "Assignment");
    return this.#redirected(node.redirects, () => {
      const names = words.length === 0 ? [] : assignments.map(({ name }) => name);
      const [before, splitsDifferently] = [
        names.length > 0 ? this.#snapshot() : this.scope,
        this.splitsDifferently,
      ];
      for (const assignment of assignments) this.#runAssignment(assignment);
      if (words.length === 0) return node.redirects.length > 0 ? ANY : "";
      for (const name of names) this.scope.exported.add(name);
      const output = this.#start(words, true);
      this.#restore(names, before);
      if (names.includes("IFS")) this.splitsDifferently = splitsDifferently;
      return output;
    });
  }

  #restore(names: readonly string[], before: Scope): void {
    for (const name of names) {
      const values = before.variables.get(name);
      if (values === undefined) this.scope.variables.delete(name);
      else this.scope.variables.set(name, values);
      if (!before.exported.has(name)) this.scope.exported.delete(name);
    }
  }

  #call(definition: Bash.Function, parameters: readonly string[]): string {
    if (this.#active.has(definition)) return this.#cannotTell("too_large");
    const [before, locals, exits] = [this.#snapshot(), this.#locals, this.#exits];
    [this.#locals, this.#exits] = [[], []];
    this.#active.add(definition);
    this.scope.variables.set("@", parameters);
    const output = this.#run(definition.body);
    for (const scope of this.#exits) merge(this.scope, scope);
    // `declare -g` is not local, so a name that was declared is unknown afterwards unless it is unchanged.
    for (const name of this.#locals)
      if (this.scope.variables.get(name) !== before.variables.get(name)) this.scope.variables.delete(name);
    this.#restore(["@"], before);
    this.#active.delete(definition);
    const hasReturned = this.#exits.length > 0;
    [this.#locals, this.#exits] = [locals, exits];
    return hasReturned ? ANY : output;
  }

  #record(words: readonly string[], read: Arguments, ownWords: readonly string[]): void {
    const { variables, exported, directories, input } = this.scope;
    const environment = Object.fromEntries(
      [...exported].map((name) => [name, variables.get(name)?.[0] ?? ANY]),
    );
    this.#spend(5 + exported.size / 10 + words.length);
    this.result.invocations.push({
      words,
      arguments: read,
      ownWords,
      directories,
      environment,
      input,
      times: this.#times,
    });
  }

  /** `inShell` is false for a program that another starts, where functions and builtins do not apply. */
  #start(words: readonly string[], inShell: boolean): string {
    const [name = ""] = words;
    if (
      name.includes(MANY) ||
      isFileSet(name) ||
      !isLiteral(lastName(name).replaceAll(DIGITS, "")) ||
      /.[*?]|^[*?]/.test(lastName(name))
    )
      return this.#cannotTell("program");
    const read = readArguments(words);
    const wrapping = unwrap(words, read, this.scope.input) ?? this.#gitAlias(words, read);
    const definitions = inShell ? [...(this.#functions.get(name) ?? [])] : [];
    const isShellCode = /^(eval|trap|alias)$/.test(name) || definitions.length > 0;
    this.#record(words, read, wrapping?.ownWords ?? (isShellCode ? words.slice(0, 1) : words));
    const outputs = definitions.map((definition) =>
      definitions.length === 1
        ? this.#call(definition, words.slice(1))
        : this.#maybe(() => this.#call(definition, words.slice(1))),
    );
    if (inShell) this.#runAlias(words);
    if (wrapping !== null) {
      const staysInShell = name === "command" || name === "builtin";
      for (const inner of wrapping.inner) outputs.push(this.#runInner(inner, staysInShell));
      if (name === "command" && words[1] === "-v" && words.length === 3) return `/usr/bin/${words[2]}\n`;
      return outputs.length === 1 && /^(command|env|sudo|(ba)?sh)$/.test(read.name)
        ? (outputs[0] ?? ANY)
        : ANY;
    }
    const output = this.#runShellCode(words) ?? this.#topFolder(words) ?? outputOf(words, read, this.scope);
    runBuiltin(this, words, read);
    if (read.name === "mkdir")
      for (const operand of read.operands)
        for (const folder of this.scope.directories) this.#madeFolders.add(path.resolve(folder, operand));
    return outputs.length > 1 ? ANY : (outputs[0] ?? output);
  }

  #topFolder(words: readonly string[]): string | undefined {
    const [directory = ANY, ...others] = this.scope.directories;
    if (words.join(" ") !== "git rev-parse --show-toplevel" || others.length > 0 || !isLiteral(directory))
      return undefined;
    return this.#place.repositoryOf(directory) ?? undefined;
  }

  #runAlias([name = "", ...rest]: readonly string[]): void {
    const text = this.#aliases.get(name);
    if (text === undefined || this.#active.has(name)) return;
    this.#active.add(name);
    this.#runInner({ script: `${text} "$@"`, parameters: rest }, false);
    this.#active.delete(name);
  }

  /** The builtins that run code or change how later code runs. Undefined for any other command. */
  #runShellCode([name, ...rest]: readonly string[]): string | undefined {
    const operands = rest[0] === "--" ? rest.slice(1) : rest;
    const [first = ""] = operands;
    switch (name) {
      case "eval":
        return this.runText(operands.join(" "));
      case "trap": {
        if (operands.length < 2 || first.startsWith("-")) return "";
        const isOnce = operands.slice(1).every((signal) => /^(EXIT|0|(SIG)?(INT|TERM|HUP))$/.test(signal));
        return this.#repeated(isOnce ? 1 : UNBOUNDED, () => this.#maybe(() => this.runText(first)));
      }
      case "source":
      case ".":
        if (isStream(first)) return this.runText(first === "/dev/stdin" ? this.scope.input : ANY);
        if (!/(^|\/)activate$/.test(first)) this.#forgetVariables();
        return ANY;
      case "alias":
        for (const [alias = "", text] of operands.map((operand) => operand.split(/=(.*)/s)))
          if (isUnknown(alias)) this.#cannotTell("script");
          else if (text !== undefined) this.#aliases.set(alias, text);
        return ANY;
      case "hash":
      case "enable":
        return operands.some((word) => /^-\w*[pf]/.test(word)) ? this.#cannotTell("program") : ANY;
      case "shopt":
        this.#hasWideGlobs ||= operands.some(
          (word) => /^(dotglob|globstar|nocaseglob)$/.test(word) || isUnknown(word),
        );
        if (operands.includes("lastpipe")) this.distrust();
        return ANY;
      case "break":
      case "continue":
      case "return":
        this.#exits.push(this.#snapshot());
        return "";
      default:
        return undefined;
    }
  }

  #gitAlias(words: readonly string[], read: Arguments): { inner: Inner[]; ownWords: string[] } | null {
    const [subcommand] = read.operands;
    if (read.name !== "git" || subcommand === undefined || !isLiteral(subcommand) || isGitCommand(subcommand))
      return null;
    // Asking git starts a process.
    this.#spend(MAX_STEPS / 50);
    const [directory = ANY] = valuesOf(read, "-C").reduce(directoriesAfter, this.scope.directories);
    const text =
      gitAliasIn(this.result.invocations, read, subcommand) ??
      (isLiteral(directory) ? this.#place.gitAlias(subcommand, directory) : null);
    const isConfigured =
      hasOption(read, "--config-env") ||
      [...this.scope.exported].some((name) => name.startsWith("GIT_CONFIG"));
    if (text === null && !isConfigured) return null;
    const at = read.positions[0] ?? 0;
    const parameters = words.slice(at + 1);
    const quoted = words.slice(0, at).map((word) => `'${word.replaceAll("'", "'\\''")}'`);
    const script = text === null ? ANY : text.startsWith("!") ? text.slice(1) : `${quoted.join(" ")} ${text}`;
    return { inner: [{ script: `${script} "$@"`, parameters }], ownWords: [] };
  }

  #runInner(inner: Inner, staysInShell: boolean): string {
    const run = (): string => {
      const { scope } = this;
      for (const [name = "", value = ""] of (inner.assignments ?? []).map((word) => word.split(/=(.*)/s))) {
        scope.exported.add(name);
        this.assign(name, [value]);
      }
      if (inner.directory !== undefined)
        scope.directories = directoriesAfter(scope.directories, inner.directory);
      if ("words" in inner) return this.#start(inner.words, false);
      for (const name of scope.variables.keys())
        if (!scope.exported.has(name) && !/^(HOME|TMPDIR)$/.test(name)) scope.variables.delete(name);
      scope.variables.set("@", inner.parameters ?? []);
      if (inner.script === scope.input) scope.input = "";
      return this.runText(inner.script);
    };
    this.#depth++;
    this.#spend(1);
    const output = this.#repeated(inner.times ?? 1, () => (staysInShell ? run() : this.#inSubshell(run)));
    this.#depth--;
    return output;
  }
}

export function readScript(text: string, place: ScriptPlace): Script {
  const reader = new ScriptReader(place);
  try {
    if (text.length > MAX_SCRIPT_LENGTH) throw new TooLarge();
    reader.runText(fromOutside(text));
  } catch (error) {
    // A RangeError is a stack or a string that has grown too large. Any other failure must not allow the command either.
    reader.result.unread = error instanceof TooLarge || error instanceof RangeError ? "too_large" : "syntax";
  }
  return reader.result;
}
