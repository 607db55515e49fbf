// The timeline: its axis, zoom and pointer. It is a canvas, so that its spans cost no elements. All that it
// shows is in the list too.
import { stopwatch } from "../../explain/amounts.ts";
import { button, element, withAttributes } from "./dom.ts";
import { endTime, report } from "./report.ts";
import { type ClickTarget, type Surface, TOKEN_KINDS, tracks } from "./tracks.ts";

const AXIS_HEIGHT = 20;
const SHORTEST_VIEW_MS = 20;
const TICK_SPACING = 90;
/** How far from a target, in pixels, a click still means it. */
const REACH = 12;
/** With some room after the last event. */
const WHOLE_MS = Math.max(SHORTEST_VIEW_MS, endTime * 1.01);

const SECONDS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];

function tickAtLeast(ms: number): number {
  return 1000 * (SECONDS.find((seconds) => 1000 * seconds >= ms) ?? 3600 * Math.ceil(ms / 3_600_000));
}

function legend(): HTMLElement {
  const key = (colour: string, name: string): HTMLElement => element("span", colour, element("i", ""), name);
  const outcomes = [key("good", "succeeded"), key("bad", "failed"), key("warning", "outlasted its wait")];
  const tokens = TOKEN_KINDS.map(({ colour, name }) => key(colour, name));
  return element("p", "legend", ...outcomes, element("span", "group", "Tokens:"), ...tokens);
}

export class Timeline {
  readonly root: HTMLElement;
  readonly #tracks = tracks();
  readonly #height = this.#tracks.reduce((sum, track) => sum + track.height, AXIS_HEIGHT);
  readonly #canvas = withAttributes(element("canvas", ""), {
    role: "img",
    "aria-label": "Model calls, tool calls, jobs, subagents, compaction, tests, tokens and cost over time",
  });
  /** It lies over the canvas, so that moving from event to event draws nothing again. */
  readonly #cursor = element("div", "cursor");
  #targets: ClickTarget[] = [];
  #from = 0;
  #length = WHOLE_MS;
  #selected = 0;

  constructor(open: (place: number) => void) {
    const zoom = [
      button("", "Zoom in", () => this.#show(this.#length / 3)),
      button("", "Zoom out", () => this.#show(this.#length * 3)),
      button("", "Whole run", () => this.#show(WHOLE_MS)),
    ];
    const names = this.#tracks.map(({ name, note, height }) => {
      const label = element(
        "p",
        "",
        withAttributes(element("span", "", name), { title: name }),
        element("small", "", note),
      );
      label.style.height = `${height}px`;
      return label;
    });
    const bar = element("div", "bar", element("h2", "", "Timeline"), legend(), ...zoom);
    const plot = element(
      "div",
      "plot",
      element("div", "names", ...names),
      element("div", "chart", this.#canvas, this.#cursor),
    );
    this.root = element("section", "panel timeline", bar, plot);

    this.#canvas.style.height = `${this.#height}px`;
    this.#canvas.addEventListener("click", (event) => {
      const target = this.#targetAt(event);
      if (target !== undefined) open(target.place);
    });
    this.#canvas.addEventListener("mousemove", (event) => {
      const target = this.#targetAt(event);
      this.#canvas.title = target?.describe() ?? "";
      this.#canvas.classList.toggle("pointing", target !== undefined);
    });
    new ResizeObserver(() => this.#draw()).observe(this.#canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#draw());
  }

  select(place: number): void {
    this.#selected = place;
    const isInView = this.#selectedAt >= this.#from && this.#selectedAt <= this.#from + this.#length;
    if (isInView) this.#placeCursor();
    else this.#show(this.#length);
  }

  get #selectedAt(): number {
    return report.entries[this.#selected - 1]?.at ?? 0;
  }

  /** Shows this much time around the selected event. */
  #show(length: number): void {
    this.#length = Math.max(SHORTEST_VIEW_MS, Math.min(length, WHOLE_MS));
    this.#from = Math.max(0, Math.min(this.#selectedAt - this.#length / 2, WHOLE_MS - this.#length));
    this.#draw();
  }

  #targetAt({ offsetX, offsetY }: MouseEvent): ClickTarget | undefined {
    let nearest: { target?: ClickTarget; distance: number } = { distance: 2 * REACH };
    for (const target of this.#targets) {
      const across = Math.max(0, target.left - offsetX, offsetX - target.right);
      const distance = across + Math.abs(target.middle - offsetY);
      if (across <= REACH && distance < nearest.distance) nearest = { target, distance };
    }
    return nearest.target;
  }

  #surface(pen: CanvasRenderingContext2D): Surface {
    const width = this.#canvas.clientWidth;
    this.#canvas.width = width * devicePixelRatio;
    this.#canvas.height = this.#height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);

    const style = getComputedStyle(this.#canvas);
    pen.font = `11px ${style.fontFamily}`;
    pen.textBaseline = "middle";
    pen.lineWidth = 1.5;
    const colours = new Map<string, string>();
    const colour = (name: string): string => {
      const value = colours.get(name) ?? style.getPropertyValue(`--${name}`);
      colours.set(name, value);
      return value;
    };
    const x = (at: number): number => ((at - this.#from) / this.#length) * width;
    return { pen, width, x, colour };
  }

  #drawAxis({ pen, width, x, colour }: Surface): void {
    const step = tickAtLeast((this.#length * TICK_SPACING) / width);
    const decimals = step >= 1000 ? 0 : step >= 100 ? 1 : 2;
    for (let at = Math.ceil(this.#from / step) * step; x(at) < width; at += step) {
      pen.fillStyle = colour("line");
      pen.fillRect(Math.round(x(at)), 0, 1, this.#height);
      pen.fillStyle = colour("faint");
      pen.fillText(stopwatch(at, decimals), x(at) + 4, this.#height - AXIS_HEIGHT / 2 + 1);
    }
  }

  #draw(): void {
    const pen = this.#canvas.getContext("2d");
    if (pen === null || this.#canvas.clientWidth === 0) return;
    const surface = this.#surface(pen);
    this.#drawAxis(surface);

    this.#targets = [];
    let top = 0;
    for (const track of this.#tracks) {
      pen.save();
      pen.translate(0, top);
      for (const target of track.draw(surface))
        this.#targets.push({ ...target, middle: target.middle + top });
      pen.restore();
      top += track.height;
      pen.fillStyle = surface.colour("line");
      pen.fillRect(0, top, surface.width, 1);
    }
    this.#placeCursor();
  }

  #placeCursor(): void {
    this.#cursor.style.left = `${(100 * (this.#selectedAt - this.#from)) / this.#length}%`;
  }
}
