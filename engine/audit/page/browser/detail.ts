// One event, opened: its explanation and its texts.
import { many } from "../../explain/amounts.ts";
import type { EntryNumber, PhraseId, ReportEntry } from "../data.ts";
import { type DomChild, element } from "./dom.ts";
import { dollars, entryNumberOfFinding, phrase, report, subagentOf, textAt } from "./report.ts";
import { patternOf } from "./search.ts";

const MOST_MARKS = 200;

function marked(text: string, query: string): DomChild[] {
  if (query === "") return [text];
  const pieces: DomChild[] = [];
  let from = 0;
  for (const { index, 0: found } of text.matchAll(patternOf(query, "g"))) {
    pieces.push(text.slice(from, index), element("mark", "", found));
    from = index + found.length;
    if (pieces.length >= 2 * MOST_MARKS) break;
  }
  return [...pieces, text.slice(from)];
}

function textBlock([heading, place]: [PhraseId, number], query: string): HTMLElement {
  const { bytes, start, rest } = textAt(place);
  const size = `${many(bytes, "byte")}${start === null ? ", left out of this journal" : ""}`;
  const gap =
    rest &&
    element("span", "gap", `${many(rest.skipped, "character")} left out of this page, and in the journal`);
  const end = rest && gap ? [gap, ...marked(rest.end, query)] : [];
  return element(
    "section",
    "text",
    element("h3", "", phrase(heading), " ", element("span", "", size)),
    start !== null && element("pre", "", ...marked(start, query), ...end),
  );
}

function part(name: string, ...content: DomChild[]): HTMLElement[] {
  return [element("dt", "", name), element("dd", "", ...content)];
}

function explanation({ input, state, rule, outcome, laws }: ReportEntry): HTMLElement {
  const [name, file, does] = rule;
  const facts = state.map(([fact, value]) =>
    element("tr", "", element("th", "", phrase(fact)), element("td", "", phrase(value))),
  );
  const promises = laws.map(([law, says]) =>
    element("li", "", element("code", "", phrase(law)), ": ", phrase(says)),
  );
  return element(
    "dl",
    "",
    ...part("Input", phrase(input)),
    ...part("State", element("table", "", ...facts)),
    ...part(
      "Rule",
      element("b", "", phrase(name)),
      " in ",
      element("code", "", phrase(file)),
      ". ",
      phrase(does),
    ),
    ...part("Outcome", phrase(outcome)),
    ...part("Laws", element("ul", "", ...promises)),
  );
}

function notesOn(place: EntryNumber, entry: ReportEntry): DomChild[] {
  const findings = report.verdict.findings.filter((finding) => entryNumberOfFinding(finding) === place);
  return [
    ...findings.map(({ kind, message }) =>
      element("p", "note bad", `The audit found here: ${kind}: ${message}`),
    ),
    entry.cutOff === true &&
      element(
        "p",
        "note warning",
        "A later rewind or fork cut this event off. It happened, but the model no longer sees it.",
      ),
  ];
}

export function detailOf(place: EntryNumber, query: string): HTMLElement {
  const entry = report.entries[place - 1];
  if (entry === undefined) return element("p", "about", "There is no event to show.");
  const cost = report.charges.find((charge) => charge.place === place)?.cost;
  const child = subagentOf(entry);
  const event = `Event ${entry.sequence}${child === undefined ? "" : ` of the subagent ${child.name}`}`;
  const about = [event, phrase(entry.type), phrase(entry.ts), cost && `about ${dollars(cost)}`];
  return element(
    "article",
    "",
    element("p", "about", about.filter(Boolean).join("  ·  ")),
    element("h2", "", phrase(entry.title)),
    ...notesOn(place, entry),
    explanation(entry),
    ...entry.texts.map((text) => textBlock(text, query)),
  );
}
