// Puts the page together, and keeps its parts on the same event.
import { grouped, many } from "../../explain/amounts.ts";
import { detailOf } from "./detail.ts";
import { element, withAttributes } from "./dom.ts";
import { header } from "./header.ts";
import { EventList } from "./list.ts";
import { entryNumberOf, entryNumberOfFinding, report } from "./report.ts";
import { search } from "./search.ts";
import { subagentsPanel } from "./subagents.ts";
import { Timeline } from "./timeline.ts";

const list = new EventList(open);
const timeline = new Timeline(open);
const detail = withAttributes(element("section", "panel detail"), {
  tabindex: "0",
  "aria-label": "The open event",
});
const count = withAttributes(element("span", "count"), { role: "status" });
const box = withAttributes(element("input", ""), {
  type: "search",
  placeholder: "Search commands, outputs and replies  ( / )",
  "aria-label": "Search",
});

function filter(): number[] {
  const found = search(box.value.trim());
  const all = many(report.entries.length, "event");
  count.textContent = box.value.trim() === "" ? all : `${grouped(found.length)} of ${all}`;
  list.show(found);
  return found;
}

function open(place: number): void {
  if (!list.has(place)) {
    box.value = "";
    filter();
  }
  list.select(place);
  timeline.select(place);
  detail.replaceChildren(detailOf(place, box.value.trim()));
  detail.scrollTop = 0;
  detail.dataset.place = `${place}`;
}

/** A link can name an event, as in report.html#12. */
function openLinked(): void {
  const [finding] = report.verdict.findings;
  open(entryNumberOf(Number(location.hash.slice(1))) || (finding && entryNumberOfFinding(finding)) || 1);
}

box.addEventListener("input", () => {
  const found = filter();
  // Staying on the open event lets a reader clear the search and see what is around it.
  const opened = Number(detail.dataset.place);
  const place = found.includes(opened) ? opened : found[0];
  if (place !== undefined) open(place);
});

box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  event.preventDefault();
  list.root.focus();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === box) return;
  event.preventDefault();
  box.focus();
  box.select();
});

addEventListener("hashchange", openLinked);

const events = element(
  "section",
  "panel events",
  element("div", "bar", element("h2", "", "Events"), box, count),
  list.root,
);
document.title = `${report.session.name ?? report.session.id}: lawful report`;
document.body.append(
  header(open),
  timeline.root,
  ...subagentsPanel(open),
  element("main", "", events, detail),
);
filter();
openLinked();
