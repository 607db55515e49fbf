// Reads a journal and its subagents' once, and gathers all that the page shows.
import { JournalDamage } from "../../core/chain.ts";
import type { JournalSource } from "../../core/source.ts";
import { interleaved } from "../../views/interleave.ts";
import type { EventContext } from "../explain/event-context.ts";
import { explain } from "../explain/explain.ts";
import type { Audit } from "../findings.ts";
import type { ReportData, ReportEntry } from "./data.ts";
import { JournalView } from "./journal-view.ts";
import { PhraseTable, TextTable } from "./string-tables.ts";
import { SubagentTable } from "./subagents.ts";
import { SummaryBuilder } from "./summary.ts";
import { textsIn } from "./texts.ts";
import { verdictOf } from "./verdict.ts";

function entryOf(context: EventContext, at: number, { put }: PhraseTable, texts: TextTable): ReportEntry {
  const { event, ts, title, tone, input, state, rule, outcome, laws } = explain(context);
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
  };
}

export async function buildReport(source: JournalSource, audit: Audit): Promise<ReportData> {
  const phrases = new PhraseTable();
  const texts = new TextTable();
  const summariser = new SummaryBuilder(texts);
  const own = new JournalView(phrases, 0);
  const subagents = new SubagentTable(phrases);
  const entries: ReportEntry[] = [];
  let damage: JournalDamage | null = null;

  try {
    // The audit has reported any damage to a subagent's journal.
    for await (const { ancestry, link } of interleaved(source, () => {})) {
      const child = subagents.get(ancestry.at(-1));
      const journal = child?.journal ?? own;
      for (const context of journal.contexts.of(link)) {
        const entry = entryOf(context, journal.timeOf(context, entries.at(-1)?.at ?? 0), phrases, texts);
        const place = entries.push(entry);
        journal.see(context, entry, place);
        subagents.see(context, place);
        if (child === undefined) summariser.see(context);
        else entry.child = child.index;
      }
    }
  } catch (error) {
    if (!(error instanceof JournalDamage)) throw error;
    damage = error;
  }

  own.lanes.extendTo(entries.at(-1)?.at ?? 0);
  for (const journal of subagents.journals) journal.markCuts();
  const spendings = [own, ...subagents.journals].map(({ spending }) => spending);
  return {
    session: { id: source.sessionId, name: source.name, redacted: source.redacted },
    verdict: verdictOf(audit, damage, own.entries.length),
    summary: summariser.summary(own.markCuts()),
    children: subagents.rows(),
    entries,
    lanes: [...own.lanes.all(), ...subagents.lanes()],
    charges: spendings.flatMap(({ charges }) => charges).sort((one, other) => one.place - other.place),
    unpriced: [...new Set(spendings.flatMap(({ unpriced }) => [...unpriced]))],
    phrases: phrases.all(),
    texts: texts.all(),
  };
}
