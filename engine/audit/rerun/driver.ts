// Does to the new session what was done to the recorded one: its turns, commands, rewinds, undos and new settings.
import { turnStep } from "../../../model/turn/turn.ts";
import { LawfulError } from "../../base/errors.ts";
import type { LocalEngine } from "../../session/engine.ts";
import { createRuntime, openRuntime } from "../../session/open.ts";
import type { Plan, StoredSetup } from "../../session/plan.ts";
import type { Runtime } from "../../session/runtime.ts";
import { OpenSession } from "../../session/session.ts";
import type { RunResult } from "../../views/result.ts";
import type { Player, PlayerDeps } from "./player.ts";
import type { Action, RecordedSetup, RecordedTurn } from "./recording.ts";

/** For a turn that no message started, as one that a subagent's late report did. */
const CONTINUE = "Continue.";

interface DriverDeps extends PlayerDeps {
  engine: LocalEngine;
  id: string;
  name: string | null;
  cwd: string;
  /** The directory was made from the recording, so it also gets what others changed between turns. */
  isFilled: boolean;
  player: Player;
  signal: AbortSignal | undefined;
  plan(setup: RecordedSetup, earlier: StoredSetup | null): Promise<Plan>;
}

interface Opened {
  runtime: Runtime;
  session: OpenSession;
}

export class Driver {
  readonly #deps: DriverDeps;
  #setup: RecordedSetup | undefined;
  #opened: Opened | undefined;
  #isStored = false;

  constructor(deps: DriverDeps) {
    this.#deps = deps;
  }

  async #open(): Promise<Opened> {
    if (this.#opened !== undefined) return this.#opened;
    const { engine, id, name, plan } = this.#deps;
    const setup = this.#setup;
    if (setup === undefined)
      throw new LawfulError("journal_unreadable", "the journal does not begin with a setup");
    const own = await engine.opener();
    // A late report must not start a turn that the recording does not have there.
    const opener = { ...own, host: { ...own.host, closesAfterTurn: true } };
    const runtime = this.#isStored
      ? await openRuntime(opener, id, {}, (earlier) => plan(setup, earlier))
      : await createRuntime(opener, { id, name, plan: await plan(setup, null) });
    this.#isStored = true;
    this.#opened = {
      runtime,
      session: new OpenSession(runtime, () => Promise.reject(new Error("a rerun does not fork"))),
    };
    return this.#opened;
  }

  async #close(): Promise<void> {
    await this.#opened?.runtime.close();
    this.#opened = undefined;
  }

  /** A change from outside is found by a turn's first checkpoint, and was made before that turn. */
  async #applyOutsideChanges({ sequence: start, end }: RecordedTurn): Promise<void> {
    const { player, cwd, isFilled, applySteps, note } = this.#deps;
    const steps = player.recording.log.steps.filter(
      ({ sequence }) => sequence > start && sequence < (end?.sequence ?? Infinity),
    );
    for (const [index, step] of steps.entries()) {
      if (step.by !== "outside" || step.background) continue;
      if (index === 0 && isFilled && (await applySteps(cwd, [step]))) continue;
      note(`someone else had changed files by event ${step.sequence}, and the rerun does not repeat that`);
    }
  }

  #compareEnds({ end }: RecordedTurn, result: RunResult): void {
    const { player, checker, note } = this.#deps;
    const { recording, unplayed } = player;
    const how =
      result.status === "answered"
        ? "was answered"
        : `ended as "${result.status}" (${result.message ?? result.reason})`;
    if (unplayed !== undefined)
      checker.report(recording, unplayed.sequence, "turn", `the turn ${how} before this reply`);
    else if (end?.type === "turn.completed" && result.status !== "answered")
      checker.report(
        recording,
        end.sequence,
        "turn",
        `the turn ${how}, and in the recording it was answered`,
      );
    if (player.hasCheckpoints) return;
    note("without checkpoints, changes were compared by path for each turn, and not by call or content");
    if (end === undefined || recording.firstFiles === undefined) return;
    const changed = result.changed_files.map(({ change, path }) => `${change} ${path}`);
    const [extra, missing] = [
      changed.find((it) => !end.changedFiles.includes(it)),
      end.changedFiles.find((it) => !changed.includes(it)),
    ];
    if (extra !== undefined)
      checker.report(recording, end.sequence, "changes", `the turn ${extra}, and the recorded one did not`);
    else if (missing !== undefined)
      checker.report(
        recording,
        end.sequence,
        "changes",
        `the recorded turn ${missing}, and this one did not`,
      );
  }

  async #runTurn(turn: RecordedTurn): Promise<void> {
    const { translation } = this.#deps;
    await this.#applyOutsideChanges(turn);
    const { runtime, session } = await this.#open();
    const messages = turn.messages.map((message) => translation.text(message));
    const prompt = messages.pop();
    for (const message of messages) await session.send(message);
    const canResume = turnStep(runtime.loop.state.phase, "RESUME") !== null;
    const result = await (prompt === undefined && canResume
      ? session.resume()
      : session.run(prompt ?? CONTINUE));
    this.#compareEnds(turn, result);
  }

  async #act(action: Action): Promise<void> {
    const { player, checker, schedule } = this.#deps;
    if (action.type === "turn") return this.#runTurn(action.turn);
    if (action.type === "setup") {
      this.#setup = action.setup;
      return this.#close();
    }
    if (action.type === "close" && this.#opened === undefined) return;
    const { runtime, session } = await this.#open();
    await schedule.reach(action.time, runtime.deps.plan.settings.jobWaitMs);
    if (!(await checker.agrees())) return;
    if (action.type === "close") return this.#close();
    if (action.type === "command") return player.startCommand(action.work);
    const to = player.sequenceFor(action.to);
    if (action.type === "rewind") {
      await session.rewind(to);
      return;
    }
    await player.stopCutJobs(action.time);
    await session.undo({ to, force: action.force }).catch((error: unknown) => {
      if (!(error instanceof LawfulError) || error.code.startsWith("journal_")) throw error;
      checker.report(player.recording, action.sequence, "changes", `the undo was refused: ${error.message}`);
    });
  }

  async #finish(): Promise<void> {
    const { player, checker, schedule } = this.#deps;
    const runtime = this.#opened?.runtime;
    if (runtime !== undefined && Object.keys(runtime.loop.state.jobs).length > 0)
      await schedule.reach(Infinity, runtime.deps.plan.settings.jobWaitMs);
    await this.#close();
    const unended = schedule.awaited(Infinity);
    if (unended !== undefined) schedule.reportUnended(unended);
    checker.compareWholeRun(player.recording, player.log, player.recordedOf);
  }

  /** Cancelling also withdraws any question, which closing would leave for someone to answer. */
  readonly #cancel = (): Promise<void> | undefined => this.#opened?.session.cancel().catch(() => {});

  async run(): Promise<void> {
    const { player, checker, signal } = this.#deps;
    const interrupt = (): void => checker.stop.abort();
    if (signal?.aborted) interrupt();
    signal?.addEventListener("abort", interrupt);
    checker.stop.signal.addEventListener("abort", this.#cancel);
    try {
      for (const action of player.recording.actions) if (await checker.agrees()) await this.#act(action);
      if (await checker.agrees()) await this.#finish();
      if (!(await checker.agrees())) await this.#cancel();
    } finally {
      signal?.removeEventListener("abort", interrupt);
      await this.#close();
    }
    if (checker.failure !== undefined) throw checker.failure.error;
    signal?.throwIfAborted();
  }
}
