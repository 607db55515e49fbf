// A search box that "/" reaches from anywhere.
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "./icon.tsx";

interface SearchBoxProps {
  among: string;
  query: string;
  onChange(query: string): void;
  /** A selector. Enter and the down arrow move the focus to its first match. */
  results: string;
}

export function SearchBox({ among, query, onChange, results }: SearchBoxProps) {
  const box = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    const focus = (event: KeyboardEvent): void => {
      const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
      if (event.key !== "/" || isTyping || event.metaKey || event.ctrlKey) return;
      event.preventDefault();
      box.current?.focus();
      box.current?.select();
    };
    document.addEventListener("keydown", focus);
    return () => document.removeEventListener("keydown", focus);
  }, []);

  const leave = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    document.querySelector<HTMLElement>(results)?.focus();
  };
  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={box}
        type="search"
        aria-label="Search"
        placeholder={`Search ${among}`}
        value={query}
        onInput={({ currentTarget }) => onChange(currentTarget.value)}
        onKeyDown={leave}
      />
      {query === "" && <kbd class="wide-only">/</kbd>}
    </label>
  );
}
