// A whole run. The report shows one from its file; a console can show one that it fetches, and fetch it again.
import type { ComponentChildren, FunctionComponent } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { grouped } from "../../../explain/amounts.ts";
import type { ReportData } from "../../data.ts";
import { Link, navigate, useVisit } from "../kit/address.tsx";
import { Icon, type IconName } from "../kit/icon.tsx";
import { Notice } from "../kit/parts.tsx";
import { SearchBox } from "../kit/search-box.tsx";
import { Changes } from "./changes.tsx";
import { RunContext, type RunScope, useRun } from "./context.ts";
import { Conversation } from "./conversation.tsx";
import { RunHeader } from "./header.tsx";
import { Outcome } from "./outcome.tsx";
import { addressOf, routeOf, VIEWS, type View } from "./route.ts";
import { Run } from "./run.ts";
import { Search } from "./search.ts";
import { Timeline } from "./timeline.tsx";

const TABS: Record<
  View,
  { name: string; icon: IconName; Body: FunctionComponent; count?(run: Run): number }
> = {
  outcome: { name: "Outcome", icon: "overview", Body: Outcome },
  conversation: { name: "Conversation", icon: "chat", Body: Conversation },
  changes: { name: "Changes", icon: "diff", Body: Changes, count: (run) => run.files.length },
  timeline: { name: "Timeline", icon: "timeline", Body: Timeline, count: (run) => run.data.entries.length },
};

function RunSearch({ query, onChange }: { query: string; onChange(query: string): void }) {
  const { route, to } = useRun();
  const type = (text: string): void => {
    onChange(text);
    // The outcome has no list to narrow.
    if (route.view === "outcome" && text.trim() !== "") navigate(to("timeline"));
  };
  const among = route.view === "conversation" || route.view === "changes" ? `the ${route.view}` : "events";
  return <SearchBox among={among} query={query} onChange={type} results=".event-list, .message, .file" />;
}

export interface RunViewProps {
  /** When it is replaced by a later state of the same run, what the reader has open stays open. */
  data: ReportData;
  /** What every address of this run starts with, such as "/runs/ID". */
  base?: string;
  /** Buttons beside the title. */
  actions?: ComponentChildren;
  /** Shown under the header, in every view. */
  children?: ComponentChildren;
}

export function RunView({ data, base = "", actions, children }: RunViewProps) {
  const visit = useVisit();
  const [typed, setTyped] = useState("");
  const run = useMemo(() => new Run(data), [data]);
  const route = routeOf(run, visit.address.slice(base.length));
  const query = route.view === "outcome" ? "" : typed.trim();
  const search = useMemo(() => (query === "" ? null : new Search(run, query)), [run, query]);
  const scope: RunScope = {
    ...{ run, route, visit, search },
    clearSearch: () => setTyped(""),
    to: (view, target) => base + addressOf(run, view, target),
  };

  useLayoutEffect(() => {
    if (route.view === "outcome") setTyped("");
    if (route.place === 0 && route.name === null) scrollTo(0, 0);
  }, [route.view]);

  const { Body } = TABS[route.view];
  return (
    <RunContext.Provider value={scope}>
      <div class="run">
        <RunHeader actions={actions} />
        {children}
        <div class="view-bar">
          <nav class="tabs" aria-label="Views">
            {VIEWS.map((view) => (
              <Link key={view} to={scope.to(view)} isCurrent={view === route.view}>
                <Icon name={TABS[view].icon} />
                {TABS[view].name}
                {TABS[view].count && <span class="tag wide-only">{grouped(TABS[view].count(run))}</span>}
              </Link>
            ))}
          </nav>
          <RunSearch query={typed} onChange={setTyped} />
        </div>
        <div class="view">
          {route.isMissing && (
            <Notice tone="warning">
              This run has no event at that address. Check that the link is for this run, or search for the
              event.
            </Notice>
          )}
          <Body />
        </div>
      </div>
    </RunContext.Provider>
  );
}

/** A run's changes alone. Their links lead into the whole run at `base`. */
export function ChangesView({ data, base }: { data: ReportData; base: string }) {
  const visit = useVisit();
  const run = useMemo(() => new Run(data), [data]);
  const scope: RunScope = {
    ...{ run, visit, route: routeOf(run, "/changes"), search: null },
    clearSearch: () => {},
    to: (view, target) => base + addressOf(run, view, target),
  };
  return (
    <RunContext.Provider value={scope}>
      <Changes />
    </RunContext.Provider>
  );
}
