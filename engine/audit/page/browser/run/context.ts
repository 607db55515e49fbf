// What every component of a run can ask for.
import { createContext } from "preact";
import { useContext, useLayoutEffect } from "preact/hooks";
import type { EntryNumber } from "../../data.ts";
import type { Visit } from "../kit/address.tsx";
import type { Route, View } from "./route.ts";
import type { Run } from "./run.ts";
import type { Search } from "./search.ts";

export interface RunScope {
  run: Run;
  route: Route;
  visit: Visit;
  /** Null while the search box is empty. */
  search: Search | null;
  clearSearch(): void;
  /** The address of a view, and of an event, a file or a card in it. */
  to(view: View, target?: EntryNumber | string): string;
}

export const RunContext = createContext<RunScope | null>(null);

export function useRun(): RunScope {
  const scope = useContext(RunContext);
  if (scope === null) throw new Error("a run's components must be inside a RunView");
  return scope;
}

/** After each move, brings the element with the class `target` into view and gives it the focus. */
export function useScrollToTarget(): void {
  const { visit, search } = useRun();
  useLayoutEffect(() => {
    const target = document.querySelector<HTMLElement>(".target");
    if (target === null || visit.isQuiet) return;
    target.scrollIntoView({ block: "start" });
    if (document.activeElement?.tagName !== "INPUT") target.focus({ preventScroll: true });
  }, [visit, search === null]);
}

/** Clears the search after a move to something that it hides. */
export function useUnhidden(isHidden: boolean): void {
  const { visit, clearSearch } = useRun();
  useLayoutEffect(() => {
    if (isHidden && !visit.isQuiet) clearSearch();
  }, [visit]);
}
