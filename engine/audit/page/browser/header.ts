// The top of the page: the task, how it came out, the audit's verdict and the totals.
import { grouped, stopwatch } from "../../explain/amounts.ts";
import type { ReportVerdict } from "../data.ts";
import { button, element, withAttributes } from "./dom.ts";
import {
  chargeTokens,
  dollars,
  endTime,
  entryNumberOfFinding,
  hasPrices,
  phrase,
  report,
  textStart,
  total,
} from "./report.ts";

type Open = (place: number) => void;

/** The rest is with the event. */
const EXCERPT_LENGTH = 2000;

function origin(): HTMLElement {
  const { session, summary, entries } = report;
  const began = entries[0] && `${phrase(entries[0].ts).slice(0, 16).replace("T", " ")} UTC`;
  const parts = [
    session.name,
    summary.models.join(", "),
    summary.cwd,
    began,
    session.redacted && "redacted: sizes stand for texts",
  ];
  return element(
    "p",
    "origin",
    element("b", "", "lawful report"),
    element("span", "", parts.filter(Boolean).join("  ·  ")),
    element("code", "", session.id),
  );
}

function outcomeCard(): HTMLElement {
  const { outcome, answer } = report.summary;
  const text = answer.map(textStart).join("\n").slice(0, EXCERPT_LENGTH);
  return element(
    "section",
    `card outcome ${outcome.tone}`,
    element("h2", "", outcome.text),
    element("p", "", text),
  );
}

function findingItem(finding: ReportVerdict["findings"][number], open: Open): HTMLElement {
  const { sequence, kind, rule, message } = finding;
  const [name, place] = [`Event ${sequence}`, entryNumberOfFinding(finding)];
  const link = place > 0 ? button("link", name, () => open(place)) : name;
  return element("li", "", link, ` ${kind}${rule === undefined ? "" : ` (rule ${rule})`}: ${message}`);
}

function verdictCard(open: Open): HTMLElement {
  const { tone, headline, detail, findings, scope } = report.verdict;
  const list = findings.length > 0 && element("ul", "", ...findings.map((it) => findingItem(it, open)));
  return element(
    "section",
    `card verdict ${tone}`,
    element("h2", "", headline),
    element("p", "", detail),
    list,
    element("p", "scope", scope.join("\n")),
  );
}

function figure(value: string, caption: string): HTMLElement {
  return element("p", "figure", element("b", "", value), " ", element("span", "", caption));
}

function costFigure(): HTMLElement {
  const unpriced = report.unpriced.join(", ");
  if (!hasPrices)
    return figure(
      "No cost shown",
      unpriced === "" ? "no tokens were reported" : `no price is known for ${unpriced}`,
    );
  const caption =
    unpriced === ""
      ? "estimated, at list prices"
      : `estimated, without ${unpriced}, for which no price is known`;
  return figure(dollars(total(({ cost }) => cost ?? 0)), caption);
}

function figures(): HTMLElement {
  const { replies, calls, jobs } = report.summary;
  const tokens = total(chargeTokens);
  const cached = Math.round((100 * total((charge) => charge.tokens.cacheRead)) / Math.max(1, tokens));
  const whose = report.children.length > 0 ? "tokens, subagents included" : "tokens";
  const counted = (count: number, noun: string, plural = `${noun}s`): HTMLElement =>
    figure(grouped(count), count === 1 ? noun : plural);
  return element(
    "div",
    "figures",
    figure(stopwatch(endTime), "on the session's clock"),
    counted(replies, "model reply", "model replies"),
    counted(calls, "tool call"),
    counted(jobs, "background job"),
    report.children.length > 0 && counted(report.children.length, "subagent", "subagents"),
    figure(grouped(tokens), cached > 0 ? `${whose}, ${cached}% from the cache` : whose),
    costFigure(),
  );
}

export function header(open: Open): HTMLElement {
  const { task } = report.summary;
  const text = task === null ? "A session with no message" : textStart(task).slice(0, EXCERPT_LENGTH);
  const heading = withAttributes(element("h1", "", text), { title: text });
  return element(
    "header",
    "",
    origin(),
    heading,
    element("div", "cards", outcomeCard(), verdictCard(open)),
    figures(),
  );
}
