// Other compaction settings. Measuring the context changes no request, so only what a pass would do counts.
import { isDeepStrictEqual } from "node:util";
import { promptTokens } from "../../../model/common/usage.ts";
import { triggerOf } from "../../../model/limits/compaction.ts";
import { modelOf } from "../../../model/session/lookup.ts";
import { type Compaction, UNMEASURED } from "../../../model/session/schema/compaction.ts";
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { isLayer, type Layer } from "../../base/settings/check.ts";
import { compactionRules } from "../../base/settings/compaction.ts";
import { mergeLayers } from "../../base/settings/layers.ts";
import { Settings } from "../../base/settings/schema.ts";
import type { ChainLink } from "../../core/chain.ts";
import { windowsOf } from "../../session/config.ts";
import { sequenceAt } from "../decisions.ts";
import type { Divergence } from "./divergence.ts";

/** Where the journal has only the provider's count, the engine's own estimate may lie this far from it. */
const ESTIMATE_MARGIN = 0.75;

/** The settings of one stretch of a session, from one setup to the next. */
export interface TriedCompaction {
  /** Undefined if compaction would be off. */
  rules: Compaction | undefined;
  changesInstructions: boolean;
}

export function triesCompaction(layer: Layer): boolean {
  return "compaction" in layer || "contextWindow" in layer;
}

function settingsIn(layer: unknown): Settings | undefined {
  if (!isLayer(layer)) return undefined;
  const { compaction, contextWindow, fallbackModels } = layer;
  return Settings.safeParse({ compaction, contextWindow, fallbackModels }).data;
}

function instructionsOf({ compaction }: Settings): unknown {
  return compaction === "off" ? null : { ...compaction.summarization, model: null };
}

/** Null if the journal lacks the session's settings, as a redacted one does. */
export async function compactionUnder(
  layer: Layer,
  chosen: string | undefined,
  { model, compaction: recordedRules }: { model: string; compaction?: Compaction | undefined },
): Promise<TriedCompaction | null> {
  const given: unknown = chosen === undefined ? null : JSON.parse(chosen);
  if (!isLayer(given)) return null;
  const base = recordedRules === undefined ? { ...given, compaction: "off" } : given;
  const [recorded, tried] = [settingsIn(base), settingsIn(mergeLayers(base, layer))];
  if (recorded === undefined || tried === undefined) return null;
  if (tried.compaction === "off") return { rules: undefined, changesInstructions: false };
  const windows = {
    ...(await windowsOf(model, tried, {})),
    ...(!("contextWindow" in layer) && recordedRules?.windows),
  };
  return {
    rules: compactionRules(tried.compaction, windows),
    changesInstructions: !isDeepStrictEqual(instructionsOf(recorded), instructionsOf(tried)),
  };
}

/** Without proactive compaction, the context is measured only when its size is unknown. */
function wouldMeasure(rules: Compaction | undefined, { contextTokens = UNMEASURED }: SessionState): boolean {
  return rules !== undefined && (rules.proactive || contextTokens === UNMEASURED);
}

/** The rules under which to decide this input. Where they could only add or drop a measurement, the recorded ones serve. */
export function compactionFor(
  input: Input,
  state: SessionState,
  { rules }: TriedCompaction,
): Compaction | undefined {
  const isOverflow = input.type === "failure" && input.failure.kind === "overflow";
  const decidesPass = input.type === "summary" || (input.type === "outline" && wouldMeasure(rules, state));
  return isOverflow || decidesPass ? rules : state.config?.compaction;
}

function sizeDivergence({ record: { input } }: ChainLink, state: SessionState, rules: Compaction) {
  if (input.type !== "reply" && input.type !== "failure") return null;
  const recorded = state.config?.compaction;
  const model = modelOf(state);
  const triggerUnder = ({ windows, percent }: Compaction) =>
    triggerOf(Math.min(windows[model] ?? 0, state.windows?.[model] ?? Number.POSITIVE_INFINITY), percent);
  const trigger = triggerUnder(rules);
  if (recorded !== undefined && !rules.proactive) return null;
  if (recorded?.proactive && trigger >= triggerUnder(recorded)) return null;

  if (input.contextTokens !== undefined) {
    const message = `the session would have compacted the context before this request of ${input.contextTokens} tokens, as the trigger is ${trigger}`;
    return input.contextTokens > trigger ? { certain: true, message } : null;
  }
  const counted = input.usage === undefined ? 0 : promptTokens(input.usage);
  const isSmall = counted > 0 ? counted <= trigger * ESTIMATE_MARGIN : input.request.bytes <= trigger;
  const message = `the session may have compacted the context before this request, as the trigger is ${trigger} tokens; compaction was off, so the journal does not hold the engine's estimate`;
  return isSmall ? null : { certain: false, message };
}

/** The differences that deciding the input again does not show. `state` is the recorded one. */
export function compactionDivergence(
  link: ChainLink,
  state: SessionState,
  tried: TriedCompaction,
): Divergence | null {
  const { input, events } = link.record;
  const { rules } = tried;
  const at = (index: number) => ({ sequence: sequenceAt(link, index), rule: "compaction" });
  if (input.type === "outline" && !wouldMeasure(rules, state)) {
    const index = events.findIndex(
      ({ type, rule }) =>
        type !== "context.measured" &&
        type !== "context.measuring" &&
        (rule === "compaction" || rule === "summary"),
    );
    const message = "the session would have sent the context as it was, without compacting it";
    return index < 0 ? null : { certain: true, ...at(index), message };
  }
  const asking = events.findIndex(({ type }) => type === "context.summarizing");
  if (asking >= 0 && tried.changesInstructions)
    return { certain: true, ...at(asking), message: "the summariser would have had other instructions" };
  const bySize = rules && sizeDivergence(link, state, rules);
  return bySize ? { ...at(0), ...bySize } : null;
}
