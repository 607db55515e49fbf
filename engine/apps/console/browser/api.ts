// Requests to the console's server. The key goes in a header: a cookie would also be sent to every other port.
import { useCallback, useEffect, useRef, useState } from "preact/hooks";

const STORED_AS = "lawful-key";
const REPLY_MS = 150_000;
/** A slow answer is asked for less often, so that an open page takes at most a fifth of the server's time. */
const REST_FACTOR = 4;

export class Failure extends Error {
  /** 0 if there was no answer. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** A token ends with its process, so other tabs may share it. A server's key stays in its tab. */
export function keepKey(key: string, kind: "token" | "server_key"): void {
  for (const storage of [localStorage, sessionStorage]) storage.removeItem(STORED_AS);
  (kind === "token" ? localStorage : sessionStorage).setItem(STORED_AS, key);
}

export function storedKey(): string | null {
  return sessionStorage.getItem(STORED_AS) ?? localStorage.getItem(STORED_AS);
}

interface RequestOptions {
  /** With one, it is a POST. */
  body?: object;
  key?: string | undefined;
  signal?: AbortSignal;
}

export async function request<Reply>(route: string, options: RequestOptions = {}): Promise<Reply> {
  const { body, key = storedKey() ?? "", signal } = options;
  if (!/^[!-~]*$/.test(key)) throw new Failure(401, "a key has only printable ASCII characters");
  const response = await fetch(`api/v1${route}`, {
    headers: { authorization: `Bearer ${key}`, ...(body && { "content-type": "application/json" }) },
    ...(body && { method: "POST", body: JSON.stringify(body) }),
    signal: AbortSignal.any([AbortSignal.timeout(REPLY_MS), ...(signal ? [signal] : [])]),
    cache: "no-store",
  }).catch(() => {
    throw new Failure(0, "the console's process does not answer");
  });
  const reply = await response.json().catch(() => null);
  if (response.ok && reply !== null) return reply;
  throw new Failure(response.status, reply?.detail ?? `the server answered ${response.status}`);
}

export interface Polled<Data> {
  /** The latest that came, which after a change of subject is the earlier subject's until `isStale` is false. */
  data: Data | undefined;
  isStale: boolean;
  failure: Failure | undefined;
  refresh(): void;
}

interface Polling<Data> {
  /** Null for once only, and 0 for at once. */
  everyMs(data: Data | undefined): number | null;
  load?(signal: AbortSignal, earlier: Data | undefined): Promise<Data>;
}

/** Fetches a route again and again while the tab is visible, one request at a time. */
export function usePolled<Data>(route: string, { everyMs, load }: Polling<Data>): Polled<Data> {
  const [state, setState] = useState<{ route?: string; data?: Data; failure?: Failure }>({});
  const [round, setRound] = useState(0);
  const latest = useRef(state);
  latest.current = state;

  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    let timer: number | undefined;
    const poll = async (): Promise<void> => {
      const began = performance.now();
      let { data } = latest.current;
      try {
        data = await (load?.(signal, data) ?? request<Data>(route, { signal }));
        if (!signal.aborted) setState({ route, data });
      } catch (error) {
        if (!signal.aborted) setState({ ...latest.current, failure: error as Failure });
      }
      const wait = everyMs(data);
      if (signal.aborted || wait === null) return;
      const rest = wait === 0 ? 0 : Math.max(wait, REST_FACTOR * (performance.now() - began));
      timer = setTimeout(() => {
        if (document.hidden) document.addEventListener("visibilitychange", poll, { once: true, signal });
        else void poll();
      }, rest);
    };
    void poll();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [route, round]);

  const refresh = useCallback(() => setRound((count) => count + 1), []);
  return { data: state.data, isStale: state.route !== route, failure: state.failure, refresh };
}

/** For a button: one action at a time, and what went wrong with the last. */
export function useAction() {
  const [state, setState] = useState<{ isBusy: boolean; failure?: Failure }>({ isBusy: false });
  const run = (action: () => Promise<unknown>): void => {
    if (state.isBusy) return;
    setState({ isBusy: true });
    action().then(
      () => setState({ isBusy: false }),
      (failure: Failure) => setState({ isBusy: false, failure }),
    );
  };
  return { ...state, run };
}
