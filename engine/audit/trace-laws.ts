// A user's laws, loaded from files and asked of each journaled event.
import path from "node:path";
import { inspect } from "node:util";
import { lawsAmong, UNUSABLE } from "../../laws/exported.ts";
import type { NamedRecordLaw } from "../../laws/session/trace.ts";
import { abandonsWhatIsOwed } from "../../laws/session/worlds/fairness.ts";
import type { EventLaw, Eventually, SessionLaw } from "../../laws/session-law.ts";
import type { TraceEvent, TraceLaw } from "../../laws/trace-law.ts";
import type { NamedPolicy } from "../../model/policies/definition.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { isOpen } from "../../model/turn/turn.ts";
import { badInput, messageOf } from "../base/errors.ts";
import { clip, oneLine } from "../base/text.ts";
import { importUserModule } from "../base/user-modules/import.ts";
import type { CommittedEvent } from "../core/record.ts";
import type { JournalSource } from "../core/source.ts";
import { journaledEvent } from "../views/events.ts";
import type { AuditFinding, Findings } from "./findings.ts";

export interface NamedLaw {
  name: string;
  law: TraceLaw | SessionLaw | Eventually;
}

export interface LoadedLaws {
  laws: NamedLaw[];
  policies: NamedPolicy[];
  /** The names of the laws beside them that speak of no run, and are for the prover. */
  others: string[];
}

const ABOUT_RUNS = ["trace-law", "session-law", "eventually"];

/** As a run loads them, with their examples tried. */
export async function loadPolicies(file: string): Promise<NamedPolicy[]> {
  const { loadPolicyFile } = await import("../features/policies/load.ts");
  try {
    return (await loadPolicyFile(path.resolve(file))).policies;
  } catch (error) {
    throw badInput(messageOf(error));
  }
}

export async function loadTraceLaws(files: readonly string[]): Promise<LoadedLaws> {
  const names = new Map<NamedLaw["law"], string>();
  const others = new Set<string>();
  const policies: NamedPolicy[] = [];
  for (const file of files) {
    const exported = lawsAmong(Object.entries(await importUserModule(path.resolve(file))));
    for (const { name: given, kind, value } of exported) {
      const name = given.replace(/^default(?=$|\.)/, () => path.parse(file).name);
      if (UNUSABLE[kind] !== undefined)
        throw badInput(`${name} in ${file} cannot be checked: ${UNUSABLE[kind]}`);
      if (ABOUT_RUNS.includes(kind) && !("modelOnly" in value)) names.set(value as NamedLaw["law"], name);
      else if (kind !== "proof" && kind !== "policy") others.add(name);
    }
    if (exported.some(({ kind }) => kind === "policy")) {
      policies.push(...(await loadPolicies(file)));
      continue;
    }
    if (exported.some(({ kind }) => ABOUT_RUNS.includes(kind))) continue;
    const hint =
      exported.length === 0
        ? ""
        : `, or check ${exported.map(({ name }) => name).join(", ")} with "lawful laws"`;
    throw badInput(
      `no trace law is exported by ${file}; write export const NAME = traceLaw({says, holds}), policy({says, deny}) or sessionLaw({says, start, holds, track})${hint}`,
    );
  }
  return { laws: [...names].map(([law, name]) => ({ name, law })), policies, others: [...others] };
}

/** A parameter with a default is not counted in a function's length. Such a law must not pass on an empty list. */
const NOT_KEPT = new Proxy<TraceEvent[]>([], {
  get() {
    throw new Error("earlier events are kept only for holds(event, earlier); give earlier no default value");
  },
});

/** Those that read records, which the built-in laws' Trace follows. */
export function recordLawsAmong(laws: readonly NamedLaw[]): NamedRecordLaw[] {
  return laws.flatMap(({ name, law }) => ("reads" in law && law.reads === "records" ? [{ name, law }] : []));
}

/** How a law's answer is wrong, or null if it is true. */
function failureOf(answer: unknown): string | null {
  if (typeof answer === "boolean") return answer ? null : "does not hold";
  if (!(answer instanceof Promise)) return `gave ${clip(oneLine(inspect(answer)), 80)}, not true or false,`;
  answer.catch(() => {});
  return "gave a promise, not true or false,";
}

/** One law on one journal. */
interface Follower {
  name: string;
  says: string;
  /** How the law fails at this event, or null. It may throw what the law throws. */
  see(event: TraceEvent): string | null;
  /** For an `eventually`: the first event that is still unanswered, by what `whenever` gave for it. */
  owed?: Map<string | true, TraceEvent>;
}

function followSessionLaw(law: EventLaw): Pick<Follower, "see"> {
  // A law may change its memory in place, and each subagent's journal starts anew.
  let memory = structuredClone(law.start);
  return {
    see(event) {
      const failure = failureOf(law.holds(memory, event));
      if (law.track) memory = law.track(memory, event);
      return failure;
    },
  };
}

function followEventually(law: Eventually): Pick<Follower, "see" | "owed"> {
  const owed = new Map<string | true, TraceEvent>();
  return {
    owed,
    see(event) {
      for (const cause of owed.keys()) {
        const answer: unknown = law.follows(event, cause);
        if (typeof answer !== "boolean") return failureOf(answer);
        if (answer) owed.delete(cause);
      }
      const cause: unknown = law.whenever(event);
      if (typeof cause !== "boolean" && typeof cause !== "string") return failureOf(cause);
      if (cause && !owed.has(cause)) owed.set(cause, event);
      return null;
    },
  };
}

/** Whether the session has nothing under way, so that no further event has to come. */
function isAtRest({ phase, jobs, nestedCalls, rewinding }: SessionState): boolean {
  const hasWork = Object.keys({ ...jobs, ...nestedCalls }).length > 0;
  return !isOpen(phase) && phase !== "interrupted" && phase !== "waiting" && !hasWork && rewinding === null;
}

export class TraceLawCheck {
  readonly #sessionId: string;
  readonly #followers: Follower[];
  /** The one part of a replay that grows with the journal. */
  readonly #earlier: TraceEvent[] | null;

  constructor(source: JournalSource, laws: readonly NamedLaw[]) {
    if (source.redacted)
      throw badInput("a redacted journal has no texts for --laws to read; export it without --redact");
    this.#sessionId = source.sessionId;
    this.#earlier = laws.some(({ law }) => law.kind === "lawful.trace-law" && law.holds.length !== 1)
      ? []
      : null;
    this.#followers = laws.flatMap(({ name, law }): Follower[] => {
      const { says } = law;
      if (law.kind === "lawful.eventually") return [{ name, says, ...followEventually(law) }];
      if (law.kind === "lawful.session-law")
        return law.reads === "records" ? [] : [{ name, says, ...followSessionLaw(law) }];
      return [{ name, says, see: (event) => failureOf(law.holds(event, this.#earlier ?? NOT_KEPT)) }];
    });
  }

  /** Takes the events of one record. */
  see(before: SessionState, input: Input, events: readonly CommittedEvent[]): AuditFinding[] {
    if (abandonsWhatIsOwed({ before, input })) for (const { owed } of this.#followers) owed?.clear();
    return events.flatMap((event) => this.#seeEvent(event));
  }

  #seeEvent(committed: CommittedEvent): AuditFinding[] {
    const { sequence, type, rule } = committed;
    let event: TraceEvent;
    try {
      event = journaledEvent(this.#sessionId, committed);
    } catch (error) {
      const message = `${type} cannot be shown to the laws (${messageOf(error)})`;
      return [{ sequence, kind: "law_broken", rule, message }];
    }

    const findings: AuditFinding[] = [];
    for (const { name, says, see } of this.#followers) {
      let failure: string | null;
      try {
        failure = see(event);
      } catch (error) {
        failure = `threw (${clip(oneLine(messageOf(error)), 200)})`;
      }
      if (failure !== null)
        findings.push({
          sequence,
          kind: "law_broken",
          rule,
          law: name,
          message: `${name} ${failure} at ${type}: ${says}`,
        });
    }
    this.#earlier?.push(event);
    return findings;
  }

  /** An event that nothing has followed breaks its law once the session is at rest. Until then, that may yet come. */
  end(state: SessionState, found: Findings): void {
    for (const { name, says, owed } of this.#followers) {
      for (const { sequence, rule, type } of owed?.values() ?? []) {
        const message = `${name} does not hold, since what should follow ${type} never does: ${says}`;
        if (isAtRest(state)) found.add({ sequence, kind: "law_broken", rule, law: name, message });
        else found.skip("eventually");
      }
    }
  }
}
