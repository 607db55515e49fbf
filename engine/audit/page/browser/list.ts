// The list of events. Only the rows in view exist, so its length costs nothing.
import { stopwatch } from "../../explain/amounts.ts";
import { element, withAttributes } from "./dom.ts";
import { phrase, report } from "./report.ts";

const ROW_HEIGHT = 28;
const SPARE_ROWS = 8;

export class EventList {
  readonly #rows = element("div", "rows");
  readonly root = withAttributes(element("div", "list", this.#rows), {
    role: "listbox",
    tabindex: "0",
    "aria-label": "Events",
  });
  readonly #open: (sequence: number) => void;
  #sequences: number[] = [];
  #selected = 0;

  constructor(open: (sequence: number) => void) {
    this.#open = open;
    this.root.addEventListener("scroll", () => this.#draw());
    this.root.addEventListener("keydown", (event) => this.#move(event));
    new ResizeObserver(() => this.#draw()).observe(this.root);
  }

  show(sequences: number[]): void {
    this.#sequences = sequences;
    this.#rows.style.height = `${sequences.length * ROW_HEIGHT}px`;
    this.root.scrollTop = 0;
    this.#draw();
  }

  has(sequence: number): boolean {
    return this.#sequences.includes(sequence);
  }

  select(sequence: number): void {
    this.#selected = sequence;
    const top = this.#sequences.indexOf(sequence) * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.root;
    const nearest = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
    // A step scrolls as little as it can, and a jump shows what is around its event.
    const isJump = Math.abs(nearest - scrollTop) > ROW_HEIGHT;
    this.root.scrollTop = isJump ? top - ROW_HEIGHT * Math.floor(this.#rowsInView / 2) : nearest;
    this.root.setAttribute("aria-activedescendant", `event-${sequence}`);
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
    const wanted = this.#sequences.indexOf(this.#selected) + step;
    const sequence = this.#sequences[Math.max(0, Math.min(wanted, this.#sequences.length - 1))];
    if (sequence !== undefined) this.#open(sequence);
  }

  #row(sequence: number, index: number): HTMLElement[] {
    const entry = report.entries[sequence - 1];
    if (entry === undefined) return [];
    const row = element(
      "div",
      `row ${entry.tone}${entry.cutOff ? " cut-off" : ""}`,
      element("span", "sequence", `${sequence}`),
      element("span", "time", stopwatch(entry.at)),
      element("span", "dot"),
      element("span", "title", phrase(entry.title)),
      entry.cutOff === true && element("span", "tag", "cut off"),
      element("code", "type", phrase(entry.type)),
    );
    row.style.top = `${index * ROW_HEIGHT}px`;
    row.style.height = `${ROW_HEIGHT}px`;
    row.addEventListener("click", () => this.#open(sequence));
    const attributes = {
      id: `event-${sequence}`,
      role: "option",
      "aria-selected": `${sequence === this.#selected}`,
      "aria-posinset": `${index + 1}`,
      "aria-setsize": `${this.#sequences.length}`,
    };
    return [withAttributes(row, attributes)];
  }

  #draw(): void {
    const first = Math.max(0, Math.floor(this.root.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const inView = this.#sequences.slice(first, first + this.#rowsInView + 2 * SPARE_ROWS);
    this.#rows.replaceChildren(...inView.flatMap((sequence, offset) => this.#row(sequence, first + offset)));
  }
}
