// Finds events by what they say. Each phrase and text is looked through once, however many events share it.
import type { ReportEntry } from "../data.ts";
import { report } from "./report.ts";

/** Matches the query as it was typed, in either case. */
export function patternOf(query: string, flags = ""): RegExp {
  return new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), `i${flags}`);
}

/** The places of the events that hold `query`. "#12" finds the session's event 12, and a subagent's name its events. */
export function search(query: string): number[] {
  const all = report.entries.map((_, index) => index + 1);
  if (query === "") return all;

  const pattern = patternOf(query);
  const inPhrase = report.phrases.map((phrase) => pattern.test(phrase));
  const inText = report.texts.map(
    ({ start, rest }) => pattern.test(start ?? "") || pattern.test(rest?.end ?? ""),
  );
  // The wording that all events of a type share is left out, or a common word would find them all.
  const holds = ({ title, type, rule, state, laws, texts }: ReportEntry): boolean =>
    [title, type, rule[0]].some((place) => inPhrase[place]) ||
    state.some(([, value]) => inPhrase[value]) ||
    laws.some(([name]) => report.phrases[name] === query) ||
    texts.some(([, place]) => inText[place]);

  const isOfChild = report.children.map(({ id, name }) => id === query || pattern.test(name));
  return all.filter((place) => {
    const entry = report.entries[place - 1];
    if (entry === undefined) return false;
    return (
      (entry.child === undefined ? query === `#${entry.sequence}` : isOfChild[entry.child]) || holds(entry)
    );
  });
}
