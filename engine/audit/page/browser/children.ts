// The table of children: how each ended, what it spent and what it handed back.
import { grouped } from "../../explain/amounts.ts";
import type { ChildRow, Place } from "../data.ts";
import { button, type Child, element, withAttributes } from "./dom.ts";
import { report } from "./report.ts";

type Open = (place: Place) => void;

const HEADINGS = ["Child", "Status", "Model", "Workspace", "Its own tokens", "Hand-back"];

function rowOf(
  { id, name, model, workspace, status, tokens, handBack, spawnedAt }: ChildRow,
  open: Open,
): HTMLElement {
  const outcome = ({ tone, text, place }: ChildRow["status"]): HTMLElement =>
    button(`link toned ${tone}`, text, () => open(place));
  const cells: Child[] = [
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

export function childrenPanel(open: Open): HTMLElement[] {
  if (report.children.length === 0) return [];
  const headings = element("tr", "", ...HEADINGS.map((heading) => element("th", "", heading)));
  const table = element("table", "", headings, ...report.children.map((child) => rowOf(child, open)));
  return [withAttributes(element("section", "panel children", table), { "aria-label": "Children" })];
}
