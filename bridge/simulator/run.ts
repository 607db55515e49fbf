// One simulated run: a seed's scenario with crashes, then no faults until the turn is answered, then the checks.
import type Database from "better-sqlite3";
import { newId } from "../../engine/base/ids.ts";
import type { ChainLink } from "../../engine/core/chain.ts";
import type { Effect } from "../rig/actions.ts";
import { EngineInstance } from "../rig/engine-instance.ts";
import { type Home, journalOf } from "../rig/home.ts";
import { ASKED_TOOLS, type RigSettings } from "../rig/plan.ts";
import { withCommit } from "../rig/store.ts";
import { faultsIn } from "./audit.ts";
import { Dice } from "./dice.ts";
import { helpfulStep, type Step, settingsFrom, someStep } from "./scenario.ts";
import { Witness } from "./witness.ts";

/** Every fourth seed has the rules of long runs on, and needs more steps to fill its window. Every fifth has subagents. */
const LONG_RUN_EVERY = 4;
const CHILDREN_EVERY = 5;
/** In every seventh, a policy asks for approvals. */
const ASKS_EVERY = 7;
const SCENARIO_STEPS = { usual: 14, long: 36, parent: 24 };
const MOST_STEPS_TO_FINISH = 100;

export type Point = `${"before" | "after"} ${"commit" | Effect["kind"]}`;

interface RunOptions {
  home: Home;
  reader: Database.Database;
  seed: number;
  /** The number of the point at which to crash first, from 1. Null for a run without faults. */
  crashAt: number | null;
  /** After the first crash, each later point has one chance in this many to crash too, so recovery is hit as well. */
  laterCrashOdds: number;
}

export class Run {
  /** The points that were passed while a crash was possible, and those at which one came. */
  readonly points: Point[] = [];
  readonly crashes: Point[] = [];
  readonly #options: RunOptions;
  readonly #id = newId("session");
  readonly #dice: Dice;
  readonly #crashDice: Dice;
  readonly #settings: RigSettings;
  readonly #witness: Witness;
  readonly #posted: string[] = [];
  #life: EngineInstance;
  #faultsAreOver = false;

  constructor(options: RunOptions) {
    this.#options = options;
    this.#dice = new Dice(`${options.seed}`);
    this.#crashDice = new Dice(`${options.seed} ${options.crashAt}`);
    this.#settings = settingsFrom(
      this.#dice,
      options.seed % LONG_RUN_EVERY === 0,
      options.seed % CHILDREN_EVERY === 0,
    );
    if (options.seed % ASKS_EVERY === 0) this.#settings.asks = true;
    this.#witness = new Witness(options.reader, this.#id, this.#settings.asks ? ASKED_TOOLS : []);
    this.#life = this.#newLife();
  }

  /** Whether the engine lives through this point. */
  #survives(point: Point): boolean {
    if (this.#life.hasCrashed || this.#faultsAreOver) return !this.#life.hasCrashed;
    const isChosen = this.points.push(point) === this.#options.crashAt;
    if (!isChosen && !(this.crashes.length > 0 && this.#crashDice.oneIn(this.#options.laterCrashOdds)))
      return true;
    this.crashes.push(point);
    this.#life.crash();
    return false;
  }

  #newLife(): EngineInstance {
    const { folder, store } = this.#options.home;
    return new EngineInstance({
      id: this.#id,
      folder,
      settings: this.#settings,
      store: withCommit(store, async (appends) => {
        if (!this.#survives("before commit")) throw new Error("crashed before the commit");
        await store.commit(appends);
        if (!this.#survives("after commit")) throw new Error("crashed after the commit");
      }),
      onApproval: (work) => this.#witness.approved.add(work),
      onEffect: (effect) => {
        if (!this.#survives(`before ${effect.kind}`)) return;
        this.#witness.see(effect);
        this.#survives(`after ${effect.kind}`);
      },
    });
  }

  async #settle(): Promise<void> {
    await this.#life.settle();
    while (this.#life.hasCrashed) {
      await this.#life.end();
      this.#life = this.#newLife();
      await this.#life.begin();
      await this.#life.runtime.inbox.read();
      await this.#life.settle();
    }
  }

  async #take(step: Step): Promise<void> {
    const life = this.#life;
    if (step.kind === "ring") {
      life.clock.slipTo(life.clock.nextTimer + step.lateMs);
      life.clock.wakeDue();
    } else if (step.kind === "post") {
      const text = `Note ${this.#posted.length}.`;
      this.#posted.push(text);
      await this.#options.home.store.post(this.#id, { key: text, text });
      await life.runtime.inbox.read();
    } else {
      life.perform(step);
    }
  }

  async #playScenario(): Promise<void> {
    await this.#life.begin();
    await this.#settle();
    // The first read loads the codec, which would make a rewind slower in one run than in the next.
    await journalOf(this.#options.home, this.#id);
    const { longRun, children, asks } = this.#settings;
    const steps = SCENARIO_STEPS[longRun ? "long" : children || asks ? "parent" : "usual"];
    for (let count = 0; count < steps; count++) {
      await this.#take(someStep(this.#life, this.#dice));
      // Now and then the next step comes while this one is still being committed.
      if (this.#life.hasCrashed || !this.#dice.oneIn(5)) await this.#settle();
    }
    await this.#settle();
  }

  async #finish(): Promise<void> {
    this.#faultsAreOver = true;
    for (let count = 0; count < MOST_STEPS_TO_FINISH; count++) {
      const step = helpfulStep(this.#life);
      if (step === null) return;
      await this.#take(step);
      await this.#settle();
    }
    throw new Error(`the run had not finished ${MOST_STEPS_TO_FINISH} steps after the faults stopped`);
  }

  /** Resolves to the journal, or rejects with all that was wrong. */
  async play(): Promise<ChainLink[]> {
    const { faults } = this.#witness;
    try {
      await this.#playScenario();
      await this.#finish();
    } catch (error) {
      faults.push(String(error));
    }
    await this.#life.end();
    const links = await journalOf(this.#options.home, this.#id);
    faults.push(...(await faultsIn(links, this.#posted)));
    if (faults.length > 0) throw new Error([...new Set(faults)].join("; "));
    return links;
  }
}
