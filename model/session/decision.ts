import { addUsage, type Usage } from "../common/usage.ts";
import type { UserCode } from "../policies/remembered.ts";
import { type Phase, type TurnEvent, turnStep } from "../turn/turn.ts";
import { evolve } from "./evolve.ts";
import { configOf } from "./lookup.ts";
import { newsIn, recordedCode, trackPast } from "./policy-past.ts";
import { updateTokenEstimate } from "./routes/token-estimate.ts";
import type { Funds } from "./schema/budgets.ts";
import type { Config } from "./schema/config.ts";
import type { Event } from "./schema/events.ts";
import type { Input } from "./schema/inputs.ts";
import type { Next, SessionState } from "./schema/state.ts";
import { countSpend } from "./spend-counts.ts";

/** The events of one decision so far, and the state that they lead to. It never outlives `decide`. */
export class Decision {
  readonly events: Event[] = [];
  readonly input: Input;
  readonly now: number;
  /** A new owner only records what a crash ended. It may not be able to run a task. */
  readonly startsNothing: boolean;
  state: SessionState;
  /** The input's, less what this decision has debited. */
  funds: Funds | undefined;

  readonly code: UserCode;
  /** Already in `state`. The first event assigns it. */
  readonly #news: Next | undefined;

  constructor(state: SessionState, input: Input, code?: UserCode) {
    const { type, now, funds } = input;
    this.input = input;
    this.#news = newsIn(state, input);
    this.state = this.#news ? { ...evolve(state, { next: this.#news }), sequence: state.sequence } : state;
    this.code = code ?? recordedCode(input.userAnswers);
    this.now = now;
    this.funds = funds;
    this.startsNothing = type === "open";
  }

  /** Also applies the event, so the routes that follow see its changes in `state`. */
  emit(event: Event): void {
    if (this.state.config?.compaction !== undefined) updateTokenEstimate(this.state, event);
    if (this.state.config?.spending !== undefined) countSpend(this.state, this.input, event);
    if (this.events.length === 0 && this.#news) {
      const { calls } = this.#news;
      event.next = {
        ...this.#news,
        ...event.next,
        ...(calls && { calls: { ...calls, ...event.next.calls } }),
      };
    }
    if (this.state.config?.policies !== undefined) trackPast(this.state, this.input, this.code, event);
    this.events.push(event);
    this.state = evolve(this.state, event);
  }

  get config(): Config {
    return configOf(this.state);
  }

  get turnId(): string {
    if (this.state.turnId === null) throw new Error("no turn has started");
    return this.state.turnId;
  }

  /** The sequence that the next event will have. */
  get nextSequence(): number {
    return this.state.sequence + 1;
  }

  phaseAfter(event: TurnEvent): Phase {
    const phase = turnStep(this.state.phase, event);
    if (phase === null) throw new Error(`${event} cannot happen while the turn is ${this.state.phase}`);
    return phase;
  }

  /** The totals after spending `usage`. */
  charge(usage: Usage | undefined): Next {
    if (usage === undefined) return {};
    return { usage: addUsage(this.state.usage, usage), turnUsage: addUsage(this.state.turnUsage, usage) };
  }
}
