// The list of events. Only the rows in view exist, so its length costs nothing.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { stopwatch } from "../../../explain/amounts.ts";
import type { EntryNumber } from "../../data.ts";
import { navigate } from "../kit/address.tsx";
import { useSize } from "../kit/use-size.ts";
import { useRun } from "./context.ts";

const ROW_HEIGHT = 30;
const SPARE_ROWS = 8;

function RowContent({ place }: { place: EntryNumber }) {
  const { run } = useRun();
  const entry = run.entry(place);
  const subagent = run.subagentAt(place);
  const [finding] = run.findingsAt(place);
  return (
    <>
      <span class="sequence">{run.sequenceAt(place)}</span>
      <span class="time wide-only">{entry && stopwatch(entry.at)}</span>
      <span class="dot" />
      {subagent !== undefined && <span class="tag truncate whose">{subagent.name}</span>}
      <span class="title truncate">{entry ? run.phrase(entry.title) : "The journal is damaged here"}</span>
      {entry?.cutOff && <span class="tag warning">cut off</span>}
      {finding !== undefined && (
        <span class="tag bad truncate finding">{finding.law ?? finding.kind.replace("_", " ")}</span>
      )}
      {entry && finding === undefined && <code class="type">{run.phrase(entry.type)}</code>}
    </>
  );
}

export function EventList({ places, selected }: { places: readonly EntryNumber[]; selected: EntryNumber }) {
  const { run, visit, search, to } = useRun();
  const list = useRef<HTMLDivElement>(null);
  const [scrollTop, setScrollTop] = useState(0);
  const { height } = useSize(list);
  const inView = Math.ceil(height / ROW_HEIGHT);
  const index = places.indexOf(selected);

  useLayoutEffect(() => {
    const { current } = list;
    if (current === null || height === 0) return;
    const top = Math.max(0, index) * ROW_HEIGHT;
    const nearest = Math.min(top, Math.max(current.scrollTop, top + ROW_HEIGHT - height));
    // A step scrolls as little as it can, and a jump shows what is around its event.
    const isJump = Math.abs(nearest - current.scrollTop) > ROW_HEIGHT;
    current.scrollTop = isJump ? top - ROW_HEIGHT * Math.floor(inView / 2) : nearest;
    setScrollTop(current.scrollTop);
  }, [visit, search?.query, height === 0]);

  const move = (event: KeyboardEvent): void => {
    const steps: Record<string, number> = {
      Enter: 0,
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: inView - 1,
      PageUp: 1 - inView,
      End: Number.POSITIVE_INFINITY,
      Home: Number.NEGATIVE_INFINITY,
    };
    const step = steps[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const place = places[Math.max(0, Math.min(index + step, places.length - 1))];
    if (place !== undefined) navigate(to("timeline", place), { isQuiet: step !== 0 });
  };

  const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
  const shown = places.slice(first, first + inView + 2 * SPARE_ROWS);
  return (
    <div
      ref={list}
      class="event-list"
      role="listbox"
      tabIndex={0}
      aria-label="Events"
      aria-activedescendant={shown.includes(selected) ? `event-${selected}` : undefined}
      onScroll={({ currentTarget }) => setScrollTop(currentTarget.scrollTop)}
      onKeyDown={move}
    >
      <div style={{ height: `${places.length * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` }}>
        {shown.map((place, offset) => {
          const entry = run.entry(place);
          const marks = [
            entry?.tone ?? "bad",
            entry?.cutOff && "cut-off",
            (!entry || run.findingsAt(place).length > 0) && "flagged",
          ];
          return (
            // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the focus and takes the keys.
            <div
              key={place}
              id={`event-${place}`}
              class={["row", ...marks].filter(Boolean).join(" ")}
              style={{ height: `${ROW_HEIGHT}px` }}
              role="option"
              aria-selected={place === selected}
              aria-posinset={first + offset + 1}
              aria-setsize={places.length}
              onClick={() => navigate(to("timeline", place))}
            >
              <RowContent place={place} />
            </div>
          );
        })}
      </div>
    </div>
  );
}
