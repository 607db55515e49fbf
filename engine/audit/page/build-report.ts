// Reads a journal and its subagents' once, and gathers all that the components show.
import { type ChainLink, JournalDamage } from "../../core/chain.ts";
import { committedEventsOf } from "../../core/record.ts";
import type { JournalSource } from "../../core/source.ts";
import type { SecretSources } from "../../session/changes/masking.ts";
import { interleaved } from "../../views/interleave.ts";
import { sanitizeForTerminal } from "../../views/terminal.ts";
import type { EventContext } from "../explain/event-context.ts";
import { type Explanation, explain } from "../explain/explain.ts";
import type { Audit } from "../findings.ts";
import { CallTable } from "./calls.ts";
import { ChangeList } from "./changes.ts";
import { CheckpointReader } from "./checkpoints.ts";
import type { Damage, Message, ReportData, ReportEntry, Status } from "./data.ts";
import { InterventionList } from "./interventions.ts";
import { JournalView } from "./journal-view.ts";
import { messagesOf } from "./messages.ts";
import type { SeenEvent } from "./seen-event.ts";
import { SentTable } from "./sent.ts";
import { spendersOf } from "./spending.ts";
import { ImageTable, PhraseTable, type Tables, TextTable } from "./string-tables.ts";
import { SubagentTable } from "./subagents.ts";
import { imagesIn, textsIn } from "./texts.ts";
import { TurnList } from "./turns.ts";
import { type CheckedLaw, verdictOf } from "./verdict.ts";

export interface ReportOptions {
  /** Without it, the run is shown as not audited. */
  audit?: Audit | undefined;
  /** The user's laws that the audit was given. */
  laws?: readonly CheckedLaw[] | undefined;
  /** The home that may hold the checkpoints, and the environment whose secrets are masked in their diffs. */
  host?: SecretSources | undefined;
  /** Whether a process is working on the session, so that a turn without an end is running. */
  isRunning?: boolean | undefined;
}

function entryOf(context: EventContext, explanation: Explanation, at: number, tables: Tables): ReportEntry {
  const { event, ts, title, tone, input, state, rule, outcome, laws } = explanation;
  const {
    phrases: { put },
    texts,
  } = tables;
  const images = imagesIn(context.event).map((image) => tables.images.put(image, context.text(image.base64)));
  return {
    sequence: context.sequence,
    at,
    ts: put(ts),
    type: put(event),
    title: put(title),
    tone,
    input: put(input),
    state: state.map(({ name, value }) => [put(name), put(value)]),
    rule: [put(rule.name), put(rule.file), put(rule.does)],
    outcome: put(outcome),
    laws: laws.map(({ name, says }) => [put(name), put(says)]),
    texts: textsIn(context.event).map(({ heading, ref, fromShell }) => [
      put(heading),
      texts.put(ref, context.text(ref), fromShell),
    ]),
    ...(images.length > 0 && { images }),
  };
}

function unfinishedAs(isDamaged: boolean, isRunning: boolean): Omit<Status, "place"> {
  if (isDamaged) return { tone: "bad", text: "Outcome unknown: the journal is damaged" };
  return isRunning ? { tone: "plain", text: "Running" } : { tone: "warning", text: "Unfinished" };
}

/** Only the audit notices that a subagent's journal is missing, or lacks its end. */
function withSubagentsLost(met: readonly Damage[], audit: Audit | undefined): Damage[] {
  const lost = (audit?.findings ?? []).flatMap(({ kind, child_id: childId, child_sequence = 1, message }) =>
    kind === "tampered" && childId !== undefined && met.every((damage) => damage.childId !== childId)
      ? [{ childId, sequence: child_sequence, message: sanitizeForTerminal(message) }]
      : [],
  );
  return [...met, ...lost];
}

class ReportBuilder {
  readonly #source: JournalSource;
  readonly #tables: Tables = { phrases: new PhraseTable(), texts: new TextTable(), images: new ImageTable() };
  readonly #sent = new SentTable(this.#tables);
  readonly #calls = new CallTable(this.#tables);
  readonly #changes: ChangeList;
  readonly #turns = new TurnList(this.#tables.texts);
  readonly #interventions = new InterventionList();
  readonly #subagents = new SubagentTable(() => new JournalView(this.#tables, this.#sent, null));
  readonly #own: JournalView;
  readonly #entries: ReportEntry[] = [];
  readonly #messages: Message[] = [];
  readonly #damage: Damage[] = [];
  readonly #models = new Set<string>();
  #cwd: string | null = null;

  constructor(source: JournalSource, openCheckpoints: () => Promise<CheckpointReader> | null) {
    this.#changes = new ChangeList(this.#tables, this.#calls, openCheckpoints);
    this.#source = source;
    this.#own = new JournalView(this.#tables, this.#sent, source);
  }

  #seeOwn(seen: SeenEvent): void {
    const { type, data } = seen.context.event;
    this.#turns.see(seen);
    if (type === "provider.fallback") this.#models.add(sanitizeForTerminal(data.to));
    if (type !== "session.created" && type !== "session.configured") return;
    this.#models.add(sanitizeForTerminal(data.model));
    this.#cwd = sanitizeForTerminal(data.cwd);
  }

  async see(link: ChainLink, childId: string | undefined): Promise<void> {
    const child = this.#subagents.get(childId);
    const journal = child?.journal ?? this.#own;
    const { redacted } = this.#source;
    const withTexts = redacted ? [] : committedEventsOf(link.record, journal.entries.length, link.texts);
    for (const context of journal.contexts.of(link)) {
      const explanation = explain(context);
      const at = journal.timeOf(context, this.#entries.at(-1)?.at ?? 0);
      const entry = entryOf(context, explanation, at, this.#tables);
      if (child !== undefined) entry.child = child.index;
      const place = this.#entries.push(entry);
      const seen = { context, committed: withTexts.shift() ?? null, entry, place, title: explanation.title };

      journal.see(seen);
      this.#subagents.see(context, place);
      this.#calls.see(seen);
      if (context.event.type === "checkpoint.taken") await this.#changes.prepare();
      this.#changes.see(seen, this.#subagents.copyOf(childId));
      this.#interventions.see(seen);
      this.#messages.push(...messagesOf(seen, journal.lastRequest, this.#calls.calls, this.#tables));
      if (child === undefined) this.#seeOwn(seen);
      const { type } = context.event;
      if (!redacted && (type === "session.rewound" || type === "session.forked"))
        await journal.rereadConversation();
    }
  }

  readonly seeDamage = (childId: string | null, { sequence, finding }: JournalDamage): void => {
    this.#damage.push({ childId, sequence, message: sanitizeForTerminal(finding) });
  };

  close(): void {
    this.#changes.close();
  }

  report(ownDamage: JournalDamage | null, { audit, laws, isRunning = false }: ReportOptions): ReportData {
    const { sessionId: id, name, redacted } = this.#source;
    const [own, subagents] = [this.#own, this.#subagents];
    own.lanes.extendTo(this.#entries.at(-1)?.at ?? 0);
    for (const journal of subagents.journals) journal.markCuts();
    const spendings = [own, ...subagents.journals].map(({ spending }) => spending);
    return {
      session: { id, name, redacted, models: [...this.#models], cwd: this.#cwd },
      verdict: audit === undefined ? null : verdictOf(audit, ownDamage, own.entries.length, laws),
      damage: withSubagentsLost(this.#damage, audit),
      turns: this.#turns.turns(own.markCuts(), unfinishedAs(ownDamage !== null, isRunning)),
      children: subagents.rows(),
      entries: this.#entries,
      messages: this.#messages,
      calls: this.#calls.calls,
      interventions: this.#interventions.all,
      changes: this.#changes.all,
      changesNotes: [...this.#changes.notes],
      sent: this.#sent.sent,
      lanes: [...own.lanes.all(), ...subagents.lanes()],
      charges: spendings.flatMap(({ charges }) => charges).sort((one, other) => one.place - other.place),
      spenders: spendersOf(spendings),
      phrases: this.#tables.phrases.all(),
      texts: this.#tables.texts.all(),
      images: this.#tables.images.all,
    };
  }
}

export async function buildReport(source: JournalSource, options: ReportOptions = {}): Promise<ReportData> {
  const { host } = options;
  const builder = new ReportBuilder(source, () =>
    host && !source.redacted ? CheckpointReader.open(source, host) : null,
  );
  let damage: JournalDamage | null = null;
  try {
    for await (const { ancestry, link } of interleaved(source, builder.seeDamage))
      await builder.see(link, ancestry.at(-1));
  } catch (error) {
    if (!(error instanceof JournalDamage)) throw error;
    damage = error;
    builder.seeDamage(null, error);
  } finally {
    builder.close();
  }
  return builder.report(damage, options);
}
