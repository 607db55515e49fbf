// The sessions that a caller runs and reads. All their settings are the operator's, apart from a lower budget.
import { realpathSync } from "node:fs";
import type { ServerContext } from "@modelcontextprotocol/server";
import { badInput } from "../../base/errors.ts";
import { realOrGiven } from "../../base/real-path.ts";
import type { Layer } from "../../base/settings/check.ts";
import { layersOnDisk, mergeLayers } from "../../base/settings/layers.ts";
import type { SessionRow, Store } from "../../core/store.ts";
import type { LocalEngine } from "../../session/engine.ts";
import { checkedMessage, type OpenSession } from "../../session/session.ts";
import type { RunResult } from "../../views/result.ts";
import { asksForBudget, type BudgetArguments, budgetFor } from "./budget.ts";
import { reportProgress } from "./progress.ts";

const MAX_RUNS = 4;

export interface Operator {
  cwd: string;
  model: string | undefined;
  settings: Layer;
  systemPrompt: string | undefined;
}

export interface Outcome {
  result: RunResult;
  notes: string[];
}

export class Runs {
  readonly engine: LocalEngine;
  readonly #operator: Operator;
  /** Only these may be continued. Any other session has settings of its own, which may allow more. */
  readonly #started = new Set<string>();
  readonly #running = new Set<Promise<unknown>>();

  constructor(engine: LocalEngine, operator: Operator) {
    this.engine = engine;
    this.#operator = operator;
  }

  /** A session of the operator's directory. The home may hold those of other projects, which are not the caller's to read. */
  async find(reference: string): Promise<{ store: Store; row: SessionRow }> {
    const isId = /^session_[0-9a-f]{32}$/.test(reference);
    const found =
      isId && (await (await this.engine.existingStore())?.find(reference))?.length
        ? await this.engine.find(reference)
        : null;
    if (found !== null && realOrGiven(found.row.cwd) === realpathSync(this.#operator.cwd)) return found;
    throw badInput("this directory has no such session; give the whole session_id that agent_run returned");
  }

  #checkStarted(id: string): void {
    if (!this.#started.has(id))
      throw badInput(
        'only a session that this server has started can be continued; leave session_id out, or ask the user to run "lawful resume"',
      );
  }

  async #turn(
    open: () => Promise<OpenSession>,
    turn: (session: OpenSession) => Promise<unknown>,
    context: ServerContext,
  ): Promise<RunResult> {
    const { signal } = context.mcpReq;
    const session = await open();
    this.#started.add(session.id);
    const reported = reportProgress(session.id, session.watch(), context).catch(() => {});
    // If this fails, the session has failed or closed, and the turn says so.
    const cancel = (): void => void session.close().catch(() => {});
    signal.addEventListener("abort", cancel);
    try {
      signal.throwIfAborted();
      await turn(session);
    } finally {
      signal.removeEventListener("abort", cancel);
      await session.close();
      if (!signal.aborted) await reported;
    }
    return session.result();
  }

  #limited(work: () => Promise<RunResult>): Promise<RunResult> {
    if (this.#running.size >= MAX_RUNS) throw badInput(`${MAX_RUNS} runs are under way; wait for one to end`);
    const running = work().finally(() => this.#running.delete(running));
    this.#running.add(running);
    return running;
  }

  async run(
    given: BudgetArguments & { message: string; session_id?: string | null | undefined },
    context: ServerContext,
  ): Promise<Outcome> {
    const [{ session_id: id }, message] = [given, checkedMessage(given.message)];
    if (id) {
      this.#checkStarted(id);
      if (asksForBudget(given))
        throw badInput("a session keeps its budget; leave out the budget, or session_id");
      const open = () => this.engine.openSession(id);
      return {
        result: await this.#limited(() => this.#turn(open, (it) => it.run(message), context)),
        notes: [],
      };
    }
    const { settings, ...chosen } = this.#operator;
    const { layer, notes } = budgetFor(
      given,
      mergeLayers(layersOnDisk(this.engine.host.home, chosen.cwd), settings),
    );
    const open = () =>
      this.engine.createSession({ ...chosen, settings: mergeLayers(settings, layer) }, message);
    return { result: await this.#limited(() => this.#turn(open, (it) => it.resume(), context)), notes };
  }

  /** Only a turn that waits for an approval. Resuming one that a limit has ended would grant that limit again. */
  async resume(id: string, context: ServerContext): Promise<Outcome> {
    this.#checkStarted(id);
    const { store, row } = await this.find(id);
    const status = await this.engine.statusOf(store, row);
    if (status !== "waiting")
      throw badInput(
        `${id} waits for no approval, as its status is "${status}"; use session_result or agent_run`,
      );
    const open = () => this.engine.openSession(id);
    return { result: await this.#limited(() => this.#turn(open, (it) => it.resume(), context)), notes: [] };
  }

  /** To be called once the caller's requests are aborted. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#running);
    await this.engine.close();
  }
}
