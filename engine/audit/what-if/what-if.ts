// Finds the first decision that other settings would have changed. Up to there the two runs are the same,
// so each recorded state serves for both. After it the journal says nothing of the other run.

import { limitsOf } from "../../../model/session/lookup.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { Layer } from "../../base/settings/check.ts";
import { type CommandPolicy, commandPolicyOf } from "../../base/settings/policy.ts";
import { Settings } from "../../base/settings/schema.ts";
import type { ChainLink } from "../../core/chain.ts";
import type { Findings } from "../findings.ts";
import { reportsIn } from "../reports.ts";
import { alarmAfter, alarmBefore } from "./alarms.ts";
import { TriedBudgets } from "./budgets.ts";
import { denialsIn, denied, withDenials } from "./commands.ts";
import {
  compactionDivergence,
  compactionFor,
  compactionUnder,
  type TriedCompaction,
  triesCompaction,
} from "./compaction.ts";
import { decisionDivergence } from "./decisions.ts";
import type { Divergence } from "./divergence.ts";
import { attemptEndIn, guardDivergences } from "./guards.ts";
import { artifactDivergence, windowDivergence } from "./outputs.ts";
import { artifactCapIn, checkTriable, configUnder, flagsOf } from "./settings.ts";
import { subagentWaitDivergence } from "./subagent-waits.ts";
import { testRunDivergence } from "./tests.ts";

type Tried = SessionState & { config: Config };

export class WhatIf {
  readonly #layer: Layer;
  readonly #found: Findings;
  /** Null without `denyCommands`. */
  readonly #policy: CommandPolicy | null;
  /** The pattern that would have denied each call of the latest reply. */
  #denials = new Map<string, string>();
  #configs: { recorded: Config; tried: Config } | null = null;
  #recordedArtifactCap: number | null = null;
  readonly #budgets: TriedBudgets;
  #compaction: TriedCompaction | null = null;
  /** The time of the last input. */
  #now = 0;
  #hasDiverged = false;
  /** The sequence from which the model would have read other advice. */
  #adviceMovedAt: number | null = null;

  static async open(layer: Layer, found: Findings): Promise<WhatIf> {
    checkTriable(layer);
    const layers = [Settings.shape.policy.parse(layer.policy)].flat();
    const hasPatterns = layers.some(({ denyCommands }) => denyCommands.length > 0);
    return new WhatIf(layer, found, hasPatterns ? await commandPolicyOf(layers) : null);
  }

  private constructor(layer: Layer, found: Findings, policy: CommandPolicy | null) {
    this.#layer = layer;
    this.#found = found;
    this.#budgets = new TriedBudgets(layer);
    this.#policy = policy;
  }

  /** `today` are the events of today's rules under the recorded settings. */
  async see(link: ChainLink, before: SessionState, today: readonly Event[]): Promise<void> {
    const tried = this.#tried(before);
    if (tried !== null) this.#report(this.#divergencesAt(link, before, tried, today));

    this.#now = link.record.input.now;
    for (const { type, data, next } of link.record.events) {
      if (type !== "session.created" && type !== "session.configured") continue;
      const chosen = link.texts.get(data.settings.$text);
      this.#recordedArtifactCap = artifactCapIn(chosen);
      if (!triesCompaction(this.#layer) || !next.config) continue;
      this.#compaction = await compactionUnder(this.#layer, chosen, next.config);
      const message =
        "the context may have been compacted otherwise; the journal lacks the session's settings";
      if (this.#compaction === null && !this.#hasDiverged)
        this.#report([{ certain: false, sequence: link.after.sequence + 1, rule: "compaction", message }]);
    }
  }

  end(last: SessionState): void {
    const tried = this.#tried(last);
    if (tried !== null) this.#report(this.#afterLastRecord(last, tried));
  }

  /** The same state under the other settings, or null if there is nothing to compare. */
  #tried(state: SessionState): Tried | null {
    const recorded = state.config;
    if (recorded === null || this.#hasDiverged) return null;
    if (this.#configs?.recorded !== recorded)
      this.#configs = { recorded, tried: configUnder(this.#layer, recorded) };
    const calls = Object.entries(state.calls).map(([id, call]) => [id, denied(call, this.#denials.get(id))]);
    return { ...state, config: this.#configs.tried, calls: Object.fromEntries(calls) };
  }

  /** An engine that dies leaves no record of when, so what it had in flight ran for an unknown time. */
  #afterLastRecord(state: SessionState, tried: Tried): (Divergence | null)[] {
    const end = { sequence: state.sequence, now: null, failure: null };
    return [
      testRunDivergence(state, tried, null),
      alarmAfter(state, tried, this.#now),
      ...guardDivergences(state, tried.config.rules, end),
    ];
  }

  #divergencesAt(
    link: ChainLink,
    before: SessionState,
    tried: Tried,
    today: readonly Event[],
  ): (Divergence | null)[] {
    const { input } = link.record;
    const { patterns, doubt } = denialsIn(link, this.#policy);
    if (input.type === "reply") this.#denials = patterns;
    const compaction = this.#compaction;
    const config = compaction
      ? { ...tried.config, compaction: compactionFor(input, before, compaction) }
      : tried.config;
    const triedInput = this.#budgets.inputUnder(withDenials(input, patterns), before, config);
    const decided = decisionDivergence(link, { before, today }, { ...tried, config }, triedInput);
    // What was in flight at a fork stayed with its source.
    if (input.type === "fork") return [decided];
    if (input.type === "open") return [...this.#afterLastRecord(before, tried), decided];

    const divergences = [testRunDivergence(before, tried, input), alarmBefore(link, before, tried), doubt];
    divergences.push(
      this.#budgets.doubtAt(link, config),
      compaction && compactionDivergence(link, before, compaction),
    );
    const end = attemptEndIn(input, before.sequence + 1);
    if (end !== null) divergences.push(...guardDivergences(before, tried.config.rules, end));
    divergences.push(decided, subagentWaitDivergence(link, before, tried.config));
    const { artifactMaxBytes } = this.#layer;
    for (const used of reportsIn(link, before)) {
      divergences.push(
        windowDivergence(used, limitsOf(tried.config, used.work), link.texts.get(used.report.text.$text)),
      );
      if (typeof artifactMaxBytes === "number")
        divergences.push(artifactDivergence(used, this.#recordedArtifactCap, artifactMaxBytes));
    }
    return divergences;
  }

  #report(divergences: (Divergence | null)[]): void {
    const inOrder = divergences
      .filter((divergence) => divergence !== null)
      .sort((one, other) => one.sequence - other.sequence);
    for (const { certain, movesAdvice, sequence, rule, message: words, ...values } of inOrder) {
      const movedAt = this.#adviceMovedAt;
      // Each state is the recorded one, which does not know of the other advice and would give it again.
      if (movesAdvice && movedAt !== null) continue;
      if (movesAdvice) this.#adviceMovedAt = sequence;
      const proviso = movedAt === null ? "" : ` (if the model had replied as it did after event ${movedAt})`;
      const message = `with ${flagsOf(this.#layer).join(" and ")}, ${words}${proviso}`;
      if (certain) {
        this.#found.add({ sequence, kind: "diverged", rule, message, what_if: true, ...values });
        this.#hasDiverged = true;
        return;
      }
      this.#found.doubt({ sequence, message });
    }
  }
}
