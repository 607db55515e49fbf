// The horizontal bands of the timeline: one for each lane, then tokens and cost. All share one time axis.
import { exactTime, grouped } from "../../../explain/amounts.ts";
import type { Lane, Span } from "../../data.ts";
import { dollars } from "../kit/format.ts";
import { type Run, sumOf, tokensOf } from "./run.ts";

/** A part of a track that stands for an event. */
export interface ClickTarget {
  left: number;
  right: number;
  middle: number;
  place: number;
  describe(): string;
}

/** A track draws from its own top, in CSS pixels. */
export interface Surface {
  pen: CanvasRenderingContext2D;
  width: number;
  x(at: number): number;
  colour(name: string): string;
}

export interface Track {
  name: string;
  note: string;
  height: number;
  draw(surface: Surface): ClickTarget[];
}

export const TOKEN_KINDS = [
  { key: "cacheRead", colour: "cache-read", name: "cache read" },
  { key: "cacheWrite", colour: "cache-write", name: "cache write" },
  { key: "input", colour: "input", name: "input" },
  { key: "output", colour: "output", name: "output" },
] as const;

const BAR = 17;
const PADDING = 4;
const MOST_ROWS = 8;
const CHART_HEIGHT = 38;
const NARROWEST = 3;
const LEAST_LABEL_ROOM = 48;

function opacityOf(run: Run, place: number): number {
  return run.entry(place)?.cutOff ? 0.35 : 1;
}

interface Placed {
  span: Span;
  row: number;
  /** When the next span of its row begins. */
  roomUntil: number;
}

/** Spans that overlap go on rows of their own, while there are rows. */
function stacked(spans: Span[]): { rows: number; placed: Placed[] } {
  const lastOfRow: Placed[] = [];
  const placed = spans.map((span) => {
    const free = lastOfRow.findIndex((last) => last.span.to <= span.from);
    const row = free >= 0 ? free : Math.min(lastOfRow.length, MOST_ROWS - 1);
    const last = lastOfRow[row];
    if (last !== undefined) last.roomUntil = span.from;
    const next = { span, row, roomUntil: Number.POSITIVE_INFINITY };
    lastOfRow[row] = next;
    return next;
  });
  return { rows: Math.max(1, lastOfRow.length), placed };
}

function widthOf(pen: CanvasRenderingContext2D, label: string): number {
  return pen.measureText(label).width + 2 * PADDING;
}

function fitted(pen: CanvasRenderingContext2D, label: string, room: number): string {
  let shown = label;
  while (shown.length > 1 && widthOf(pen, shown) > room) shown = `${shown.slice(0, -2)}…`;
  return shown;
}

function drawSpan(
  run: Run,
  { pen, width, x, colour }: Surface,
  { span, row, roomUntil }: Placed,
): ClickTarget[] {
  if (x(span.to) < 0 || x(span.from) > width) return [];
  const top = PADDING + row * (BAR + PADDING);
  const left = Math.max(0, x(span.from));
  const length = Math.max(NARROWEST, Math.min(width, x(span.to)) - left - 1);
  const label = run.phrase(span.label);

  pen.globalAlpha = opacityOf(run, span.place);
  pen.fillStyle = colour(span.tone);
  if (length > 2 * NARROWEST) {
    pen.beginPath();
    pen.roundRect(left, top, length, BAR, 3);
    pen.fill();
  } else pen.fillRect(left, top, length, BAR);

  // A label ends where the next span of its row begins, even if that one overlaps its own.
  const free = Math.min(width, x(roomUntil)) - left;
  const [inside, beside] = [Math.min(length, free), free - length];
  // Measuring is slow, and in a long run most spans have no room for any label.
  if (Math.max(inside, beside) > LEAST_LABEL_ROOM) {
    const isInside = inside >= beside || widthOf(pen, label) <= inside;
    pen.fillStyle = colour(isInside ? "panel" : "faint");
    const shown = fitted(pen, label, isInside ? inside : beside);
    pen.fillText(shown, left + (isInside ? 0 : length) + 5, top + BAR / 2 + 0.5);
  }
  pen.globalAlpha = 1;
  const describe = (): string => `${label}, ${exactTime(span.to - span.from)}`;
  return [{ left, right: left + length, middle: top + BAR / 2, place: span.place, describe }];
}

function laneTrack(run: Run, { name, spans }: Lane): Track {
  const { rows, placed } = stacked(spans);
  return {
    name,
    note: "",
    height: PADDING + rows * (BAR + PADDING),
    draw: (surface) => placed.flatMap((each) => drawSpan(run, surface, each)),
  };
}

function tokenTrack(run: Run): Track {
  const { charges } = run.data;
  const most = charges.reduce((largest, charge) => Math.max(largest, tokensOf(charge)), 0);
  const scale = (CHART_HEIGHT - PADDING) / Math.max(1, most);
  const draw = ({ pen, width, x, colour }: Surface): ClickTarget[] => {
    const inView = charges.filter(({ at }) => x(at) >= 0 && x(at) <= width);
    const thickness = Math.max(1, Math.min(10, width / inView.length / 3));
    return inView.map((charge) => {
      const left = x(charge.at) - thickness;
      let top = CHART_HEIGHT;
      pen.globalAlpha = opacityOf(run, charge.place);
      for (const kind of TOKEN_KINDS) {
        const height = charge.tokens[kind.key] * scale;
        top -= height;
        pen.fillStyle = colour(kind.colour);
        pen.fillRect(left, top, thickness, height);
      }
      const describe = (): string =>
        TOKEN_KINDS.map(({ key, name }) => `${grouped(charge.tokens[key])} ${name}`).join(", ");
      return { left, right: left + thickness, middle: CHART_HEIGHT / 2, place: charge.place, describe };
    });
  };
  return { name: "Tokens", note: `up to ${grouped(most)}`, height: CHART_HEIGHT, draw };
}

function costTrack(run: Run): Track {
  const { charges } = run.data;
  const whole = sumOf(charges, ({ cost }) => cost ?? 0);
  const draw = ({ pen, width, x, colour }: Surface): ClickTarget[] => {
    const y = (spent: number): number => CHART_HEIGHT - (spent / whole) * (CHART_HEIGHT - 2 * PADDING);
    const steps = new Path2D();
    const targets: ClickTarget[] = [];
    let spent = 0;
    const stepTo = (from: number, to: number): void => {
      steps.lineTo(from, y(spent));
      steps.lineTo(to, y(spent));
    };
    steps.moveTo(-2, y(0));
    for (const { at, cost, place } of charges) {
      const left = Math.round(Math.max(-2, Math.min(x(at), width + 2)));
      // One step a pixel is all that can be seen.
      const previous = targets.at(-1)?.left ?? -2;
      if (left !== previous) stepTo(previous, left);
      spent += cost ?? 0;
      const soFar = spent;
      targets.push({
        left,
        right: left,
        middle: y(spent),
        place,
        describe: () => `${dollars(soFar)} so far`,
      });
    }
    stepTo(targets.at(-1)?.left ?? -2, width + 2);
    pen.strokeStyle = colour("plain");
    pen.stroke(steps);
    steps.lineTo(width + 2, y(0));
    pen.globalAlpha = 0.12;
    pen.fillStyle = colour("plain");
    pen.fill(steps);
    return targets;
  };
  return { name: "Cost so far", note: `up to ${dollars(whole)}`, height: CHART_HEIGHT, draw };
}

/** A track with nothing in it is left out. */
export function tracksOf(run: Run): Track[] {
  const { lanes, charges } = run.data;
  return [
    ...lanes.filter(({ spans }) => spans.length > 0).map((lane) => laneTrack(run, lane)),
    ...(charges.length > 0 ? [tokenTrack(run)] : []),
    ...(charges.some(({ cost }) => cost) ? [costTrack(run)] : []),
  ];
}
