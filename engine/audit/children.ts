// Audits the children that a journal spawned, and holds each child's journal to what its parent recorded of it.

import type { Config } from "../../model/session/facts.ts";
import { JournalDamage, type Link } from "../journal/read.ts";
import { childrenById, type JournalSource } from "../journal/source.ts";
import type { Layer } from "../settings/check.ts";
import type { Audit, ChildAudit, Finding, Findings, Place } from "./findings.ts";

interface Spawn {
  id: string;
  sequence: number;
  /** For a child of a blueprint, the rounds that its parent had. */
  roundsOffered: number | undefined;
  /** The sequence of the report that named each head. */
  heads: Map<string, number>;
}

/** Audits a child's own tree, and tells of the hash of each of its sound records. */
type AuditOfChild = (
  child: JournalSource,
  settings: Layer | undefined,
  onRecord: (hash: string) => void,
) => Promise<Audit>;

const NO_JOURNAL = { records: 0, events: 0, head: null, requests: 0, requests_rebuilt: 0 };

/** Null if its first record is damaged, which its own audit reports. */
async function birthOf(child: JournalSource): Promise<{ config: Config | undefined } | null> {
  try {
    for await (const { record } of child.links())
      return { config: record.events[0]?.next.config ?? undefined };
  } catch (error) {
    if (!(error instanceof JournalDamage)) throw error;
  }
  return null;
}

/** A child that began with fewer rounds than its parent had them from its blueprint, which no setting lifts. */
function settingsFor({ roundsOffered = 0 }: Spawn, config: Config | undefined, tried: Layer | undefined) {
  const rounds = config?.rules.maxRounds ?? roundsOffered;
  if (typeof tried?.maxRounds !== "number" || rounds >= roundsOffered) return tried;
  return { ...tried, maxRounds: Math.min(tried.maxRounds, rounds) };
}

/** As the parent's audit gives a place in its child's. */
function fromAbove<Told extends Place & { message: string }>({ id, sequence }: Spawn, told: Told): Told {
  if (told.child_id !== undefined) return { ...told, sequence };
  const message = `in the child ${id}, at its event ${told.sequence}: ${told.message}`;
  return { ...told, sequence, child_id: id, child_sequence: told.sequence, message };
}

function breach(child_id: string, sequence: number, message: string): Finding {
  return { sequence, kind: "tampered", rule: "child", child_id, message };
}

export class ChildrenCheck {
  readonly #source: JournalSource;
  readonly #found: Findings;
  readonly #spawns = new Map<string, Spawn>();

  constructor(source: JournalSource, found: Findings) {
    this.#source = source;
    this.#found = found;
  }

  /** It needs only the records that spawn a child or take its report. Seeing one twice changes nothing. */
  see({ record, after }: Link, config: Config | null): void {
    // A fork has none of its source's children.
    if (record.session !== this.#source.sessionId) return;
    let { sequence } = after;
    for (const { type, data } of record.events) {
      sequence += 1;
      if (type === "child.spawned" && !this.#spawns.has(data.child_id)) {
        const roundsOffered = data.blueprint === undefined ? undefined : config?.rules.maxRounds;
        this.#spawns.set(data.child_id, { id: data.child_id, sequence, roundsOffered, heads: new Map() });
      } else if (type === "child.reported" && data.journal_head !== null) {
        this.#spawns.get(data.child_id)?.heads.set(data.journal_head, sequence);
      }
    }
  }

  /** A crash can come between a spawn's record and the child's first, so only a child that reported must exist. */
  #absent({ id, heads }: Spawn): ChildAudit {
    const [reported] = heads.values();
    if (reported !== undefined)
      this.#found.add(
        breach(id, reported, `the journal of the child ${id}, which reported here, is missing`),
      );
    return { session_id: id, parent_id: this.#source.sessionId, ok: reported === undefined, ...NO_JOURNAL };
  }

  async #present(spawn: Spawn, child: JournalSource, tried: Layer | undefined, audit: AuditOfChild) {
    const { id, heads } = spawn;
    const parent_id = this.#source.sessionId;
    const birth = await birthOf(child);
    const settings = settingsFor(spawn, birth?.config, tried);
    const own = await audit(child, settings, (hash) => heads.delete(hash));

    const breaches: Finding[] = [];
    if (birth !== null && birth.config?.origin?.parent !== parent_id)
      breaches.push(breach(id, spawn.sequence, `the child ${id} does not name ${parent_id} as its parent`));
    // The heads that lie beyond damage have that one cause.
    const isDamaged = own.findings.some(({ kind, child_id }) => kind === "tampered" && !child_id);
    for (const [head, sequence] of isDamaged ? [] : heads) {
      const message = `the child ${id} reported here at the head ${head}, and no record of its journal has that hash: it was rewritten or cut short`;
      breaches.push(breach(id, sequence, message));
    }

    for (const finding of breaches) this.#found.add(finding);
    for (const finding of own.findings) this.#found.add(fromAbove(spawn, finding));
    for (const doubt of own.undetermined) this.#found.doubt(fromAbove(spawn, doubt));
    this.#found.unlisted.findings += own.unlisted.findings;
    this.#found.unlisted.undetermined += own.unlisted.undetermined;

    const { records, events, head, requests, requests_rebuilt, children = [] } = own;
    const ok = own.ok && breaches.length === 0;
    return [
      { session_id: id, parent_id, ok, records, events, head, requests, requests_rebuilt },
      ...children,
    ];
  }

  /** To be called once the parent's own journal has been read. */
  async auditAll(tried: Layer | undefined, audit: AuditOfChild): Promise<ChildAudit[]> {
    if (this.#spawns.size === 0 || this.#source.children === undefined) return [];
    const journals = await childrenById(this.#source);
    const audits: ChildAudit[][] = [];
    for (const spawn of this.#spawns.values()) {
      const child = journals.get(spawn.id);
      audits.push(
        child === undefined ? [this.#absent(spawn)] : await this.#present(spawn, child, tried, audit),
      );
    }
    return audits.flat();
  }
}

/** What the audits of a session's descendants covered, in one sentence. */
export function childrenInWords(children: readonly ChildAudit[]): string {
  const sum = (key: "records" | "requests" | "requests_rebuilt"): number =>
    children.reduce((total, child) => total + child[key], 0);
  const sound = children.filter(({ ok }) => ok).length;
  const requests = `${sum("requests_rebuilt")} of ${sum("requests")} requests rebuilt`;
  return `Children that passed: ${sound} of ${children.length}, with ${sum("records")} records and ${requests}.`;
}
