// Where a session's commands and its kernel run: on the host, or under a wrapper.
import { joinedAsWritten } from "../real-place.ts";
import type { TransportSetting } from "../settings/transport.ts";
import { bubblewrapProgram, bubblewrapTransport } from "./wrapped/bubblewrap.ts";
import { checkWrapper, customTransport } from "./wrapped/custom.ts";

export { OutsideMounts } from "./wrapped/path-map.ts";

export interface Launch {
  argv: [program: string, ...rest: string[]];
  /** On the host, for the process that is spawned. */
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export interface Transport {
  /** Under a wrapper, a process id or a signal means nothing on the other side, and stdin is the only tie. */
  readonly isWrapped: boolean;
  /** The same for two sessions exactly when their code is confined alike. */
  readonly identity: string;
  /** The sandbox's own interpreter, or null where the host's is to be used. */
  readonly python: string | null;
  /** The host's folders that confined code can write, so that the host must run no program from them. */
  readonly exposed: readonly string[];
  /** Runs `argv` in the session's directory, with `env` added. `reads` are host folders that it cannot do without. */
  launch(argv: Launch["argv"], env: Record<string, string>, reads?: readonly string[]): Launch;
  /** For a path as the sandbox names it, perhaps relative to `cwd` there. It throws OutsideMounts. */
  toHost(path: string, cwd: string): string;
  /** Null for a path that the sandbox cannot see. */
  toSandbox(hostPath: string): string | null;
}

export interface TransportPlace {
  cwd: string;
  home: string;
  /** The host's, without the keys. */
  env: NodeJS.ProcessEnv;
  writable: readonly string[];
}

function localTransport({ cwd, env }: TransportPlace): Transport {
  return {
    isWrapped: false,
    identity: "local",
    python: null,
    exposed: [],
    launch: (argv, added) => ({ argv, cwd, env: { ...env, ...added, PWD: cwd } }),
    toHost: (path, from) => joinedAsWritten(from, path),
    toSandbox: (hostPath) => hostPath,
  };
}

export function transportFor(setting: TransportSetting, place: TransportPlace): Transport {
  if (setting === null) return localTransport(place);
  return setting === "bubblewrap" ? bubblewrapTransport(place) : customTransport(setting, place);
}

/** The session's directory as commands will name it. It throws bad input if the transport cannot work. */
export function checkedSandboxCwd(setting: TransportSetting, cwd: string, env: NodeJS.ProcessEnv): string {
  if (setting === "bubblewrap") bubblewrapProgram(env, [cwd]);
  return setting === null || setting === "bubblewrap" ? cwd : checkWrapper(setting, cwd, env);
}
