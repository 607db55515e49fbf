// The list of events. Only the rows in view exist, so its length costs nothing.
import { stopwatch } from "../../explain/amounts.ts";
import { element, withAttributes } from "./dom.ts";
import { phrase, report, subagentOf } from "./report.ts";

const ROW_HEIGHT = 28;
const SPARE_ROWS = 8;

export class EventList {
  readonly #rows = element("div", "rows");
  readonly root = withAttributes(element("div", "list", this.#rows), {
    role: "listbox",
    tabindex: "0",
    "aria-label": "Events",
  });
  readonly #open: (place: number) => void;
  #places: number[] = [];
  #selected = 0;

  constructor(open: (place: number) => void) {
    this.#open = open;
    this.root.addEventListener("scroll", () => this.#draw());
    this.root.addEventListener("keydown", (event) => this.#move(event));
    new ResizeObserver(() => this.#draw()).observe(this.root);
  }

  show(places: number[]): void {
    this.#places = places;
    this.#rows.style.height = `${places.length * ROW_HEIGHT}px`;
    this.root.scrollTop = 0;
    this.#draw();
  }

  has(place: number): boolean {
    return this.#places.includes(place);
  }

  select(place: number): void {
    this.#selected = place;
    const top = this.#places.indexOf(place) * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.root;
    const nearest = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
    // A step scrolls as little as it can, and a jump shows what is around its event.
    const isJump = Math.abs(nearest - scrollTop) > ROW_HEIGHT;
    this.root.scrollTop = isJump ? top - ROW_HEIGHT * Math.floor(this.#rowsInView / 2) : nearest;
    this.root.setAttribute("aria-activedescendant", `event-${place}`);
    this.#draw();
  }

  get #rowsInView(): number {
    return Math.ceil(this.root.clientHeight / ROW_HEIGHT);
  }

  #move(event: KeyboardEvent): void {
    const steps: Record<string, number> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: this.#rowsInView - 1,
      PageUp: 1 - this.#rowsInView,
      End: Number.POSITIVE_INFINITY,
      Home: Number.NEGATIVE_INFINITY,
    };
    const step = steps[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const wanted = this.#places.indexOf(this.#selected) + step;
    const place = this.#places[Math.max(0, Math.min(wanted, this.#places.length - 1))];
    if (place !== undefined) this.#open(place);
  }

  #row(place: number, index: number): HTMLElement[] {
    const entry = report.entries[place - 1];
    if (entry === undefined) return [];
    const child = subagentOf(entry);
    const row = element(
      "div",
      `row ${entry.tone}${entry.cutOff ? " cut-off" : ""}`,
      element("span", "sequence", `${entry.sequence}`),
      element("span", "time", stopwatch(entry.at)),
      element("span", "dot"),
      child !== undefined && element("span", "whose", child.name),
      element("span", "title", phrase(entry.title)),
      entry.cutOff === true && element("span", "tag", "cut off"),
      element("code", "type", phrase(entry.type)),
    );
    row.style.top = `${index * ROW_HEIGHT}px`;
    row.style.height = `${ROW_HEIGHT}px`;
    row.addEventListener("click", () => this.#open(place));
    const attributes = {
      id: `event-${place}`,
      role: "option",
      "aria-selected": `${place === this.#selected}`,
      "aria-posinset": `${index + 1}`,
      "aria-setsize": `${this.#places.length}`,
    };
    return [withAttributes(row, attributes)];
  }

  #draw(): void {
    const first = Math.max(0, Math.floor(this.root.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const inView = this.#places.slice(first, first + this.#rowsInView + 2 * SPARE_ROWS);
    this.#rows.replaceChildren(...inView.flatMap((place, offset) => this.#row(place, first + offset)));
  }
}
