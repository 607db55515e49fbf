// Holds a tree of sessions to some policies, whether or not it ran under them, by the plain definitions of their conditions.
import {
  applies,
  type Call,
  conditionHolds,
  type History,
  type HistoryStep,
  historyAfter,
  historyIn,
  NO_HISTORY,
  type Reader,
} from "../../../laws/session/policy-history.ts";
import { compile } from "../../../model/policies/compile.ts";
import type { NamedPolicy } from "../../../model/policies/definition.ts";
import { atomTruth, type CallFacts } from "../../../model/policies/facts.ts";
import { leavesOf } from "../../../model/policies/formula.ts";
import { REASONS } from "../../../model/policies/reasons.ts";
import { type UserCode, userCodeOf } from "../../../model/policies/remembered.ts";
import type { CompiledPolicy, Machine, PolicyRules } from "../../../model/policies/rules.ts";
import type { Truth } from "../../../model/policies/truth.ts";
import { counts as isCounted } from "../../../model/session/judged-calls.ts";
import { policiesOn } from "../../../model/session/routes/programs.ts";
import { badInput } from "../../base/errors.ts";
import type { JournalSource } from "../../core/source.ts";
import { refTo } from "../../core/texts.ts";
import type { Findings } from "../findings.ts";
import { type Entry, readHistory } from "./tree-history.ts";

type EntryOf<Type> = Extract<Entry, { type: Type }>;

const HOLDS = { yes: "holds", no: "does not hold", unknown: "may hold" };

const atomsOf = ({ yes = [], unknown = {} }: CallFacts): string[] => [...yes, ...Object.keys(unknown)];

function placeOf({ at: { sequence, child_id, child_sequence } }: Entry): string {
  return child_id === undefined ? `event ${sequence}` : `event ${child_sequence} of ${child_id}`;
}

class PolicyAudit {
  readonly #rules: PolicyRules;
  readonly #code: UserCode;
  readonly #texts: ReadonlyMap<string, string>;
  readonly #found: Findings;
  readonly #calls = new Map<string, EntryOf<"call">>();
  /** The running calls that may write unseen. */
  readonly #unseen = new Set<EntryOf<"call">>();
  /** For each condition, the entry that last changed what is known of it. */
  readonly #causes = new Map<string, Entry>();
  /** For each call, what the conditions said before it was counted. */
  readonly #answers = new Map<string, Record<string, Truth>>();
  #history: History = NO_HISTORY;

  constructor(rules: PolicyRules, code: UserCode, texts: ReadonlyMap<string, string>, found: Findings) {
    this.#rules = rules;
    this.#code = code;
    this.#texts = texts;
    this.#found = found;
  }

  #readerAt({ directory }: Entry, conditions = this.#rules.conditions): Reader {
    return { rules: { ...this.#rules, conditions }, code: this.#code, directory };
  }

  #moveTo(history: History, entry: Entry): void {
    const partsOf = ({ counts, latest, memories }: History, id: string) => [
      counts[id],
      latest[id + entry.directory],
      memories[id],
    ];
    for (const id of Object.keys(this.#rules.conditions)) {
      const before = partsOf(this.#history, id);
      if (partsOf(history, id).some((part, at) => part !== before[at])) this.#causes.set(id, entry);
    }
    this.#history = history;
  }

  #take(step: HistoryStep, entry: Entry, conditions?: PolicyRules["conditions"]): void {
    this.#moveTo(historyAfter(this.#readerAt(entry, conditions), this.#history, step), entry);
  }

  #conditionInWords(id: string, truth: Truth): string {
    const machine = this.#rules.conditions[id] as Machine;
    const cause = this.#causes.get(id);
    const [least, most] = this.#history.counts[id] ?? [0, 0];
    const count =
      machine.type === "atLeast" && most > 0
        ? `counted ${least === most ? least : `${least} to ${most}`}; last `
        : "";
    const since = cause ? `${count}at ${placeOf(cause)}: ${cause.words}` : "no such call had started";
    return `${this.#texts.get(machine.label.$text)} ${HOLDS[truth]} (${since})`;
  }

  #report(
    policy: CompiledPolicy,
    truth: Truth,
    { id, facts }: Call,
    entry: Entry,
    answers: Record<string, Truth>,
  ): void {
    const matched = leavesOf(policy.match).flatMap((atom) => {
      const label = this.#texts.get(this.#rules.atoms[atom]?.$text ?? "");
      const why = facts.unknown?.[atom];
      if (why !== undefined)
        return `may match ${label}${entry.type === "call" ? ` (${REASONS[why].replace(/\..*/s, "")})` : ""}`;
      return atomTruth(facts, atom) === "yes" ? `matches ${label}` : [];
    });
    const conditions = Object.entries(answers).map(([condition, it]) =>
      this.#conditionInWords(condition, it),
    );
    const unapproved = policy.effect === "ask" ? ["nobody approved it"] : [];
    const known = [
      `${entry.words} ${matched.join(" and ") || "matches it"}`,
      ...conditions,
      ...unapproved,
    ].join(", and ");
    const { child_id, child_sequence } = entry.at;
    const where =
      child_id === undefined ? "" : `in the subagent ${child_id}, at its event ${child_sequence}: `;
    const law = `${policy.name} (${this.#texts.get(policy.says.$text)})`;
    const about = { ...entry.at, law: policy.name, ...(id && { tool_call_id: id }) };
    if (truth === "yes")
      this.#found.add({
        ...about,
        kind: "law_broken",
        rule: "verdict",
        message: `${where}${law} is broken: ${known}`,
      });
    else
      this.#found.doubt({
        ...about,
        message: `${where}the journal cannot tell whether ${law} is broken: ${known}`,
      });
  }

  /** Gives what the conditions said. */
  #judge(
    policies: readonly CompiledPolicy[],
    call: Call,
    entry: Entry,
    isApproved: boolean,
  ): Record<string, Truth> {
    const reader = this.#readerAt(entry);
    const earlier = this.#answers.get(call.id);
    const all: Record<string, Truth> = {};
    for (const policy of policies) {
      const answers: Record<string, Truth> = {};
      const truth = applies(policy, call.facts, (id) => {
        const isUntimed = entry.type === "write" && !entry.isTimed;
        answers[id] = isUntimed
          ? "unknown"
          : (earlier?.[id] ?? conditionHolds(reader, this.#history, id, policy, call));
        return answers[id];
      });
      if (truth !== "no" && !(isApproved && policy.effect === "ask"))
        this.#report(policy, truth, call, entry, answers);
      Object.assign(all, answers);
    }
    return all;
  }

  #start(entry: EntryOf<"call">): void {
    for (const writer of this.#unseen) {
      const words = `${writer.words} was still running, and no checkpoint was taken`;
      this.#take({ type: "changed", by: writer.id, isSure: false }, { ...writer, words });
    }
    // A call that runs again after a crash has been judged and counted.
    if (this.#calls.has(entry.id)) return;
    const answers = Object.entries(this.#judge(this.#rules.policies, entry, entry, entry.isApproved));
    const before = this.#history;
    this.#take({ ...entry, type: "started" }, entry);
    const { counts, memories } = this.#history;
    const counting = answers.filter(
      ([id]) => counts[id] !== before.counts[id] || memories[id] !== before.memories[id],
    );
    if (counting.length > 0) this.#answers.set(entry.id, Object.fromEntries(counting));
    this.#calls.set(entry.id, entry);
    if (entry.isUnseen) this.#unseen.add(entry);
  }

  /** It is judged with the facts of its call, by the policies and conditions that ask about what is new in it. */
  #write(entry: EntryOf<"write">): void {
    const calls = entry.by.flatMap((id) => this.#calls.get(id) ?? []);
    const news = atomsOf(entry.facts).filter((atom) => !calls.some(({ facts }) => facts.yes?.includes(atom)));
    const { yes = [], unknown } = entry.by.length === 1 ? (calls[0]?.facts ?? {}) : {};
    const facts = {
      ...entry.facts,
      yes: [...yes, ...(entry.facts.yes ?? [])],
      unknown: { ...unknown, ...entry.facts.unknown },
    };
    const call = { id: entry.by[0] ?? "", facts };
    const asksAbout = (...matches: CompiledPolicy["match"][]) =>
      matches.flatMap(leavesOf).some((atom) => news.includes(atom));
    const policies = this.#rules.policies.filter(({ match }) => asksAbout(match));
    this.#judge(
      policies,
      call,
      entry,
      calls.some(({ isApproved }) => isApproved),
    );
    const counting = Object.entries(this.#rules.conditions).filter(([, machine]) =>
      machine.type === "remember"
        ? asksAbout(...machine.watches)
        : machine.type === "atLeast" && asksAbout(machine.match),
    );
    this.#take({ type: "started", ...call }, entry, Object.fromEntries(counting));
  }

  #program(entry: EntryOf<"program">): void {
    const { id, facts, named } = entry;
    // Its call's answers are from before the call was counted, so it is judged under no call's id.
    this.#judge(policiesOn(this.#rules, entry), { id: "", facts }, entry, false);
    const counting = Object.entries(this.#rules.conditions).filter(([, it]) => isCounted(it, facts, named));
    this.#take({ type: "started", id, facts }, entry, Object.fromEntries(counting));
  }

  /** Anything may have happened. */
  #unknownHistory({ directory }: Entry): History {
    const { counts, latest, memories } = structuredClone(this.#history) as {
      [Part in keyof History]: Record<string, History[Part][string]>;
    };
    for (const [id, machine] of Object.entries(this.#rules.conditions)) {
      if (machine.type === "atLeast") counts[id] = [counts[id]?.[0] ?? 0, machine.count];
      else if (machine.type === "passed")
        latest[id + directory] = { call: null, hasEnded: true, isInDoubt: true };
      else memories[id] = null;
    }
    return { counts, latest, memories };
  }

  see(entry: Entry): void {
    if (entry.type === "call") this.#start(entry);
    else if (entry.type === "program") this.#program(entry);
    else if (entry.type === "write") this.#write(entry);
    else if (entry.type === "changed") this.#take(entry, entry);
    else if (entry.type === "gap")
      this.#moveTo(entry.memory ? historyIn(entry.memory) : this.#unknownHistory(entry), entry);
    else {
      const call = this.#calls.get(entry.id);
      if (call === undefined) return;
      this.#unseen.delete(call);
      this.#take({ ...entry, type: "ended", facts: call.facts }, entry);
    }
  }
}

/** Adds to `found` each call and write of the tree that breaks a policy, or of which its journals cannot tell. */
export async function auditPolicies(
  source: JournalSource,
  policies: readonly NamedPolicy[],
  found: Findings,
): Promise<void> {
  if (source.redacted)
    throw badInput("a redacted journal has no arguments for policies to read; export it without --redact");
  const texts = new Map<string, string>();
  const compiled = compile(policies, (text) => {
    const ref = refTo(text.toWellFormed());
    texts.set(ref.$text, text);
    return ref;
  });
  const blind = { scripts: 0, masked: 0 };
  const { entries } = await readHistory(source, compiled, blind);
  const audit = new PolicyAudit(compiled.rules, userCodeOf(compiled.remembered), texts, found);
  for (const entry of entries) audit.see(entry);
  found.skip("scripts", blind.scripts);
  found.skip("facts", blind.masked);
}
