// The rules trust each fact of an input. This reads the facts again, wherever the journal holds their source.
import { isDeepStrictEqual } from "node:util";
import { readUnder } from "../../../model/output/window.ts";
import { RULES_VERSION } from "../../../model/session/decide.ts";
import { evolve, NEW_SESSION } from "../../../model/session/evolve.ts";
import { modelOf } from "../../../model/session/lookup.ts";
import type { Input, InputOf, SetupAndConfig } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { messageOf } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import type { ChainLink } from "../../core/chain.ts";
import type { AuditFinding } from "../findings.ts";
import { reportsIn } from "../reports.ts";
import { checkConfig, checkMounts } from "./config.ts";
import { checkBill, FundsCheck, type JournaledCost } from "./funds.ts";
import { checkPaths, checkSuite } from "./lists.ts";
import { checkEqual, checkRange, type Mismatch, type TextOf } from "./mismatch.ts";
import { checkFingerprint, checkImages, checkOutput, checkTextSizes } from "./outputs.ts";
import { PolicyCheck } from "./policies.ts";
import { checkIntent, checkNestedCall, checkReply, checkSummary } from "./replies.ts";
import { type JournaledSetup, readSetup } from "./setup.ts";

function setupIn(input: Input): SetupAndConfig | null {
  if (input.type === "fork") return input.latest;
  return input.type === "create" || input.type === "configure" ? input : null;
}

/** The events that start work under the Config in force. */
const STARTS = [
  "output.message.started",
  "tool.started",
  "job.started",
  "verify.started",
  "context.summarizing",
];

function textsOf({ texts }: ChainLink): TextOf {
  return ({ $text }) => texts.get($text) ?? "";
}

/** A text that the engine wrote as JSON of a certain shape is not that. */
function unreadable(error: unknown): Mismatch {
  const message = `its texts cannot be read as the engine writes them (${clip(oneLine(messageOf(error)), 200)})`;
  return { rule: "session", path: "", message, recorded: undefined, derived: undefined };
}

export class FactCheck {
  /** How many facts had a source that was masked, or was no text. */
  masked = 0;
  readonly policies: PolicyCheck;
  readonly #hasTexts: boolean;
  readonly #funds = new FundsCheck();
  #state: SessionState = NEW_SESSION;
  #now = 0;
  /** Null without texts, and after a setup that cannot be read. */
  #setup: JournaledSetup | null = null;
  /** What is wrong with a Config that was carried over, which matters only once work starts under it. */
  #carriedMismatches: Mismatch[] = [];
  #pricing: typeof import("../../features/budgets/pricing.ts") | undefined;
  /** The arguments of the open calls, which a later setup must read again. */
  #arguments = new Map<string, string>();
  /** What the running internal task, a summary or a test run, was started with. */
  #task: { model?: string; roster?: string | undefined } = {};

  constructor(hasTexts: boolean, mayRunCode = false) {
    this.policies = new PolicyCheck(mayRunCode);
    this.#hasTexts = hasTexts;
  }

  /** To be awaited before `see`, for a record that has a setup. Most have none, and need not wait. */
  setUp(link: ChainLink): Promise<Mismatch[]> | null {
    const recorded = this.#hasTexts ? setupIn(link.record.input) : null;
    return recorded && this.#checkSetup(link, recorded).catch((error) => [unreadable(error)]);
  }

  async #checkSetup(link: ChainLink, recorded: SetupAndConfig): Promise<Mismatch[]> {
    const { input, rules } = link.record;
    const earlier = this.#setup;
    this.#setup = null;
    const setup = await readSetup(recorded, textsOf(link));
    this.#setup = setup;
    if (Object.keys(setup.settings.prices).length > 0)
      this.#pricing ??= await import("../../features/budgets/pricing.ts");
    const ofPolicies = await this.policies.setUp(recorded.config, this.#state, textsOf(link));
    const found = await checkConfig(rules, setup);
    if (input.type === "create") return [...found, ...ofPolicies, ...checkMounts(setup)];
    // A fork copies a Config that any release may have made, and an import keeps one while it drops settings.
    // The next resume makes it anew.
    const isCarried =
      input.type === "fork" ||
      isDeepStrictEqual({ ...setup.config, origin: 0 }, { ...earlier?.config, origin: 0 });
    this.#carriedMismatches = isCarried ? found.splice(0) : [];
    found.push(...ofPolicies);
    if (input.type !== "configure") return found;
    const ofCalls = Object.entries(this.#state.calls).flatMap(([id, { name, intent }]) => {
      const readAgain = input.intents?.[id];
      const call = {
        path: `intents.${id}`,
        name,
        arguments: this.#arguments.get(id) ?? "",
        intent: readAgain ?? intent,
      };
      return this.#arguments.has(id) ? checkIntent(call, setup, readAgain ? rules : null) : [];
    });
    return [...found, ...ofCalls];
  }

  #costOf(model: string | undefined): JournaledCost {
    const [prices, pricing] = [this.#setup?.settings.prices ?? {}, this.#pricing];
    if (model === undefined || pricing === undefined || !Object.hasOwn(prices, model)) return undefined;
    return (usage) => pricing.costOf(model, usage, prices, new Date(0)) ?? 0;
  }

  #checkCharges(input: InputOf<"reply" | "failure" | "summary">): Mismatch[] {
    const model = input.type === "summary" ? this.#task.model : modelOf(this.#state);
    const { unpriced = [] } = input.funds ?? {};
    const fact = { rule: "budget", path: "funds.unpriced", source: "the journaled prices" };
    return [
      ...checkBill(input, this.#costOf(model), Boolean(this.#state.config?.spending?.limit)),
      ...checkEqual(
        fact,
        unpriced,
        unpriced.filter((name) => this.#costOf(name) === undefined),
      ),
    ];
  }

  #checkTexts(link: ChainLink, setup: JournaledSetup): Mismatch[] {
    const { input, rules } = link.record;
    const textOf = textsOf(link);
    switch (input.type) {
      case "reply":
        return checkReply(input, setup, rules, textOf);
      case "nested_call":
        return checkNestedCall(input, setup, rules, textOf);
      case "end":
        return rules === RULES_VERSION ? checkFingerprint(input, textOf) : [];
      case "summary":
        return checkSummary(input, textOf);
      case "tree":
        return checkPaths("changes", "differences", input.differences, input.paths, textOf);
      case "undo":
        return checkPaths("undo", "facts", input.facts, input.paths, textOf);
      case "suite":
        return checkSuite(input, this.#task.roster, setup, textOf);
      case "report": {
        const { handBack } = input.child;
        return handBack
          ? checkPaths("merge", "child.handBack.facts", handBack.facts, handBack.paths, textOf)
          : [];
      }
      default:
        return [];
    }
  }

  #check(link: ChainLink): Mismatch[] {
    const { input } = link.record;
    const found = checkRange({ rule: "session", path: "now", source: "the record before it" }, input.now, {
      least: this.#now,
    });
    found.push(...this.#funds.check(input));
    if ("usage" in input && this.#state.config !== null) found.push(...this.#checkCharges(input));
    if (!this.#hasTexts) return found;
    if (this.#carriedMismatches.length > 0 && link.record.events.some(({ type }) => STARTS.includes(type)))
      found.push(...this.#carriedMismatches.splice(0));

    const textOf = textsOf(link);
    found.push(...this.policies.check(input, this.#state, this.#arguments, textOf));
    checkTextSizes(input, textOf, found);
    if (input.type === "create" || input.type === "message")
      found.push(...checkImages(input.message?.images ?? [], { rule: "mail", path: "message" }, textOf));
    for (const { report, limits } of reportsIn(link, this.#state))
      found.push(...checkOutput(report, readUnder(limits, report.output) ? limits : null, textOf));
    return this.#setup === null ? found : [...found, ...this.#checkTexts(link, this.#setup)];
  }

  #advance({ record, texts }: ChainLink): void {
    this.#funds.see(record);
    this.#now = record.input.now;
    for (const event of record.events) {
      const { type, data, next } = event;
      this.#state = evolve(this.#state, event);
      if (type === "context.summarizing") this.#task = { model: data.model };
      if (type === "verify.started") this.#task = { roster: data.roster && texts.get(data.roster.$text) };
      for (const id in next.calls) {
        const text = texts.get(next.calls[id]?.arguments.$text ?? "");
        if (text === undefined) this.#arguments.delete(id);
        else this.#arguments.set(id, text);
      }
    }
  }

  /** `setupMismatches` is what `setUp` returned. A record that cannot be derived again only updates the state. */
  see(link: ChainLink, setupMismatches: Mismatch[], isDerivable: boolean): AuditFinding[] {
    let mismatches: Mismatch[] = [];
    try {
      if (isDerivable) mismatches = [...setupMismatches, ...this.#check(link)];
    } catch (error) {
      mismatches = [...setupMismatches, unreadable(error)];
    }
    this.#advance(link);

    const findings: AuditFinding[] = [];
    for (const { isMasked, path, message, ...values } of mismatches) {
      const place = { sequence: link.after.sequence + 1, kind: "diverged" } as const;
      const where = path === "" ? "input" : `input.${path}`;
      if (isMasked) this.masked += 1;
      else
        findings.push({
          ...place,
          ...values,
          message: `a fact does not follow from the journal: ${message}`,
          path: where,
        });
    }
    return findings;
  }
}
