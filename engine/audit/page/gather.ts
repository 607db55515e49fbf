// Reads a journal once, and gathers all that the page shows.
import { JournalDamage } from "../../journal/read.ts";
import type { JournalSource } from "../../journal/source.ts";
import { Lineage } from "../../views/lineage.ts";
import { explain } from "../explain/explain.ts";
import { type Moment, momentsOf } from "../explain/moments.ts";
import type { Audit } from "../replay.ts";
import type { Entry, Report } from "./data.ts";
import { Lanes } from "./lanes.ts";
import { Phrases, Texts } from "./shelves.ts";
import { Spending } from "./spending.ts";
import { Summariser } from "./summary.ts";
import { textsIn } from "./texts.ts";
import { verdictOf } from "./verdict.ts";

function entryOf(moment: Moment, at: number, { put }: Phrases, texts: Texts): Entry {
  const { event, ts, title, tone, input, state, rule, outcome, laws } = explain(moment);
  return {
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
    texts: textsIn(moment.event).map(({ heading, ref, fromShell }) => [
      put(heading),
      texts.put(ref, moment.text(ref), fromShell),
    ]),
  };
}

export async function gatherReport(source: JournalSource, audit: Audit): Promise<Report> {
  const phrases = new Phrases();
  const texts = new Texts();
  const lanes = new Lanes(phrases);
  const spending = new Spending();
  const summariser = new Summariser(texts);
  const lineage = new Lineage();
  const entries: Entry[] = [];
  let damage: JournalDamage | null = null;

  try {
    for await (const moment of momentsOf(source.links())) {
      const at = Math.max(moment.input.now, entries.at(-1)?.at ?? 0);
      entries.push(entryOf(moment, at, phrases, texts));
      lanes.see(moment, at);
      spending.see(moment, at);
      summariser.see(moment);
      lineage.see(moment.event, moment.sequence);
    }
  } catch (error) {
    if (!(error instanceof JournalDamage)) throw error;
    damage = error;
  }

  const isKept = lineage.membersAt(entries.length);
  for (const [index, entry] of entries.entries()) if (!isKept(index + 1)) entry.cutOff = true;

  return {
    session: { id: source.sessionId, name: source.name, redacted: source.redacted },
    verdict: verdictOf(audit, damage, entries.length),
    summary: summariser.summary(isKept),
    entries,
    lanes: lanes.all(),
    charges: spending.charges,
    unpriced: [...spending.unpriced],
    phrases: phrases.all(),
    texts: texts.all(),
  };
}
