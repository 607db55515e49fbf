// The part of the address after "#", which says what the page shows.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** A new object for each move, even to the same address, so that a second click scrolls again. */
export interface Visit {
  address: string;
  /** It follows typing or an arrow key: it adds nothing to the history, and must not move the focus. */
  isQuiet: boolean;
}

let current: Visit = { address: location.hash.slice(1), isQuiet: false };
const listeners = new Set<(visit: Visit) => void>();

function publish(visit: Visit): void {
  current = visit;
  for (const listener of listeners) listener(visit);
}

addEventListener("hashchange", () => publish({ address: location.hash.slice(1), isQuiet: false }));

export function navigate(address: string, { isQuiet = false } = {}): void {
  try {
    if (isQuiet || address === current.address) history.replaceState(null, "", `#${address}`);
    else history.pushState(null, "", `#${address}`);
  } catch {
    // A browser refuses many changes in a row, as from a held key. The page moves all the same.
  }
  publish({ address, isQuiet });
}

export function useVisit(): Visit {
  const [visit, setVisit] = useState(current);
  useLayoutEffect(() => {
    listeners.add(setVisit);
    setVisit(current);
    return () => void listeners.delete(setVisit);
  }, []);
  return visit;
}

interface LinkProps {
  to: string;
  class?: string;
  title?: string;
  isCurrent?: boolean;
  children: ComponentChildren;
}

export function Link({ to, isCurrent, children, ...rest }: LinkProps) {
  const follow = (event: MouseEvent): void => {
    if (event.button !== 0 || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(to);
  };
  return (
    <a {...rest} href={`#${to}`} aria-current={isCurrent ? "page" : undefined} onClick={follow}>
      {children}
    </a>
  );
}
