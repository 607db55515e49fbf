// The timeline: the chart and the list of events, beside the open event.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { grouped, many } from "../../../explain/amounts.ts";
import { navigate } from "../kit/address.tsx";
import { Icon } from "../kit/icon.tsx";
import { EmptyState } from "../kit/parts.tsx";
import { Chart } from "./chart.tsx";
import { useRun, useUnhidden } from "./context.ts";
import { EventDetail } from "./event-detail.tsx";
import { EventList } from "./event-list.tsx";
import { NoMatch } from "./text.tsx";

export function Timeline() {
  const { run, route, visit, search, to } = useRun();
  const root = useRef<HTMLDivElement>(null);
  const places = useMemo(
    () => (search ? run.places.filter((place) => search.inEvent(place)) : run.places),
    [run, search],
  );
  const isListed = places.includes(route.place);
  const selected = isListed ? route.place : (places[0] ?? 0);
  useUnhidden(route.place !== 0 && !isListed);

  // The address follows the search, so that a reader can clear it and see what is around the event.
  useLayoutEffect(() => {
    if (search !== null && !isListed && selected !== 0) navigate(to("timeline", selected), { isQuiet: true });
  }, [search?.query]);

  // On a narrow screen the open event lies over the list, until it is closed.
  const [isOverlaid, setOverlaid] = useState(false);
  const focusList = (): void =>
    root.current?.querySelector<HTMLElement>(".event-list")?.focus({ preventScroll: true });
  const close = (): void => {
    setOverlaid(false);
    focusList();
  };
  useLayoutEffect(() => {
    if (visit.isQuiet) return;
    setOverlaid(route.place !== 0);
    if (route.place === 0) return;
    root.current?.querySelector(".events")?.scrollIntoView({ block: "nearest" });
    if (document.activeElement?.tagName !== "INPUT") focusList();
  }, [visit]);

  if (run.places.length === 0)
    return (
      <EmptyState icon="timeline" title="This journal has no events">
        Give the session a task with <code>lawful resume</code>.
      </EmptyState>
    );
  const all = many(run.data.entries.length, "event");
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it takes Escape from the controls inside it.
    <div class="timeline" ref={root} onKeyDown={({ key }) => key === "Escape" && close()}>
      <Chart selected={selected} />
      <section class="card events" aria-label="The list of events">
        <header class="card-head">
          <h2>Events</h2>
          <span class="count faint" role="status">
            {search ? `${grouped(places.length)} of ${all}` : all}
            {run.isPartial && " before the damage"}
          </span>
        </header>
        {places.length === 0 ? <NoMatch among="event" /> : <EventList places={places} selected={selected} />}
      </section>
      <section
        key={selected}
        class={isOverlaid ? "card detail overlaid" : "card detail"}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it.
        tabIndex={0}
        aria-label="The open event"
      >
        <button type="button" class="button icon-only close" aria-label="Close the event" onClick={close}>
          <Icon name="close" />
        </button>
        {selected !== 0 && <EventDetail place={selected} />}
      </section>
    </div>
  );
}
