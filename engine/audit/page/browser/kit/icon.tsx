// Icons, each one path on a grid of 16. They stand beside words, so a screen reader skips them.
import type { Tone } from "../../data.ts";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";
const SHIELD = "M8 1.5l5.25 2v4.25c0 3-2.1 5.4-5.25 6.75C4.85 13.15 2.75 10.75 2.75 7.75V3.5z";

const PATHS = {
  good: `${RING}M5.25 8.25l1.9 1.9l3.6-4`,
  bad: `${RING}M5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2`,
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  plain: `${RING}M8 4.75V8l2.25 1.5`,
  quiet: `${RING}M5.5 8h5`,
  info: `${RING}M8 7.5v3.5M8 5v.01`,
  shield: `${SHIELD}M5.75 8l1.6 1.6l3-3.35`,
  block: `${RING}M3.6 3.6l8.8 8.8`,
  tests: "M6 2h4M6.75 2v4.25L3 12.6a.9.9 0 0 0 .8 1.4h8.4a.9.9 0 0 0 .8-1.4L9.25 6.25V2M4.6 10h6.8",
  cost: "M8 1.5v13M11 4.25H6.75a1.9 1.9 0 0 0 0 3.75h2.5a1.9 1.9 0 0 1 0 3.75H4.75",
  file: "M3.5 1.75h5.5l3.5 3.5v9h-9zM9 1.75v3.5h3.5",
  diff: "M8 2v7M4.5 5.5h7M4.5 13h7",
  chat: "M2 3h12v8H7.5l-3 2.75V11H2z",
  timeline: "M2 3.5h6M5 8h9M3.5 12.5h6",
  overview:
    "M2.25 2.25h4.5v4.5h-4.5zM9.25 2.25h4.5v4.5h-4.5zM2.25 9.25h4.5v4.5h-4.5zM9.25 9.25h4.5v4.5h-4.5z",
  terminal: "M3 4.5l3.5 3.5L3 11.5M8.5 12H13",
  user: "M8 2.25a2.6 2.6 0 1 0 0 5.2a2.6 2.6 0 0 0 0-5.2M3 13.75c.3-2.6 2.3-4 5-4s4.7 1.4 5 4",
  model: "M8 2l1.6 4.4L14 8l-4.4 1.6L8 14l-1.6-4.4L2 8l4.4-1.6z",
  engine: "M2.5 5h11M2.5 11h11M6 3v4M10 9v4",
  folder: "M1.75 3.25h4.5l1.5 1.75h6.5v7.75H1.75z",
  search: "M7 2.25a4.75 4.75 0 1 0 0 9.5a4.75 4.75 0 0 0 0-9.5M10.5 10.5L14 14",
  next: "M6 3.5L10.5 8L6 12.5",
  close: "M4 4l8 8M12 4l-8 8",
  dark: "M13.5 9.6A5.75 5.75 0 1 1 6.4 2.5a4.6 4.6 0 0 0 7.1 7.1z",
  light:
    "M8 5.25a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 0 0 0-5.5M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
} satisfies Record<Tone, string> & Record<string, string>;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
