// The library's Session interface, and its implementation.

import { MAX_JOBS } from "../../model/calls/batch.ts";
import type { JobStatus } from "../../model/calls/job.ts";
import { MAX_MAIL } from "../../model/calls/mail.ts";
import { isStopping } from "../../model/session/lookup.ts";
import type { WorkResult } from "../../model/session/schema/facts.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { finalStateOf } from "../../model/session/subagent-lookup.ts";
import { isOpen } from "../../model/turn/turn.ts";
import { findSession } from "../adapters/store/find.ts";
import { badInput, type LawfulError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { checkOptionNames } from "../base/options.ts";
import type { Observation } from "../core/observation.ts";
import type { CommittedEvent } from "../core/record.ts";
import type { ToolImage } from "../core/tool.ts";
import type { SessionEvent } from "../views/events.ts";
import { haltedResult, type RunResult, turnResult } from "../views/result.ts";
import type { Undone, UndoOptions } from "./changes/undo.ts";
import { forkStored, recordMoveToFork } from "./fork.ts";
import { observeMessage } from "./inbox.ts";
import { checkNoOptions, messageOptions } from "./options.ts";
import { type OrphanedJobs, type RewindOptions, type Rewound, rewindOpen } from "./rewind.ts";
import type { Runtime } from "./runtime.ts";

export interface CommandResult {
  job_id: string;
  /** "detached" if it outlasted the blocking budget, and is still running. */
  status: JobStatus | "detached";
  /** Null while it is detached. */
  success: boolean | null;
  exit_code?: number;
  error?: string;
  /** Its output, after truncation. */
  text: string;
  output: WorkResult["output"];
}

export interface MessageOptions {
  /** Each is a file's path, or the bytes of a PNG, JPEG, GIF or WebP. One that is too large is scaled down. */
  images?: readonly (string | Uint8Array)[] | undefined;
}

export interface ForkOptions {
  name?: string;
  /** You are moving to the fork, so this session's later jobs are stopped as by a rewind. */
  leave?: boolean;
}

/** The jobs are the source's, and there are none without `leave`. */
export type Fork = Session & OrphanedJobs;

/** Calls take effect in the order in which they are made, whether or not each is awaited. */
export interface Session {
  readonly id: string;
  /** The names of your credential variables that commands do not get, unless `passEnv` lists them. */
  readonly withheldVariables: readonly string[];
  /**
   * Sends a prompt, and resolves when the turn ends or waits for an approval. During a turn, the prompt joins that turn,
   * unless it is stopping: then it starts the next.
   */
  run(prompt: string, options?: MessageOptions): Promise<RunResult>;
  /** Continues an unfinished turn. If the last turn was answered, gives its result again. */
  resume(): Promise<RunResult>;
  /** Resolves once the message is durable. The model gets it with its next request. */
  send(text: string, options?: MessageOptions): Promise<void>;
  /** Runs a command of your own as a job, and waits for it for at most the blocking budget. */
  bash(command: string): Promise<CommandResult>;
  /** A snapshot of the running calls, then every event until the session closes. */
  watch(): AsyncIterableIterator<SessionEvent>;
  /** Stops the turn and the model's jobs, and resolves when they have stopped. */
  cancel(): Promise<void>;
  /**
   * Takes the conversation back to just after this event, and stops the jobs that started later. An open turn
   * is cancelled first. Nothing is deleted, and files are rewound only with `files`.
   */
  rewind(sequence: number, options?: RewindOptions): Promise<Rewound>;
  /** Takes back its changes to files. It rejects while a turn or a job is running. */
  undo(options?: UndoOptions): Promise<Undone>;
  /** Opens a new session that shares this one's history up to this event. It has no jobs. */
  fork(sequence: number, options?: ForkOptions): Promise<Fork>;
  /** Stops everything that the session started, and gives up its ownership. */
  close(): Promise<void>;
}

export function checkedMessage(text: unknown): string {
  if (typeof text === "string" && /[^\s\0]/.test(text)) return text;
  throw badInput("the prompt is empty; say what the model should do");
}

/** Undefined if there are none. `settings` are the session's, where they are known. */
export async function checkedImages(
  images: unknown,
  settings?: { images?: boolean | undefined },
): Promise<ToolImage[] | undefined> {
  if (images === undefined || (Array.isArray(images) && images.length === 0)) return undefined;
  if (settings?.images === false)
    throw badInput(
      "this session has images=false, so its model would not get an image; set it to true, or send none",
    );
  return (await import("./prompt-images.ts")).prepareImages(images);
}

function assertAccepted(events: readonly CommittedEvent[]): void {
  for (const { type, data } of events) {
    if (type !== "input.refused") continue;
    if (data.cause === "too_many_jobs") throw badInput(`${MAX_JOBS} jobs are running; wait for one to end`);
    throw badInput(
      `${MAX_MAIL} messages are waiting for the model; send this one again once it has read them`,
    );
  }
}

function commandResultIn(events: readonly CommittedEvent[], job: string): CommandResult | undefined {
  for (const { type, data } of events) {
    if ((type !== "job.detached" && type !== "job.ended") || data.job_id !== job) continue;
    const { job_id, exit_code, error, text = "", output } = data;
    const outcome = type === "job.ended" ? data : ({ status: "detached", success: null } as const);
    const end = { ...(exit_code !== undefined && { exit_code }), ...(error !== undefined && { error }) };
    return { job_id, status: outcome.status, success: outcome.success, ...end, text, output };
  }
  return undefined;
}

/** A subagent stays open while it is suspended. Its root reads the answers, and closes it if the process ends. */
function hasEnded({ phase }: SessionState): boolean {
  return !isOpen(phase) && phase !== "waiting";
}

export class OpenSession implements Session {
  readonly id: string;
  readonly #runtime: Runtime;

  /** Opens another stored session with this one's tools and blueprints. */
  readonly #openWithSameTools: (id: string) => Promise<Session>;

  constructor(runtime: Runtime, openWithSameTools: (id: string) => Promise<Session>) {
    this.#openWithSameTools = openWithSameTools;
    this.id = runtime.deps.id;
    this.#runtime = runtime;
  }

  async #submit(observation: Observation): Promise<void> {
    const runtime = this.#runtime;
    assertAccepted(await runtime.inOrder(() => runtime.loop.submit(observation)));
  }

  /** The images are read in the caller's order too, so that a later message cannot overtake this one. */
  #message(method: string, text: string, options: unknown, startsTurn: boolean): () => Promise<Observation> {
    const { images } = messageOptions(method, options);
    checkedMessage(text);
    return async () =>
      observeMessage(
        text,
        startsTurn,
        undefined,
        await checkedImages(images, this.#runtime.deps.plan.settings),
      );
  }

  async #runTurn(prepare: () => Observation | Promise<Observation>): Promise<RunResult> {
    const runtime = this.#runtime;
    const events = await runtime.inOrder(async () => {
      const start = await prepare();
      // A turn that is stopping would end without having read the prompt.
      await runtime.until((state) => state.phase !== "stopping");
      await runtime.inbox.read();
      await runtime.answers.read();
      return runtime.loop.submit(start);
    });
    assertAccepted(events);
    const result = (runtime.deps.treeLoops ? runtime.until(hasEnded) : runtime.answers.untilResult()).then(
      () => this.result(),
    );
    await runtime.inbox.keepReadingUntil(result, events[0]?.sequence ?? runtime.loop.head.sequence);
    return result;
  }

  /** The latest turn's result, with the journal's head as it is now. */
  result(): RunResult {
    const { loop, deps } = this.#runtime;
    const result = turnResult(deps.views.conversation.latestTurn, this.id, loop.head.hash ?? "");
    if (result === null) throw badInput(`${this.id} has no turn to resume; give it a prompt`);
    return result;
  }

  resultOfCrash(error: LawfulError): RunResult {
    const { loop, deps } = this.#runtime;
    return haltedResult(
      deps.views.conversation.latestTurn,
      this.id,
      loop.head.hash ?? "",
      loop.state.turnUsage,
      error,
    );
  }

  get secrets(): Runtime["secrets"] {
    return this.#runtime.secrets;
  }

  get hasUnreadMessage(): boolean {
    return finalStateOf(this.#runtime.loop.state).unread;
  }

  async run(prompt: string, options?: MessageOptions): Promise<RunResult> {
    return this.#runTurn(this.#message("run", prompt, options, true));
  }

  resume(): Promise<RunResult> {
    return this.#runTurn(() => () => ({ type: "resume", turnId: newId("turn") }));
  }

  get withheldVariables(): readonly string[] {
    return this.#runtime.services.withheldVariables;
  }

  async send(text: string, options?: MessageOptions): Promise<void> {
    const [runtime, prepare] = [this.#runtime, this.#message("send", text, options, false)];
    assertAccepted(await runtime.inOrder(async () => runtime.loop.submit(await prepare())));
  }

  async bash(command: string, ...extra: unknown[]): Promise<CommandResult> {
    checkNoOptions("bash", extra);
    if (typeof command !== "string") throw badInput("session.bash takes a command as a string");
    this.#runtime.assertOpen();
    const job = newId("job");
    const { givenCommands, secrets } = this.#runtime;
    givenCommands.set(job, JSON.stringify({ command }));
    const started = this.#submit((_put, _reuse, putAsWritten) => ({
      type: "command",
      job,
      arguments: putAsWritten(JSON.stringify({ command: secrets.hide(command) })),
    })).finally(() => givenCommands.delete(job));
    const over = this.#runtime.until(
      (_, events) =>
        events.some(({ type, data }) => type === "input.refused" && data.id === job) ||
        commandResultIn(events, job) !== undefined,
    );
    const [, events] = await Promise.all([started, over]);
    return commandResultIn(events, job) as CommandResult;
  }

  watch(): AsyncIterableIterator<SessionEvent> {
    return this.#runtime.watch();
  }

  async cancel(): Promise<void> {
    await this.#submit(() => ({ type: "cancel" }));
    await this.#runtime.until((state) => !isStopping(state));
  }

  async rewind(sequence: number, options?: RewindOptions): Promise<Rewound> {
    checkOptionNames("rewind", options, ["files", "force"]);
    const { files = false, force } = options ?? {};
    if (typeof files !== "boolean") throw badInput("the option files must be true or false");
    if (force && !files) throw badInput("the option force is about files; set files too");
    const runtime = this.#runtime;
    const undo = async (): Promise<Undone> =>
      (await import("./changes/library.ts")).undoBeforeRewind(runtime, { to: sequence, force });
    return rewindOpen(runtime, sequence, files ? undo : undefined);
  }

  async undo(options: UndoOptions = {}): Promise<Undone> {
    const runtime = this.#runtime;
    return runtime.inOrder(async () => (await import("./changes/library.ts")).undoOpen(runtime, options));
  }

  async fork(sequence: number, options?: ForkOptions): Promise<Fork> {
    checkOptionNames("fork", options, ["name", "leave"]);
    const { name, leave = false } = options ?? {};
    if (typeof leave !== "boolean") throw badInput("the option leave must be true or false");
    const runtime = this.#runtime;
    const { host, store } = runtime.deps;
    // One request, so that a job which the caller starts next is not stopped with the jobs that the fork leaves behind.
    const { fork, leaving } = await runtime.inOrder(async () => {
      const forked = await forkStored(host, store, await findSession(store, this.id), sequence, name);
      const fork = await this.#openWithSameTools(forked.id);
      return { fork, leaving: leave ? await recordMoveToFork(runtime, forked) : null };
    });
    const orphans: OrphanedJobs = (await leaving?.completion) ?? { stoppedJobs: [], stoppingJobs: [] };
    return Object.assign(fork, orphans);
  }

  close(): Promise<void> {
    return this.#runtime.close();
  }
}
