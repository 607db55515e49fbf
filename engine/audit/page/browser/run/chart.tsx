// The timeline's chart: its axis, zoom and pointer. It is a canvas, so that its spans cost no elements. All that
// it shows is in the list too.
import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { stopwatch } from "../../../explain/amounts.ts";
import type { EntryNumber } from "../../data.ts";
import { navigate } from "../kit/address.tsx";
import { ThemeContext } from "../kit/shell.tsx";
import { useSize } from "../kit/use-size.ts";
import { useRun } from "./context.ts";
import { sumOf } from "./run.ts";
import { type ClickTarget, type Surface, TOKEN_KINDS, type Track, tracksOf } from "./tracks.ts";

const AXIS_HEIGHT = 20;
const SHORTEST_VIEW_MS = 20;
const TICK_SPACING = 80;
const ZOOM_STEP = 3;
/** How far from a target, in pixels, a click still means it. */
const REACH = 12;

const SECONDS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];

const LEGEND = [
  { colour: "good", name: "succeeded" },
  { colour: "bad", name: "failed" },
  { colour: "warning", name: "became a job" },
  ...TOKEN_KINDS,
];

/** The time in view. */
interface Range {
  from: number;
  length: number;
}

function tickAtLeast(ms: number): number {
  return 1000 * (SECONDS.find((seconds) => 1000 * seconds >= ms) ?? 3600 * Math.ceil(ms / 3_600_000));
}

function surfaceOf(
  pen: CanvasRenderingContext2D,
  width: number,
  height: number,
  { from, length }: Range,
): Surface {
  const { canvas } = pen;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  pen.lineWidth = 1.5;

  const colours = new Map<string, string>();
  const colour = (name: string): string => {
    if (!colours.has(name)) {
      // A variable holds the colours of both themes, until a property uses it.
      canvas.style.color = `var(--${name})`;
      colours.set(name, getComputedStyle(canvas).color);
    }
    return colours.get(name) ?? "";
  };
  return { pen, width, colour, x: (at) => ((at - from) / length) * width };
}

function draw(
  surface: Surface,
  tracks: readonly Track[],
  height: number,
  { from, length }: Range,
): ClickTarget[] {
  const { pen, width, x, colour } = surface;
  const step = tickAtLeast((length * TICK_SPACING) / width);
  const decimals = step >= 1000 ? 0 : step >= 100 ? 1 : 2;
  for (let at = Math.ceil(from / step) * step; x(at) < width; at += step) {
    pen.fillStyle = colour("line");
    pen.fillRect(Math.round(x(at)), 0, 1, height);
    pen.fillStyle = colour("faint");
    const label = stopwatch(at, decimals);
    if (x(at) + pen.measureText(label).width + 4 < width) pen.fillText(label, x(at) + 4, AXIS_HEIGHT / 2 + 1);
  }

  let bottom = AXIS_HEIGHT;
  return tracks.flatMap((track) => {
    const top = bottom;
    bottom += track.height;
    pen.fillStyle = colour("line");
    pen.fillRect(0, top, width, 1);
    pen.save();
    pen.translate(0, top);
    const targets = track.draw(surface);
    pen.restore();
    return targets.map((target) => ({ ...target, middle: target.middle + top }));
  });
}

function targetAt(
  targets: readonly ClickTarget[],
  { offsetX, offsetY }: MouseEvent,
): ClickTarget | undefined {
  let nearest: { target?: ClickTarget; distance: number } = { distance: 2 * REACH };
  for (const target of targets) {
    const across = Math.max(0, target.left - offsetX, offsetX - target.right);
    const distance = across + Math.abs(target.middle - offsetY);
    if (across <= REACH && distance < nearest.distance) nearest = { target, distance };
  }
  return nearest.target;
}

/** The whole run, or a part of it that follows the selected event. */
function useZoom(endTime: number, selectedAt: number) {
  const [chosen, choose] = useState<Range | null>(null);
  // With some room after the last event.
  const whole = Math.max(SHORTEST_VIEW_MS, endTime * 1.01);
  const range = chosen ?? { from: 0, length: whole };
  const show = (wanted: number): void => {
    const length = Math.max(SHORTEST_VIEW_MS, wanted);
    const from = Math.max(0, Math.min(selectedAt - length / 2, whole - length));
    choose(length >= whole ? null : { from, length });
  };
  useLayoutEffect(() => {
    if (selectedAt < range.from || selectedAt > range.from + range.length) show(range.length);
  }, [selectedAt]);
  return { range, show, isWhole: chosen === null };
}

export function Chart({ selected }: { selected: EntryNumber }) {
  const { run, to } = useRun();
  const theme = useContext(ThemeContext);
  const canvas = useRef<HTMLCanvasElement>(null);
  const plot = useRef<HTMLDivElement>(null);
  const targets = useRef<ClickTarget[]>([]);
  const { width } = useSize(plot);
  const tracks = useMemo(() => tracksOf(run), [run]);
  const height = AXIS_HEIGHT + sumOf(tracks, (track) => track.height);
  const selectedAt = run.entry(selected)?.at ?? (selected === 0 ? 0 : run.endTime);
  const { range, show, isWhole } = useZoom(run.endTime, selectedAt);

  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (pen && width > 0) targets.current = draw(surfaceOf(pen, width, height, range), tracks, height, range);
  }, [tracks, width, theme, range.from, range.length]);

  const open = (event: MouseEvent): void => {
    const target = targetAt(targets.current, event);
    if (target !== undefined) navigate(to("timeline", target.place));
  };
  const point = (event: MouseEvent): void => {
    const target = targetAt(targets.current, event);
    canvas.current?.setAttribute("title", target?.describe() ?? "");
    canvas.current?.classList.toggle("pointing", target !== undefined);
  };
  return (
    <section class="card chart" aria-label="Chart">
      <header class="card-head">
        <p class="legend">
          {LEGEND.map(({ colour, name }) => (
            <span key={name} class={colour}>
              {name}
            </span>
          ))}
        </p>
        <button
          type="button"
          class="button icon-only"
          aria-label="Zoom in"
          title="Zoom in"
          onClick={() => show(range.length / ZOOM_STEP)}
        >
          +
        </button>
        <button
          type="button"
          class="button icon-only"
          aria-label="Zoom out"
          title="Zoom out"
          aria-disabled={isWhole}
          onClick={() => show(range.length * ZOOM_STEP)}
        >
          −
        </button>
        <button
          type="button"
          class="button"
          aria-disabled={isWhole}
          onClick={() => show(Number.POSITIVE_INFINITY)}
        >
          All
        </button>
      </header>
      <div class="tracks">
        <div class="names" style={{ paddingTop: `${AXIS_HEIGHT}px` }}>
          {tracks.map(({ name, note, height: tall }, index) => (
            <p key={index} style={{ height: `${tall}px` }}>
              <span class="truncate" title={name}>
                {name}
              </span>
              <small>{note}</small>
            </p>
          ))}
        </div>
        <div class="plot" ref={plot}>
          <canvas
            ref={canvas}
            role="img"
            aria-label="Model calls, tool calls, jobs, subagents, compaction, tests, tokens and cost over time"
            style={{ height: `${height}px` }}
            onClick={open}
            onMouseMove={point}
          />
          <div class="cursor" style={{ left: `${(100 * (selectedAt - range.from)) / range.length}%` }} />
        </div>
      </div>
    </section>
  );
}
