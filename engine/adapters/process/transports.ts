// Creates the transport that the settings ask for.

import { joinedAsWritten } from "../../base/real-path.ts";
import type { TransportSetting } from "../../base/settings/transport.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Transport, TransportOptions } from "./transport.ts";
import { bubblewrapProgram, bubblewrapTransport } from "./wrapped/bubblewrap.ts";
import { checkWrapper, customTransport } from "./wrapped/custom.ts";

function localTransport({ cwd, env }: TransportOptions): Transport {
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

/** Paths are the same inside as on the host. */
export function sandboxTransport(sandbox: Sandbox, options: TransportOptions): Transport {
  return {
    ...localTransport(options),
    sandbox,
    identity: "sandbox",
    get exposed() {
      return sandbox.writable;
    },
  };
}

export function transportFor(setting: TransportSetting, options: TransportOptions): Transport {
  if (setting === null) return localTransport(options);
  return setting === "bubblewrap" ? bubblewrapTransport(options) : customTransport(setting, options);
}

/** The session's directory as commands will name it. It throws bad input if the transport cannot work. */
export function checkedSandboxCwd(setting: TransportSetting, cwd: string, env: NodeJS.ProcessEnv): string {
  if (setting === "bubblewrap") bubblewrapProgram(env, [cwd]);
  return setting === null || setting === "bubblewrap" ? cwd : checkWrapper(setting, cwd, env);
}
