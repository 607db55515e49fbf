// Reads from a session's journal, and from its subagents', what a rerun plays and what it expects.
import { evolve, NEW_SESSION } from "../../../model/session/evolve.ts";
import { configOf } from "../../../model/session/lookup.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import type { Finish } from "../../../model/turn/reply.ts";
import { isOpen } from "../../../model/turn/turn.ts";
import { badInput } from "../../base/errors.ts";
import type { ChainLink } from "../../core/chain.ts";
import { type CommittedEvent, type CommittedEventOf, committedEventsOf } from "../../core/record.ts";
import { childrenById, type JournalSource } from "../../core/source.ts";
import { listChangedFiles } from "../../views/changed-files.ts";
import { foldLatestTurn, isTurnEnd, NO_TURN } from "../../views/result.ts";
import { type LoggedWork, WorkLog } from "./work-log.ts";

export interface RecordedSetup {
  cwd: string;
  settings: string;
  config: Config;
  /** The JSON in which the journal keeps its policies. */
  policies: string | undefined;
}

export interface RecordedReply {
  sequence: number;
  time: number;
  turn: number;
  content: CommittedEventOf<"output.message.completed">["data"]["message"]["content"];
  finish: Finish;
  /** What the engine sent it back for, if it did. */
  sentBackFor?: "tests" | "form";
  /** What the user sent, or ran, before the turn's next reply. */
  messages: string[];
  commands: LoggedWork[];
}

/** From a start or a resume to the next end. A crash or a wait for approval ends none. */
export interface RecordedTurn {
  sequence: number;
  messages: string[];
  /** Of its last event. */
  time: number;
  /** Absent if the recording ends in it, or leaves it for a fork. */
  end?: { sequence: number; type: string; changedFiles: string[] };
  tests: CommittedEventOf<"verify.completed">[];
}

/** What was done to a root session from outside. */
export type Action = { time: number } & (
  | { type: "setup"; setup: RecordedSetup }
  | { type: "turn"; turn: RecordedTurn }
  | { type: "command"; work: LoggedWork }
  | { type: "rewind"; to: number; sequence: number }
  | { type: "undo"; to: number; sequence: number; force: boolean }
  | { type: "close" }
);

export interface RecordedSpawn {
  event: CommittedEventOf<"child.spawned" | "child.reassigned">;
  /** The session that made it. A fork inherits the event, and not the subagent. */
  writer: string;
}

/** Finds the journal of a subagent that a fork's source spawned. */
export type FindSubagent = (id: string, parent: string) => Promise<JournalSource | undefined>;

/** Gives the events that both runs share a name, by which a rewind's or an undo's target is found again. */
export class EventNames {
  readonly sequences = new Map<string, number>();
  readonly #counts = new Map<string, number>();

  see(event: CommittedEvent, recordedId: (id: string) => string = (id) => id): void {
    const { type, data, sequence } = event;
    if (!/^(session\.created|turn\.|output\.message\.completed|tool\.|files\.|job\.ended|undo\.)/.test(type))
      return;
    const { tool_call_id, tool_call, job_id, by } = data as Record<string, string & { id?: string }>;
    const kind = `${type} ${recordedId(tool_call_id ?? tool_call?.id ?? job_id ?? by ?? "")}`;
    const count = (this.#counts.get(kind) ?? 0) + 1;
    this.#counts.set(kind, count);
    this.sequences.set(`${kind} ${count}`, sequence);
  }
}

export class Recording {
  readonly id: string;
  readonly log = new WorkLog();
  readonly names = new EventNames();
  readonly setups: RecordedSetup[] = [];
  readonly actions: Action[] = [];
  readonly turns: RecordedTurn[] = [];
  readonly replies: RecordedReply[] = [];
  readonly summaries: string[] = [];
  readonly spawns: RecordedSpawn[] = [];
  readonly subagents = new Map<string, Recording>();
  /** When each piece of work ended, in milliseconds that order the events of the whole tree. */
  readonly endTimes = new Map<LoggedWork, number>();
  /** The sessions that wrote its records, and the homes that its paths name. */
  readonly writers = new Set<string>();
  readonly homes = new Set<string>();
  firstTree: string | undefined;
  /** How many files the directory had at its first snapshot. */
  firstFiles: number | undefined;
  #state = NEW_SESSION;
  #latestTurn = NO_TURN;
  #time = 0;
  #openTurn: RecordedTurn | undefined;
  #messages: string[] = [];

  constructor(id: string) {
    this.id = id;
  }

  /** Itself, then its descendants. */
  get tree(): Recording[] {
    return [this, ...[...this.subagents.values()].flatMap(({ tree }) => tree)];
  }

  get #openReply(): RecordedReply | undefined {
    const reply = this.replies.at(-1);
    return this.#openTurn !== undefined && reply?.turn === this.turns.length - 1 ? reply : undefined;
  }

  see({ record, after, texts }: ChainLink): void {
    const { input } = record;
    this.writers.add(record.session);
    this.#state = record.events.reduce(evolve, this.#state);
    if (input.type === "summary" && input.outcome.kind === "written")
      this.summaries.push(texts.get(input.outcome.text.$text) ?? "");
    const events = committedEventsOf(record, after.sequence, texts);
    this.#latestTurn = foldLatestTurn(this.#latestTurn, events);
    for (const event of events) {
      // The wall clock can stand still or go back.
      this.#time = Math.max(this.#time + 0.001, Date.parse(event.ts) || 0);
      if (this.#openTurn !== undefined) this.#openTurn.time = this.#time;
      this.names.see(event);
      const ended = this.log.see(event);
      if (ended?.end !== undefined) {
        this.endTimes.set(ended, this.#time);
        if (input.type === "end" && input.end.kind === "threw" && input.work === ended.id)
          ended.end.barrier = input.end.barrier;
      }
      if (event.type === "session.created" || event.type === "session.configured") {
        const config = configOf(this.#state);
        const policies = texts.get(config.policies?.source?.$text ?? "");
        const setup = { cwd: event.data.cwd, settings: event.data.settings, config, policies };
        this.setups.push(setup);
        this.actions.push({ time: this.#time, type: "setup", setup });
        this.#noteHome(setup.cwd);
      } else if (event.type === "child.spawned" || event.type === "child.reassigned")
        this.spawns.push({ event, writer: record.session });
      else this.#seeEvent(event);
    }
    // Closing stops jobs and the kernel, but may leave no record. The next opening always leaves one.
    const isBetweenTurns = this.#openTurn === undefined && !isOpen(this.#state.phase);
    if ((input.type === "close" || input.type === "open") && isBetweenTurns)
      this.actions.push({ time: this.#time, type: "close" });
  }

  #noteHome(file: string | undefined): void {
    const home = /^(.+?)\/(?:sessions|workspaces)\/session_[0-9a-f]{32}\//.exec(file ?? "")?.[1];
    if (home !== undefined) this.homes.add(home);
  }

  #seeEvent(event: CommittedEvent): void {
    const { type, data, sequence } = event;
    const reply = this.#openReply;
    switch (type) {
      case "input.message":
        (reply?.messages ?? this.#openTurn?.messages ?? this.#messages).push(
          data.message.content.map(({ text }) => text).join(""),
        );
        break;
      case "turn.started":
      case "turn.resumed":
        if (this.#openTurn !== undefined) break;
        this.#openTurn = { sequence, time: this.#time, messages: this.#messages.splice(0), tests: [] };
        this.turns.push(this.#openTurn);
        this.actions.push({ time: this.#time, type: "turn", turn: this.#openTurn });
        break;
      case "output.message.completed":
        this.replies.push({
          ...{ sequence, time: this.#time, turn: this.turns.length - 1, messages: [], commands: [] },
          content: data.message.content,
          finish: data.finish,
        });
        break;
      case "input.findings":
      case "input.reminder":
      case "input.correction":
        if (reply !== undefined) reply.sentBackFor = type === "input.findings" ? "tests" : "form";
        break;
      case "verify.completed":
        this.#openTurn?.tests.push(event);
        break;
      case "job.started": {
        const work = this.log.works.get(data.job_id);
        if (data.owner !== "user" || work === undefined) break;
        if (reply !== undefined) reply.commands.push(work);
        else this.actions.push({ time: this.#time, type: "command", work });
        break;
      }
      case "session.rewound":
      case "session.forked":
        this.#openTurn = undefined;
        this.#messages = [];
        this.actions.push({ time: this.#time, type: "rewind", to: data.to, sequence });
        break;
      case "undo.started":
        this.actions.push({ time: this.#time, type: "undo", to: data.to, force: data.forced, sequence });
        break;
      case "checkpoint.taken":
        this.firstTree ??= data.digest;
        break;
      case "tree.read":
        this.firstFiles ??= data.files;
        break;
      case "tool.completed":
      case "job.ended":
        this.#noteHome(data.output.artifact);
        break;
    }
    if (!isTurnEnd(event) || type === "turn.suspended" || this.#openTurn === undefined) return;
    const changedFiles = listChangedFiles(this.#latestTurn.changes).map(
      ({ change, path }) => `${change} ${path}`,
    );
    this.#openTurn.end = { sequence, type, changedFiles };
    this.#openTurn = undefined;
  }
}

export async function readRecording(source: JournalSource, findSubagent: FindSubagent): Promise<Recording> {
  if (source.redacted)
    throw badInput("a redacted journal has no replies to play; export it without --redact");
  const recording = new Recording(source.sessionId);
  for await (const link of source.links()) recording.see(link);
  const journals = await childrenById(source);
  for (const { event, writer } of recording.spawns) {
    if (event.type !== "child.spawned") continue;
    const { child_id } = event.data;
    const journal = journals.get(child_id) ?? (await findSubagent(child_id, writer));
    if (journal !== undefined) recording.subagents.set(child_id, await readRecording(journal, findSubagent));
  }
  return recording;
}
