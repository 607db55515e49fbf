// The table of subagents: how each ended, what it spent and what it handed back.
import { grouped } from "../../explain/amounts.ts";
import type { EntryNumber, SubagentRow } from "../data.ts";
import { button, type DomChild, element, withAttributes } from "./dom.ts";
import { report } from "./report.ts";

type Open = (place: EntryNumber) => void;

const HEADINGS = ["Subagent", "Status", "Model", "Workspace", "Its own tokens", "Hand-back"];

function rowOf(
  { id, name, model, workspace, status, tokens, handBack, spawnedAt }: SubagentRow,
  open: Open,
): HTMLElement {
  const outcome = ({ tone, text, place }: SubagentRow["status"]): HTMLElement =>
    button(`link toned ${tone}`, text, () => open(place));
  const cells: DomChild[] = [
    withAttributes(
      button("link", name, () => open(spawnedAt)),
      { title: id },
    ),
    outcome(status),
    model,
    workspace,
    grouped(tokens),
    handBack === null ? "none" : outcome(handBack),
  ];
  return element("tr", "", ...cells.map((cell) => element("td", "", cell)));
}

export function subagentsPanel(open: Open): HTMLElement[] {
  if (report.children.length === 0) return [];
  const headings = element("tr", "", ...HEADINGS.map((heading) => element("th", "", heading)));
  const table = element("table", "", headings, ...report.children.map((child) => rowOf(child, open)));
  return [withAttributes(element("section", "panel subagents", table), { "aria-label": "Subagents" })];
}
