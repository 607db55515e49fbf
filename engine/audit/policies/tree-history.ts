// Reads the journals of a tree of sessions as one history, with the facts that some policies ask about.
// It keeps only the calls that those policies match or watch, and the changes to files.
import { homedir } from "node:os";
import { isDeepStrictEqual } from "node:util";
import { mayWrite } from "../../../laws/session/policy.ts";
import { type HistoryStep, isWatchedBy } from "../../../laws/session/policy-history.ts";
import { callNamed, changeIn, endIn, isApproved } from "../../../laws/session/policy-monitor.ts";
import { callIdOf, toolOf } from "../../../laws/session/reading.ts";
import type { Compiled } from "../../../model/policies/compile.ts";
import { type CallFacts, matchTruth } from "../../../model/policies/facts.ts";
import type { PolicyMemory } from "../../../model/policies/memory.ts";
import { isPutBack } from "../../../model/policies/written.ts";
import { evolve, NEW_SESSION } from "../../../model/session/evolve.ts";
import type { DataOf, Event } from "../../../model/session/schema/events.ts";
import type { TextRef } from "../../../model/session/schema/facts.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { holdsMask } from "../../base/secrets/secrets.ts";
import { clip, oneLine } from "../../base/text.ts";
import { type ChainLink, JournalDamage } from "../../core/chain.ts";
import { childrenById, type JournalSource } from "../../core/source.ts";
import { refTo } from "../../core/texts.ts";
import { parseArguments } from "../../core/tool.ts";
import { readFacts } from "../../features/policies/call-facts.ts";
import { readProgramFacts } from "../../features/policies/effect-facts.ts";
import type { Place } from "../../features/policies/matches/index.ts";
import { programText } from "../../views/prompt/policies.ts";
import type { FindingLocation } from "../findings.ts";

type Observed =
  /** `isUnseen` if it may write, and no checkpoint will show what. */
  | {
      type: "call";
      id: string;
      facts: CallFacts;
      isApproved: boolean;
      isUnseen: boolean;
      tree?: string | undefined;
    }
  /** A program that a script started, and that its call's text did not show. `named` are the matches that name it. */
  | { type: "program"; id: string; facts: CallFacts; named: string[] }
  | { type: "end"; id: string; success: boolean }
  | (HistoryStep & { type: "changed" })
  /** What a call wrote beside what its arguments name. `by` are the calls that may have. */
  | { type: "write"; by: string[]; facts: CallFacts; isTimed: boolean }
  /** Calls of the tree are missing here. `memory` is what the engine remembered of them, for these very conditions. */
  | { type: "gap"; memory: PolicyMemory | undefined };

export type Entry = Observed & {
  at: FindingLocation;
  /** By the wall clock, and never before an entry that it is known to follow. */
  time: number;
  /** "" for the root's directory, and otherwise the id of the subagent whose copy it is. */
  directory: string;
  words: string;
};

/** What the journals could not show. */
export interface Blind {
  /** The calls that ran a shell or a cell, in a session that did not look for these matches in the programs which those start. */
  scripts: number;
  masked: number;
}

interface Position {
  directory: string;
  mirrors: string[];
  /** For a subagent: the event of the root that led to it. */
  spawnedAt?: number;
}

const FILE_WRITERS = ["write_file", "edit_file"];

function callInWords(name: string, text: string): string {
  const { command, path } = parseArguments(text) ?? {};
  return `${name} ${clip(oneLine(JSON.stringify(command ?? path) ?? text), 200)}`;
}

class JournalReader {
  readonly entries: Entry[] = [];
  /** For a subagent, by the hash of each record: how many entries there were then. */
  readonly ends = new Map<string, number>();
  readonly spawns: { id: string; position: Position; index: number; time: number }[] = [];
  readonly reports: { id: string; head: string | null; index: number; time: number }[] = [];
  readonly #source: JournalSource;
  readonly #compiled: Compiled;
  readonly #position: Position;
  readonly #blind: Blind;
  readonly #writeAtoms: string[];
  readonly #asksAboutChanges: boolean;
  /** The running calls that have an entry. */
  readonly #running = new Map<string, { name: string; isUnseen: boolean }>();
  /** The calls whose approved writes the next checkpoint will show. */
  readonly #applying = new Set<string>();
  #state: SessionState = NEW_SESSION;
  #place: Place = { directory: "/", home: homedir() };
  #time = 0;
  /** Without checkpoints: the calls of this turn that may have written what they did not name. */
  #writers: string[] = [];

  constructor(source: JournalSource, compiled: Compiled, position: Position, blind: Blind) {
    this.#source = source;
    this.#compiled = compiled;
    this.#position = position;
    this.#blind = blind;
    this.#writeAtoms = Object.keys(compiled.atoms).filter((id) => compiled.atoms[id]?.data.type === "writes");
    this.#asksAboutChanges = Object.values(compiled.rules.conditions).some(({ type }) => type !== "atLeast");
  }

  #add(observed: Observed, words: string): void {
    const { directory, spawnedAt } = this.#position;
    const { sequence } = this.#state;
    const at =
      spawnedAt === undefined
        ? { sequence }
        : { sequence: spawnedAt, child_id: this.#source.sessionId, child_sequence: sequence };
    if (observed.type !== "changed" || this.#asksAboutChanges)
      this.entries.push({ ...observed, at, time: this.#time, directory, words });
  }

  #addGap(words: string): void {
    const { config, policyPast } = this.#state;
    const isSame = isDeepStrictEqual(config?.policies?.conditions, this.#compiled.rules.conditions);
    this.#add({ type: "gap", memory: isSame ? (policyPast?.memory ?? {}) : undefined }, words);
  }

  #seesPrograms({ config }: SessionState): boolean {
    const { atoms, rules } = this.#compiled;
    const kept = Object.values(config?.policies?.atoms ?? {}).map(({ $text }) => $text);
    const commands = Object.keys(atoms).filter((id) => atoms[id]?.data.type === "command");
    const isSeen = (id: string): boolean => !!config?.shims && kept.includes(rules.atoms[id]?.$text ?? "");
    return config?.policies !== undefined && commands.every(isSeen);
  }

  #program(data: DataOf<"program.judged">, { record: { input }, texts }: ChainLink): void {
    if (data.step !== "count" || input.type !== "program") return;
    const [argv = "[]", cwd = "/", disk = "{}"] = [data.argv, data.cwd, input.facts.disk].map((ref) =>
      texts.get(ref?.$text ?? ""),
    );
    const policies = { compiled: this.#compiled, place: { ...this.#place, disk: JSON.parse(disk) } };
    const read = readProgramFacts(policies, { argv: JSON.parse(argv), cwd }, refTo);
    this.#add({ type: "program", id: data.tool_call_id ?? "", ...read }, `the program ${programText(argv)}`);
  }

  #start(
    event: Event,
    { tool_call: call }: DataOf<"tool.started">,
    before: SessionState,
    link: ChainLink,
  ): void {
    const text = link.texts.get(call.arguments.$text) ?? "";
    const recorded = callNamed(call.id, before, link.record.input).facts.disk;
    const disk = JSON.parse(link.texts.get(recorded?.$text ?? "") ?? "{}");
    const facts = readFacts(
      this.#compiled,
      { name: call.name, arguments: text },
      { ...this.#place, disk },
      refTo,
    );
    if (holdsMask(text)) this.#blind.masked += 1;
    if (["bash", "python"].includes(call.name) && !this.#seesPrograms(before)) this.#blind.scripts += 1;

    const { intent } = before.calls[call.id] ?? this.#state.nestedCalls?.[call.id] ?? {};
    const tool = toolOf(before, call.name) ?? { name: call.name, readOnly: false };
    const directs = intent?.kind === "run" && intent.children !== undefined;
    const isUnseen =
      !before.config?.checkpoints && !directs && intent !== undefined && mayWrite(tool, intent);
    const { policies, conditions } = this.#compiled.rules;
    const isMatched =
      facts.yes ?? facts.unknown ?? policies.some(({ match }) => matchTruth(match, facts) !== "no");
    const isWatched = Object.values(conditions).some((machine) => isWatchedBy(machine, facts));
    if (isUnseen && !FILE_WRITERS.includes(call.name)) this.#writers.push(call.id);
    if (!isMatched && !isUnseen && !isWatched) return;
    this.#running.set(call.id, { name: call.name, isUnseen });
    const tree = before.checkpoint?.digest ?? undefined;
    this.#add(
      { type: "call", id: call.id, facts, isApproved: isApproved(event), isUnseen, tree },
      callInWords(call.name, text),
    );
  }

  #end({ id, success }: { id: string; success: boolean }): void {
    const call = this.#running.get(id);
    if (call === undefined) return;
    this.#running.delete(id);
    const isFileTool = FILE_WRITERS.includes(call.name);
    if (call.isUnseen && (success || !isFileTool)) {
      const words = isFileTool
        ? `${call.name} changed a file`
        : `${call.name} may have changed a file, and no checkpoint was taken`;
      this.#add({ type: "changed", by: id, isSure: isFileTool }, words);
    }
    this.#add({ type: "end", id, success }, `the latest such call ${success ? "succeeded" : "failed"}`);
  }

  /** One entry for the paths that the matches cannot tell apart. `paths` is null if they are not all known. */
  #write(by: string[], paths: string[] | null, isTimed: boolean, isSure = true): void {
    const atoms = this.#writeAtoms;
    if (atoms.length === 0 || by.length === 0) return;
    const doubted = (ids: string[]): CallFacts => ({
      unknown: Object.fromEntries(ids.map((id) => [id, "path"])),
    });
    if (paths === null) {
      this.#add(
        { type: "write", by, facts: doubted(atoms), isTimed },
        "a write that the journal does not list",
      );
      return;
    }
    const groups = new Map<string, string[]>();
    for (const path of paths) {
      const call = { name: "write_file", arguments: JSON.stringify({ path }) };
      const { yes: all = [], values } = readFacts(this.#compiled, call, { ...this.#place, disk: {} }, refTo);
      const yes = all.filter((id) => atoms.includes(id));
      const key = JSON.stringify({ ...(isSure ? { yes } : doubted(yes)), values });
      if (yes.length > 0) groups.set(key, [...(groups.get(key) ?? []), path]);
    }
    for (const [key, group] of groups) {
      const listed = clip(oneLine(group.join(", ")), 200);
      const words = isSure ? `the write to ${listed}` : `a write to ${listed}, whose writer is not known,`;
      this.#add({ type: "write", by, facts: JSON.parse(key), isTimed }, words);
    }
  }

  #changed(data: DataOf<"files.changed">, before: SessionState, link: ChainLink): void {
    const textOf = (ref: TextRef): string => link.texts.get(ref.$text) ?? "";
    const isModels = (id: string): boolean => {
      const job = before.jobs[id];
      // A subagent's writes are in its own journal.
      return job === undefined || (job.owner === "model" && job.child === undefined);
    };
    const by = [data.tool_call_id ?? data.job_id ?? data.candidates ?? []]
      .flat()
      .filter(isModels)
      .map(callIdOf);
    // Putting writes back, and making approved ones again, is the engine's doing.
    if (link.record.input.type === "writes_handled" || this.#applying.delete(by[0] ?? "")) return;
    const putBack = link.record.events.flatMap(({ type, data: judged }) =>
      type === "writes.judged" && isPutBack(judged.step) ? judged.files : [],
    );
    const stayed = data.changes.filter((_, at) => !putBack.some(({ from, to }) => from <= at && at < to));
    const paths = stayed.map(({ path }) => textOf(path));
    this.#write(by, paths, true, data.by !== "overlap");
    if (data.unlisted) this.#write(by, null, true);
  }

  /** Without checkpoints, only a turn's snapshots show what its commands wrote. */
  #snapshot({ stage, partial, paths, changes }: DataOf<"tree.read">, link: ChainLink): void {
    if (stage !== "after") return;
    const listed: string[] = JSON.parse(link.texts.get(paths.$text) ?? "[]");
    this.#write(
      this.#writers,
      listed.filter((_, index) => changes[index] !== null),
      false,
    );
    if (partial) this.#write(this.#writers, null, false);
    this.#writers = [];
  }

  #see(event: Event, link: ChainLink): void {
    const before = this.#state;
    const { type, data, next } = event;
    const { input, session } = link.record;
    this.#state = evolve(before, event);
    const marks = { index: this.entries.length, time: this.#time };
    if (type === "session.created" || type === "session.configured") {
      const kept = link.texts.get(next.config?.policies?.place?.$text ?? "");
      this.#place = kept
        ? JSON.parse(kept)
        : { directory: data.cwd, home: homedir(), mirrors: this.#position.mirrors };
    } else if (type === "tool.started") this.#start(event, data, before, link);
    else if (type === "program.judged") this.#program(data, link);
    else if (type === "files.changed") this.#changed(data, before, link);
    else if (type === "writes.applying") this.#applying.add(data.tool_call_id);
    else if (type === "tree.read") this.#snapshot(data, link);
    else if (type === "child.reported")
      this.reports.push({ id: data.child_id, head: data.journal_head, ...marks });
    else if (type === "child.merged" && !before.config?.checkpoints)
      this.#add({ type: "changed", by: null, isSure: false }, "a subagent's files were merged");
    else if (type === "session.forked")
      this.#addGap("what the fork's source did later is not in this journal");
    else if (type === "child.spawned" && (session !== this.#source.sessionId || !this.#source.children))
      this.#addGap("a subagent's journal is not here");
    else if (type === "child.spawned" && !this.spawns.some(({ id }) => id === data.child_id)) {
      const { directory, mirrors, spawnedAt = this.#state.sequence } = this.#position;
      const own = { directory: data.child_id, mirrors: [this.#place.directory, ...mirrors] };
      const position = { ...(data.workspace === "isolated" ? own : { directory, mirrors }), spawnedAt };
      this.spawns.push({ id: data.child_id, position, ...marks });
    }

    const isAlone = this.#position.spawnedAt === undefined && this.#state.config?.origin !== undefined;
    const isNews =
      type === "session.created" || (input.policyPast !== undefined && event === link.record.events[0]);
    if (isAlone && isNews) this.#addGap("the rest of this subagent's tree is not in its journal");
    const change = changeIn(event, before, input);
    if (change !== null)
      this.#add(change, change.isSure ? "a file was changed" : `a file may have changed (${type})`);
    const end = endIn(event, before);
    if (end !== null) this.#end(end);
  }

  async read(): Promise<this> {
    try {
      for await (const link of this.#source.links()) {
        this.#time = Math.max(this.#time, Date.parse(link.record.ts) || 0);
        for (const event of link.record.events) this.#see(event, link);
        if (this.#position.spawnedAt !== undefined) this.ends.set(link.hash, this.entries.length);
      }
    } catch (error) {
      // The audit of that journal reports it.
      if (!(error instanceof JournalDamage)) throw error;
    }
    this.#write(this.#writers, null, false);
    return this;
  }
}

/**
 * In the order of the clock. A subagent's entries lie between its spawn and the report that covers them, whatever its
 * clock says.
 */
export async function readHistory(
  source: JournalSource,
  compiled: Compiled,
  blind: Blind,
  position: Position = { directory: "", mirrors: [] },
): Promise<{ entries: Entry[]; ends: Map<string, number> }> {
  const own = await new JournalReader(source, compiled, position, blind).read();
  const children = own.spawns.length > 0 ? await childrenById(source) : new Map<string, JournalSource>();
  const placed = own.entries.map((entry, index) => ({ entry, index }));
  for (const spawn of own.spawns) {
    const child = children.get(spawn.id);
    if (child === undefined) continue;
    const { entries, ends } = await readHistory(child, compiled, blind, spawn.position);
    const reports = own.reports.filter(({ id }) => id === spawn.id);
    for (const [at, entry] of entries.entries()) {
      const report = reports.find(({ head }) => at < (ends.get(head ?? "") ?? 0));
      const time = Math.min(Math.max(entry.time, spawn.time), report?.time ?? Infinity);
      // Of entries with one time, it goes just before its report.
      placed.push({ entry: { ...entry, time }, index: (report?.index ?? own.entries.length) - 0.5 });
    }
  }
  placed.sort((a, b) => a.entry.time - b.entry.time || a.index - b.index);
  // A head covers its session's entries so far, and those of its subagents that go before them.
  const firsts = placed.flatMap(({ index }, at) => (Number.isInteger(index) ? [at] : []));
  const ends = [...own.ends].map(([hash, count]) => [hash, firsts[count] ?? placed.length] as const);
  return { entries: placed.map(({ entry }) => entry), ends: new Map(ends) };
}
