// Where a session's commands and its kernel run: on the host, or under a wrapper.
import type { TransportSetting } from "../settings/transport.ts";

export interface Launch {
  argv: [program: string, ...rest: string[]];
  /** On the host, for the process that is spawned. */
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** A sandbox's path that lies in no mount, or whose links on the host lead out of all. */
export class OutsideMounts extends Error {}

export interface Transport {
  /** Under a wrapper, a process id or a signal means nothing on the other side, and stdin is the only tie. */
  readonly isWrapped: boolean;
  /** The same for two sessions exactly when their code is confined alike. */
  readonly identity: string;
  /** The sandbox's own interpreter, or null where the host's is to be used. */
  readonly python: string | null;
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

export function transportFor(_setting: TransportSetting, { cwd, env }: TransportPlace): Transport {
  return {
    isWrapped: false,
    identity: "local",
    python: null,
    launch: (argv, added) => ({ argv, cwd, env: { ...env, ...added, PWD: cwd } }),
    toHost: (path, from) => (path.startsWith("/") ? path : `${from}/${path}`),
    toSandbox: (hostPath) => hostPath,
  };
}
