// The frame of every page: the top bar, the theme, and what is shown if a component fails.
import { type ComponentChildren, createContext } from "preact";
import { useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { navigate } from "./address.tsx";
import { Icon } from "./icon.tsx";
import { EmptyState } from "./parts.tsx";

type Theme = "light" | "dark";

const SYSTEM_IS_DARK = matchMedia("(prefers-color-scheme: dark)");

/** For what a style sheet cannot colour, such as a canvas. */
export const ThemeContext = createContext<Theme>("light");

function systemTheme(): Theme {
  return SYSTEM_IS_DARK.matches ? "dark" : "light";
}

function useTheme(): [Theme, (theme: Theme) => void] {
  const [theme, setTheme] = useState(systemTheme);
  useLayoutEffect(() => {
    const follow = (): void => setTheme(systemTheme());
    SYSTEM_IS_DARK.addEventListener("change", follow);
    return () => SYSTEM_IS_DARK.removeEventListener("change", follow);
  }, []);
  // Before the children draw, since a canvas reads its colours from the page.
  document.documentElement.style.colorScheme = theme;
  return [theme, setTheme];
}

function Guarded({ children }: { children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary(reportError);
  if (!error) return <>{children}</>;
  const restart = (): void => {
    navigate("");
    reset();
  };
  return (
    <EmptyState icon="bad" title="This part of the page could not be drawn">
      {String(error)}. <code>lawful show</code> prints the same run in a terminal.{" "}
      <button type="button" class="link" onClick={restart}>
        Go back to the start
      </button>
    </EmptyState>
  );
}

export function Shell({ bar, children }: { bar: ComponentChildren; children: ComponentChildren }) {
  const [theme, setTheme] = useTheme();
  const other = theme === "dark" ? "light" : "dark";
  return (
    <ThemeContext.Provider value={theme}>
      <header class="top-bar">
        <span class="brand">
          <Icon name="shield" />
          lawful
        </span>
        {bar}
        <button
          type="button"
          class="button icon-only"
          aria-label={`Use the ${other} theme`}
          title={`Use the ${other} theme`}
          onClick={() => setTheme(other)}
        >
          <Icon name={other} />
        </button>
      </header>
      <main>
        <Guarded>{children}</Guarded>
      </main>
    </ThemeContext.Provider>
  );
}
