// Audits the subagents that a journal spawned, and compares each one's journal with what its parent recorded.

import { addUsage, NO_USAGE } from "../../model/common/usage.ts";
import { addSpend, NO_SPEND } from "../../model/limits/spend-limit.ts";
import type { Config } from "../../model/session/schema/config.ts";
import type { DataOf } from "../../model/session/schema/events.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { SubagentEnd } from "../../model/session/schema/subagents.ts";
import type { Layer } from "../base/settings/check.ts";
import { type ChainLink, JournalDamage } from "../core/chain.ts";
import { childrenById, type JournalSource } from "../core/source.ts";
import type { Mismatch } from "./facts/mismatch.ts";
import type { Audit, AuditFinding, FindingLocation, Findings, SubagentAudit } from "./findings.ts";
import { checkSpawn, checkSubagentEnd, type ReportedTotals } from "./subagent-facts.ts";

interface Spawn {
  id: string;
  sequence: number;
  /** For a subagent with a blueprint, its parent's maxRounds. */
  roundsOffered: number | undefined;
  data: DataOf<"child.spawned">;
  /** The parent's Config, and the sequence of the event that set it. */
  config: Config | null;
  setUpAt: number;
  /** The reports that named each head. */
  heads: Map<string, SubagentReport[]>;
  /** The sum of its reports. */
  reported: ReportedTotals;
}

interface SubagentReport {
  sequence: number;
  end: SubagentEnd;
  earlier: ReportedTotals;
}

/** Audits a subagent and its descendants, and calls `onRecord` for each of its own valid records. */
type AuditSubagent = (
  child: JournalSource,
  settings: Layer | undefined,
  onRecord: (hash: string, state: SessionState) => void,
) => Promise<Audit>;

const NO_JOURNAL = { records: 0, events: 0, head: null, requests: 0, requests_rebuilt: 0 };

/** Null if its first record is damaged, which its own audit reports. */
async function firstRecordOf(child: JournalSource): Promise<ChainLink | null> {
  try {
    for await (const link of child.links()) return link;
  } catch (error) {
    if (!(error instanceof JournalDamage)) throw error;
  }
  return null;
}

/** If a subagent has a lower maxRounds than its parent, its blueprint set that, and no setting can raise it. */
function settingsFor({ roundsOffered = 0 }: Spawn, config: Config | undefined, tried: Layer | undefined) {
  const rounds = config?.rules.maxRounds ?? roundsOffered;
  if (typeof tried?.maxRounds !== "number" || rounds >= roundsOffered) return tried;
  return { ...tried, maxRounds: Math.min(tried.maxRounds, rounds) };
}

/** Moves a finding in a subagent's journal to the event that spawned the subagent. */
function relativeToParent<Located extends FindingLocation & { message: string }>(
  { id, sequence }: Spawn,
  located: Located,
): Located {
  if (located.child_id !== undefined) return { ...located, sequence };
  const message = `in the subagent ${id}, at its event ${located.sequence}: ${located.message}`;
  return { ...located, sequence, child_id: id, child_sequence: located.sequence, message };
}

function tamperFinding(child_id: string, sequence: number, message: string): AuditFinding {
  return { sequence, kind: "tampered", rule: "child", child_id, message };
}

function mismatchFinding(
  child_id: string,
  sequence: number,
  { isMasked: _, ...mismatch }: Mismatch,
): AuditFinding {
  return {
    ...mismatch,
    sequence,
    kind: "diverged",
    child_id,
    message: `for the subagent ${child_id}, ${mismatch.message}`,
  };
}

export class SubagentCheck {
  readonly #source: JournalSource;
  readonly #found: Findings;
  readonly #spawns = new Map<string, Spawn>();
  /** The parent's settings, by the sequence of their event. */
  readonly #settings = new Map<number, string | undefined>();
  #setUpAt = 0;

  constructor(source: JournalSource, found: Findings) {
    this.#source = source;
    this.#found = found;
  }

  see({ record, after }: ChainLink, config: Config | null): void {
    const { input } = record;
    // A fork has none of its source's subagents.
    const isOwn = record.session === this.#source.sessionId;
    let { sequence } = after;
    for (const { type, data } of record.events) {
      sequence += 1;
      if (type === "session.created" || type === "session.configured") this.#setUpAt = sequence;
      else if (type === "child.spawned" && !isOwn) this.#found.skip("children");
      else if (type === "child.spawned" && !this.#spawns.has(data.child_id)) {
        const roundsOffered = data.blueprint === undefined ? undefined : config?.rules.maxRounds;
        const under = { data, config, setUpAt: this.#setUpAt, roundsOffered };
        this.#spawns.set(data.child_id, {
          id: data.child_id,
          sequence,
          ...under,
          heads: new Map(),
          reported: { usage: NO_USAGE, spend: NO_SPEND },
        });
      } else if (type === "child.reported" && input.type === "report") {
        const spawn = this.#spawns.get(data.child_id);
        if (spawn === undefined || data.journal_head === null) continue;
        const report = { sequence, end: input.child, earlier: spawn.reported };
        spawn.heads.set(data.journal_head, [...(spawn.heads.get(data.journal_head) ?? []), report]);
        const { usage, spend } = spawn.reported;
        spawn.reported = {
          usage: addUsage(usage, data.usage),
          spend: addSpend(spend, data.spend ?? NO_SPEND),
        };
      }
    }
  }

  /** A long journal's texts stay on the reading thread, so this reads as far as the last setup that a subagent was given. */
  async #readSettings(): Promise<void> {
    const wanted = new Set([...this.#spawns.values()].map(({ setUpAt }) => setUpAt));
    wanted.delete(0);
    if (wanted.size === 0) return;
    for await (const { record, after, texts } of this.#source.links()) {
      for (const [index, { data }] of record.events.entries()) {
        const sequence = after.sequence + index + 1;
        if (wanted.delete(sequence) && "settings" in data)
          this.#settings.set(sequence, texts.get(data.settings.$text));
      }
      if (wanted.size === 0) return;
    }
  }

  /** A crash can come between a spawn's record and the subagent's first, so only a subagent that reported must exist. */
  #auditMissing({ id, heads }: Spawn): SubagentAudit {
    const reported = [...heads.values()][0]?.[0]?.sequence;
    if (reported === undefined) this.#found.skip("children");
    else
      this.#found.add(
        tamperFinding(id, reported, `the journal of the subagent ${id}, which reported here, is missing`),
      );
    return { session_id: id, parent_id: this.#source.sessionId, ok: reported === undefined, ...NO_JOURNAL };
  }

  async #auditExisting(spawn: Spawn, child: JournalSource, tried: Layer | undefined, audit: AuditSubagent) {
    const { id, heads } = spawn;
    const parent_id = this.#source.sessionId;
    const firstRecord = await firstRecordOf(child);
    const config = firstRecord?.record.events[0]?.next.config ?? undefined;
    const linkFindings: AuditFinding[] = [];
    const own = await audit(child, settingsFor(spawn, config, tried), (hash, state) => {
      for (const { sequence, end, earlier } of heads.get(hash) ?? [])
        linkFindings.push(
          ...checkSubagentEnd(end, earlier, state).map((it) => mismatchFinding(id, sequence, it)),
        );
      heads.delete(hash);
    });

    if (firstRecord !== null && config?.origin?.parent !== parent_id)
      linkFindings.push(
        tamperFinding(id, spawn.sequence, `the subagent ${id} does not name ${parent_id} as its parent`),
      );
    else if (firstRecord !== null) {
      const under = { ...spawn, parentId: parent_id, settings: this.#settings.get(spawn.setUpAt) };
      linkFindings.push(
        ...checkSpawn(under, firstRecord).map((it) => mismatchFinding(id, spawn.sequence, it)),
      );
    }
    // Damage already explains why the later heads were not found.
    const isDamaged = own.findings.some(({ kind, child_id }) => kind === "tampered" && !child_id);
    for (const [head, [report]] of isDamaged ? [] : heads) {
      const message = `the subagent ${id} reported here at the head ${head}, and no record of its journal has that hash: it was rewritten or cut short`;
      linkFindings.push(tamperFinding(id, report?.sequence ?? spawn.sequence, message));
    }

    for (const finding of linkFindings) this.#found.add(finding);
    for (const finding of own.findings) this.#found.add(relativeToParent(spawn, finding));
    for (const undetermined of own.undetermined) this.#found.doubt(relativeToParent(spawn, undetermined));
    for (const { what, count } of own.not_checked) this.#found.skip(what, count);
    this.#found.unlisted.findings += own.unlisted.findings;
    this.#found.unlisted.undetermined += own.unlisted.undetermined;

    const { records, events, head, requests, requests_rebuilt, children = [] } = own;
    const ok = own.ok && linkFindings.length === 0;
    return [
      { session_id: id, parent_id, ok, records, events, head, requests, requests_rebuilt },
      ...children,
    ];
  }

  /** To be called once the parent's own journal has been read. */
  async auditAll(tried: Layer | undefined, audit: AuditSubagent): Promise<SubagentAudit[]> {
    if (this.#spawns.size === 0 || this.#source.children === undefined) return [];
    const journals = await childrenById(this.#source);
    await this.#readSettings();
    const audits: SubagentAudit[][] = [];
    for (const spawn of this.#spawns.values()) {
      const child = journals.get(spawn.id);
      audits.push(
        child === undefined
          ? [this.#auditMissing(spawn)]
          : await this.#auditExisting(spawn, child, tried, audit),
      );
    }
    return audits.flat();
  }
}

/** What the audits of a session's descendants covered, in one sentence. */
export function describeSubagentAudits(children: readonly SubagentAudit[]): string {
  const sum = (key: "records" | "requests" | "requests_rebuilt"): number =>
    children.reduce((total, child) => total + child[key], 0);
  const sound = children.filter(({ ok }) => ok).length;
  const requests = `${sum("requests_rebuilt")} of ${sum("requests")} requests rebuilt`;
  return `Subagents that passed: ${sound} of ${children.length}, with ${sum("records")} records and ${requests}.`;
}
