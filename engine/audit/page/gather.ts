// Reads a journal and its children's once, and gathers all that the page shows.
import { JournalDamage } from "../../core/chain.ts";
import type { JournalSource } from "../../core/source.ts";
import { interleaved } from "../../views/interleaving.ts";
import { explain } from "../explain/explain.ts";
import type { Moment } from "../explain/moments.ts";
import type { Audit } from "../replay.ts";
import type { Entry, Report } from "./data.ts";
import { Family } from "./family.ts";
import { Phrases, Texts } from "./shelves.ts";
import { Strand } from "./strand.ts";
import { Summariser } from "./summary.ts";
import { textsIn } from "./texts.ts";
import { verdictOf } from "./verdict.ts";

function entryOf(moment: Moment, at: number, { put }: Phrases, texts: Texts): Entry {
  const { event, ts, title, tone, input, state, rule, outcome, laws } = explain(moment);
  return {
    sequence: moment.sequence,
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
  const summariser = new Summariser(texts);
  const own = new Strand(phrases, 0);
  const family = new Family(phrases);
  const entries: Entry[] = [];
  let damage: JournalDamage | null = null;

  try {
    // The audit has told of any damage to a child.
    for await (const { descent, link } of interleaved(source, () => {})) {
      const child = family.get(descent.at(-1));
      const strand = child?.strand ?? own;
      for (const moment of strand.moments.of(link)) {
        const entry = entryOf(moment, strand.timeOf(moment, entries.at(-1)?.at ?? 0), phrases, texts);
        const place = entries.push(entry);
        strand.see(moment, entry, place);
        family.see(moment, place);
        if (child === undefined) summariser.see(moment);
        else entry.child = child.index;
      }
    }
  } catch (error) {
    if (!(error instanceof JournalDamage)) throw error;
    damage = error;
  }

  own.lanes.extendTo(entries.at(-1)?.at ?? 0);
  for (const strand of family.strands) strand.markCuts();
  const spendings = [own, ...family.strands].map(({ spending }) => spending);
  return {
    session: { id: source.sessionId, name: source.name, redacted: source.redacted },
    verdict: verdictOf(audit, damage, own.entries.length),
    summary: summariser.summary(own.markCuts()),
    children: family.rows(),
    entries,
    lanes: [...own.lanes.all(), ...family.lanes()],
    charges: spendings.flatMap(({ charges }) => charges).sort((one, other) => one.place - other.place),
    unpriced: [...new Set(spendings.flatMap(({ unpriced }) => [...unpriced]))],
    phrases: phrases.all(),
    texts: texts.all(),
  };
}
