// Reads again what policies were told about each call, from its arguments and the policies that the journal keeps.
// Matches are data, so most need no code. A policy's functions run only if this home recorded them.
import { type Compiled, compile } from "../../../model/policies/compile.ts";
import type { CallFacts } from "../../../model/policies/facts.ts";
import { userCodeOf } from "../../../model/policies/remembered.ts";
import { decide } from "../../../model/session/decide.ts";
import { NO_PAST, recordingCode } from "../../../model/session/policy-past.ts";
import { factsOf } from "../../../model/session/routes/policies.ts";
import type { WrittenFiles } from "../../../model/session/schema/checkpoints.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import type { Intent } from "../../../model/session/schema/facts.ts";
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { UserAnswers } from "../../../model/session/schema/policies.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { holdsMask } from "../../base/secrets/secrets.ts";
import { refTo } from "../../core/texts.ts";
import type { SessionPolicies } from "../../features/policies/index.ts";
import { checkEqual, checkRange, type Mismatch, type TextOf } from "./mismatch.ts";

interface KeptPolicies {
  engine: typeof import("../../features/policies/index.ts");
  compiled: Compiled;
  place: SessionPolicies["place"];
  lacksCode: boolean;
}

interface ReadCall {
  path: string;
  name: string;
  arguments: string;
  facts: CallFacts;
}

function callsIn(
  input: Input,
  state: SessionState,
  open: ReadonlyMap<string, string>,
  textOf: TextOf,
): ReadCall[] {
  const read = (path: string, name: string, text: string, intent: Intent): ReadCall[] =>
    intent.kind === "malformed"
      ? []
      : [{ path: `${path}.facts`, name, arguments: text, facts: factsOf(intent) }];
  const calls = Object.entries(state.calls).flatMap(([id, { name }]) => {
    const [text, facts] = [open.get(id), input.heldFacts?.[id]];
    const intent = input.type === "configure" ? input.intents?.[id] : undefined;
    if (text === undefined) return [];
    if (intent !== undefined) return read(`intents.${id}`, name, text, intent);
    return facts === undefined ? [] : [{ path: `heldFacts.${id}`, name, arguments: text, facts }];
  });
  if (input.type === "nested_call")
    calls.push(...read("intent", input.name, textOf(input.arguments), input.intent));
  for (const [index, part] of input.type === "reply" ? input.parts.entries() : [])
    if (part.type === "tool_call")
      calls.push(...read(`parts.${index}.intent`, part.name, textOf(part.arguments), part.intent));
  return calls;
}

/** The facts less those that only a function can give. */
function withoutCode({ atoms }: Compiled, { yes = [], unknown, inexact, times }: CallFacts): object {
  const isData = (id: string): boolean => atoms[id]?.test === undefined;
  const kept = (table: object = {}) => Object.fromEntries(Object.entries(table).filter(([id]) => isData(id)));
  return { yes: yes.filter(isData), unknown: kept(unknown), inexact: kept(inexact), times: kept(times) };
}

/** What another session of the tree did is not in this journal. It can only have added to the past. */
function checkPast({ policyPast }: Input, state: SessionState): Mismatch[] {
  if (policyPast === undefined) return [];
  const { version, memory } = state.policyPast ?? NO_PAST;
  const fact = { rule: "verdict", source: "the past that the session had seen" };
  return [
    ...checkRange({ ...fact, path: "policyPast.version" }, policyPast.version, { least: version }),
    ...Object.entries(memory.tallies ?? {}).flatMap(([id, tally]) =>
      (["sure", "possible"] as const).flatMap((count) =>
        checkRange(
          { ...fact, path: `policyPast.memory.tallies.${id}.${count}` },
          policyPast.memory.tallies?.[id]?.[count] ?? 0,
          { least: tally[count] },
        ),
      ),
    ),
  ];
}

function checkProgram(kept: KeptPolicies, input: Input, textOf: TextOf): Mismatch[] {
  if (input.type !== "program") return [];
  const { engine, compiled, place, lacksCode } = kept;
  const [argv, cwd, disk] = [
    textOf(input.argv),
    textOf(input.cwd),
    input.facts.disk ? textOf(input.facts.disk) : "{}",
  ];
  const inPlace = { compiled, place: { ...place, disk: JSON.parse(disk) } };
  const derived = engine.readProgramFacts(inPlace, { argv: JSON.parse(argv), cwd }, refTo);
  const comparable = ({ facts, named }: typeof derived) =>
    lacksCode ? withoutCode(compiled, facts) : { ...facts, disk: null, named };
  const source = "the program's arguments and the kept policies";
  const fact = { rule: "program", path: "facts", source, isMasked: [argv, cwd, disk].some(holdsMask) };
  return checkEqual(fact, comparable(input), comparable(derived));
}

/** No listed change that a `writes` matches may be left out. A link in a glob can add more, and is not recorded. */
function checkWritten(kept: KeptPolicies, input: Input, state: SessionState, textOf: TextOf): Mismatch[] {
  const taken = "checkpoint" in input ? input.checkpoint : undefined;
  if (!state.config?.judgesWrites || taken === undefined || "error" in taken) return [];
  // What the engine has put back, and an undo, are no writes of the model's.
  if (input.type === "writes_handled" || taken.byUndo) return [];
  const { engine, compiled, place } = kept;
  const paths = taken.changes.map(({ path }) => textOf(path));
  const matchesAt = (groups: readonly WrittenFiles[], at: number): string[] =>
    groups.find(({ files }) => files.some(({ from, to }) => from <= at && at < to))?.facts.yes ?? [];
  const derived = engine.readWritten({ compiled, place: { ...place, disk: {} } }, paths);
  return paths.flatMap((file, at) => {
    const [wanted, recorded] = [matchesAt(derived, at), matchesAt(taken.written ?? [], at)];
    const source = `the changed path ${file} and the kept policies`;
    const fact = { rule: "written", path: "checkpoint.written", source, isMasked: holdsMask(file) };
    return checkEqual(
      fact,
      recorded.filter((atom) => wanted.includes(atom)),
      wanted,
    );
  });
}

export class PolicyCheck {
  /** How many records hold answers of functions that were not run. */
  notRead = 0;
  readonly #mayRunCode: boolean;
  #kept: KeptPolicies | null = null;

  constructor(mayRunCode: boolean) {
    this.#mayRunCode = mayRunCode;
  }

  async setUp({ policies }: Config, state: SessionState, textOf: TextOf): Promise<Mismatch[]> {
    const fact = { rule: "verdict", path: "config.policies" };
    const earlier = state.config?.policies?.policies ?? [];
    const stillThere = policies?.policies.slice(0, earlier.length) ?? [];
    const dropped = checkEqual(
      { ...fact, path: `${fact.path}.policies`, source: "the earlier setup" },
      stillThere,
      earlier,
    );
    this.#kept = null;
    if (policies?.source === undefined || policies.place === undefined) return dropped;

    const engine = await import("../../features/policies/index.ts");
    const read = engine.readKept(textOf(policies.source));
    const { entries } = this.#mayRunCode ? await engine.withKeptCode(read).catch(() => read) : read;
    const compiled = compile(entries, (text) => refTo(text.toWellFormed()));
    const lacksCode = entries.some((entry) => entry.lacksCode);
    this.#kept = { engine, compiled, place: JSON.parse(textOf(policies.place)), lacksCode };
    const { source: _source, place: _place, directory: _directory, ...rules } = policies;
    return [
      ...dropped,
      ...checkEqual({ ...fact, source: "the policies' kept source" }, rules, compiled.rules),
    ];
  }

  /** `open` has the arguments of the open calls. */
  check(input: Input, state: SessionState, open: ReadonlyMap<string, string>, textOf: TextOf): Mismatch[] {
    if (this.#kept === null) return [];
    const { engine, compiled, place, lacksCode } = this.#kept;
    const calls = callsIn(input, state, open, textOf);
    const found = calls.flatMap(({ path, facts, ...call }) => {
      const disk = facts.disk === undefined ? "{}" : textOf(facts.disk);
      const derived = engine.readFacts(compiled, call, { ...place, disk: JSON.parse(disk) }, refTo);
      const source = `the arguments of ${call.name} and the kept policies`;
      const fact = { rule: "verdict", path, source, isMasked: holdsMask(call.arguments) || holdsMask(disk) };
      const comparable = (each: CallFacts) =>
        lacksCode ? withoutCode(compiled, each) : { ...each, disk: null };
      return checkEqual(fact, comparable(facts), comparable(derived));
    });
    found.push(...checkProgram(this.#kept, input, textOf), ...checkWritten(this.#kept, input, state, textOf));
    if (lacksCode) this.notRead += Number(calls.length > 0 || input.userAnswers !== undefined);
    else if (Object.keys(compiled.remembered).length > 0)
      found.push(...this.#checkAnswers(compiled, input, state));
    return [...found, ...checkPast(input, state)];
  }

  #checkAnswers({ remembered }: Compiled, input: Input, state: SessionState): Mismatch[] {
    const answers: UserAnswers = [];
    decide(state, input, recordingCode(userCodeOf(remembered), answers));
    const fact = { rule: "verdict", path: "userAnswers", source: "the kept policies' functions" };
    return checkEqual(fact, input.userAnswers ?? [], answers);
  }
}
