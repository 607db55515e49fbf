// A user's laws, loaded from files and asked of each journaled event.
import path from "node:path";
import { inspect } from "node:util";
import { lawsAmong, UNUSABLE } from "../../laws/exported.ts";
import type { TraceEvent, TraceLaw } from "../../laws/trace-law.ts";
import { badInput, messageOf } from "../base/errors.ts";
import { clip, oneLine } from "../base/text.ts";
import { importUserModule } from "../base/user-modules/import.ts";
import type { CommittedEvent } from "../core/record.ts";
import type { JournalSource } from "../core/source.ts";
import { journaledEvent } from "../views/events.ts";
import type { AuditFinding } from "./findings.ts";

export interface NamedLaw {
  name: string;
  law: TraceLaw;
}

export interface LoadedLaws {
  laws: NamedLaw[];
  /** The names of the laws beside them that speak of no run, and are for the prover. */
  others: string[];
}

export async function loadTraceLaws(files: readonly string[]): Promise<LoadedLaws> {
  const names = new Map<TraceLaw, string>();
  const others = new Set<string>();
  for (const file of files) {
    const exported = lawsAmong(Object.entries(await importUserModule(path.resolve(file))));
    for (const { name: given, kind, value } of exported) {
      const name = given.replace(/^default(?=$|\.)/, () => path.parse(file).name);
      if (UNUSABLE[kind] !== undefined)
        throw badInput(`${name} in ${file} cannot be checked: ${UNUSABLE[kind]}`);
      if (kind === "trace-law") names.set(value as TraceLaw, name);
      else if (kind !== "proof") others.add(name);
    }
    if (exported.some(({ kind }) => kind === "trace-law")) continue;
    const hint =
      exported.length === 0
        ? ""
        : `, or check ${exported.map(({ name }) => name).join(", ")} with "lawful laws"`;
    throw badInput(
      `no trace law is exported by ${file}; write export const NAME = traceLaw({says, holds})${hint}`,
    );
  }
  return { laws: [...names].map(([law, name]) => ({ name, law })), others: [...others] };
}

/** A parameter with a default is not counted in a function's length. Such a law must not pass on an empty list. */
const NOT_KEPT = new Proxy<TraceEvent[]>([], {
  get() {
    throw new Error("earlier events are kept only for holds(event, earlier); give earlier no default value");
  },
});

/** How the law fails at this event, or null if it holds. */
function failureOf(law: TraceLaw, event: TraceEvent, earlier: readonly TraceEvent[]): string | null {
  try {
    const verdict: unknown = law.holds(event, earlier);
    if (typeof verdict === "boolean") return verdict ? null : "does not hold";
    if (!(verdict instanceof Promise))
      return `gave ${clip(oneLine(inspect(verdict)), 80)}, not true or false,`;
    verdict.catch(() => {});
    return "gave a promise, not true or false,";
  } catch (error) {
    return `threw (${clip(oneLine(messageOf(error)), 200)})`;
  }
}

export class TraceLawCheck {
  readonly #sessionId: string;
  readonly #laws: readonly NamedLaw[];
  /** The one part of a replay that grows with the journal. */
  readonly #earlier: TraceEvent[] | null;

  constructor(source: JournalSource, laws: readonly NamedLaw[]) {
    if (source.redacted)
      throw badInput("a redacted journal has no texts for --laws to read; export it without --redact");
    this.#sessionId = source.sessionId;
    this.#laws = laws;
    this.#earlier = laws.some(({ law }) => law.holds.length !== 1) ? [] : null;
  }

  see(committed: CommittedEvent): AuditFinding[] {
    const { sequence, type, rule } = committed;
    let event: TraceEvent;
    try {
      event = journaledEvent(this.#sessionId, committed);
    } catch (error) {
      const message = `${type} cannot be shown to the laws (${messageOf(error)})`;
      return [{ sequence, kind: "law_broken", rule, message }];
    }

    const findings: AuditFinding[] = [];
    for (const { name, law } of this.#laws) {
      const failure = failureOf(law, event, this.#earlier ?? NOT_KEPT);
      if (failure === null) continue;
      const message = `${name} ${failure} at ${type}: ${law.says}`;
      findings.push({ sequence, kind: "law_broken", rule, law: name, message });
    }
    this.#earlier?.push(event);
    return findings;
  }
}
