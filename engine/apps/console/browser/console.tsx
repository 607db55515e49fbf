// The console's script: the key, the navigation, and which screen an address shows.
import { render } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { grouped } from "../../../audit/explain/amounts.ts";
import { Link, navigate, useVisit } from "../../../audit/page/browser/kit/address.tsx";
import { Icon } from "../../../audit/page/browser/kit/icon.tsx";
import { Notice } from "../../../audit/page/browser/kit/parts.tsx";
import { Shell } from "../../../audit/page/browser/kit/shell.tsx";
import type { Overview } from "../data.ts";
import { keepKey, request, storedKey, useAction, usePolled } from "./api.ts";
import { Approvals } from "./approvals.tsx";
import { Alert, Loaded, useTitle } from "./parts.tsx";
import { RunScreen } from "./run.tsx";
import { Runs } from "./runs.tsx";
import { Spending } from "./spending.tsx";

const SECTIONS = [
  { path: "runs", name: "Runs", icon: "timeline" },
  { path: "approvals", name: "Approvals", icon: "shield" },
  { path: "spending", name: "Spending", icon: "cost" },
] as const;

/** Moves the token out of the address bar. */
function takeToken(): boolean {
  const [, token] = /^#token=(\w+)$/.exec(location.hash) ?? [];
  if (token === undefined) return false;
  keepKey(token, "token");
  navigate("/runs", { isQuiet: true });
  return true;
}

function SignIn({ onDone }: { onDone(): void }) {
  const [typed, setTyped] = useState("");
  const { run, failure } = useAction();
  useTitle("Sign in");
  const submit = (event: Event): void => {
    event.preventDefault();
    run(async () => {
      const key = typed.trim().replace(/^.*#token=/, "");
      const { isServer } = await request<Overview>("/console/overview", { key });
      keepKey(key, isServer ? "server_key" : "token");
      onDone();
    });
  };
  return (
    <form class="card sign-in" onSubmit={submit}>
      <h1>{storedKey() === null ? "This console needs a key" : "The key is no longer valid"}</h1>
      <p class="faint">
        Open the address that <code>lawful ui</code> printed, which is new at each start. For{" "}
        <code>lawful serve</code>, enter its <code>LAWFUL_API_KEY</code>.
      </p>
      <label class="field">
        <span class="label">Address or key</span>
        <input
          type="password"
          autocomplete="off"
          required
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        />
      </label>
      {failure?.status === 401 ? (
        <div role="alert">
          <Notice tone="bad">That key is not this console's. Copy it again, whole.</Notice>
        </div>
      ) : (
        <Alert failure={failure} />
      )}
      <button type="submit" class="button primary">
        Open the console
      </button>
    </form>
  );
}

function Console() {
  const { address } = useVisit();
  const overview = usePolled<Overview>("/console/overview", { everyMs: () => 2000 });
  const { data, failure, refresh } = overview;
  const [path = "", query = ""] = address.split("?", 2);
  const [, first, id] = path.split("/");
  const section = SECTIONS.find((each) => each.path === first)?.path ?? "runs";
  const run = section === "runs" && id ? id : null;

  useLayoutEffect(() => {
    const follow = (): void => void (takeToken() && refresh());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    // The link that was followed may be gone, and the focus with it.
    if (document.activeElement === document.body) document.querySelector<HTMLElement>("h1")?.focus();
  }, [section, run]);

  if (failure?.status === 401)
    return (
      <Shell bar={null}>
        <SignIn onDone={refresh} />
      </Shell>
    );
  const bar = (
    <>
      <nav class="tabs sections" aria-label="Sections">
        {SECTIONS.map(({ path, name, icon }) => (
          <Link key={path} to={`/${path}`} isCurrent={path === section}>
            <Icon name={icon} />
            {name}
            {path === "approvals" && data !== undefined && data.waiting > 0 && (
              <span class="tag warning">{grouped(data.waiting)}</span>
            )}
          </Link>
        ))}
      </nav>
      <span class="place truncate wide-only">{data?.place}</span>
    </>
  );
  return (
    <Shell bar={bar}>
      {failure?.status === 0 && data !== undefined && (
        <div class="offline" role="alert">
          <Notice tone="warning">
            The console's process does not answer, so this page is out of date. Start it again
            {!data.isServer && ", and open the new address that it prints"}.
          </Notice>
        </div>
      )}
      <Loaded from={overview} what="the console">
        {({ isServer }) => {
          if (run !== null) return <RunScreen key={run} id={run} />;
          if (section === "approvals")
            return <Approvals chosen={id} isServer={isServer} onAnswer={refresh} />;
          return section === "spending" ? <Spending query={query} /> : <Runs query={query} />;
        }}
      </Loaded>
    </Shell>
  );
}

takeToken();
render(<Console />, document.getElementById("page") ?? document.body);
