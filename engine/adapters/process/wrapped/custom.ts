// A transport through a wrapper of the user's own, such as ssh or docker exec.
import { createHash } from "node:crypto";
import { badInput, messageOf } from "../../../base/errors.ts";
import { findProgram } from "../../../base/find-program.ts";
import { KEY_VARIABLES } from "../../../base/settings/providers.ts";
import type { Wrapper } from "../../../base/settings/transport.ts";
import type { Launch, Transport, TransportOptions } from "../transport.ts";
import { PathMap } from "./path-map.ts";
import { shellQuote, withSafePath } from "./programs.ts";

/** With -p, bash runs no start-up file and no function that the environment names. */
const BASH_FLAGS = ["--norc", "-p", "-c"];

// On the host. It puts the variables in front of stdin, which keeps their values out of every argument
// list, and then becomes the wrapper.
const HOST_SCRIPT = `
lawful_exports=$LAWFUL_EXPORTS
unset LAWFUL_EXPORTS
exec < <(exec 2>/dev/null; printf '%s\\0' "$lawful_exports"; exec cat)
exec "$@"
`;

// In the sandbox. LAWFUL_HOST_NAMES arrives only if the wrapper passes the host's environment on, and
// then all that it names is dropped. Another machine's environment is its own, and stays. The last sh
// is there because env would take a program with "=" in its path for a variable.
const SANDBOX_SCRIPT = `
lawful_fail() { echo "$1" >&2; exit 125; }
[ ! -t 0 ] || lawful_fail "the wrapper must not open a terminal; leave out its -t"
IFS= read -r -d "" lawful_exports || lawful_fail "the wrapper must carry stdin, as docker does with -i"
lawful_drops=()
if [ -n "$LAWFUL_HOST_NAMES" ]; then
  set -f
  IFS==
  for lawful_name in $LAWFUL_HOST_NAMES; do lawful_drops+=(-u "$lawful_name"); done
  [ "$HOME" != "$LAWFUL_HOST_HOME" ] || unset HOME
  [ "$PATH" != "$LAWFUL_HOST_PATH" ] || PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
fi
unset \${!LAWFUL_HOST_*}
cd -- "$1" 2>/dev/null || lawful_fail "the sandbox has no directory $1, where pathMap puts the session"
shift
eval "$lawful_exports"
export PATH PWD
exec /usr/bin/env "\${lawful_drops[@]}" /bin/sh -c 'exec "$@"' sh "$@"
`;

const exposedBy = ({ pathMap }: Wrapper): string[] => pathMap.map(({ host }) => host);

function programsOf(setting: Wrapper, hostEnv: NodeJS.ProcessEnv) {
  const [name] = setting.argvPrefix;
  const env = withSafePath(hostEnv, exposedBy(setting));
  const [wrapper, bash] = [findProgram(name, env), findProgram("bash", env)];
  if (wrapper === null)
    throw badInput(
      `the transport's program ${name} was not found; install it outside the shared folders, or correct transport.argvPrefix`,
    );
  if (bash === null) throw badInput("a transport needs bash on the host; put it on the PATH");
  return { wrapper, bash };
}

function pathMapOf({ pathMap }: Wrapper): PathMap {
  const duplicate = pathMap.find(
    ({ sandbox }, at) => pathMap.findIndex((it) => it.sandbox === sandbox) !== at,
  );
  if (duplicate) throw badInput(`transport.pathMap has two mounts at ${duplicate.sandbox}; remove one`);
  try {
    return new PathMap(pathMap);
  } catch (error) {
    throw badInput(`a host folder in transport.pathMap cannot be reached (${messageOf(error)}); correct it`);
  }
}

function sandboxCwdOf(paths: PathMap, cwd: string): string {
  const sandboxCwd = paths.toSandbox(cwd);
  if (sandboxCwd !== null) return sandboxCwd;
  const mount = JSON.stringify({ sandbox: "/ITS/PATH/THERE", host: cwd });
  throw badInput(`the working directory ${cwd} is in no mount of the transport; add ${mount} to its pathMap`);
}

/** Gives the session's directory in the sandbox, or throws bad input. */
export function checkWrapper(setting: Wrapper, cwd: string, env: NodeJS.ProcessEnv): string {
  const key = setting.env.find((name) => KEY_VARIABLES.includes(name));
  if (key) throw badInput(`a provider's key never enters a sandbox; remove ${key} from transport.env`);
  programsOf(setting, env);
  return sandboxCwdOf(pathMapOf(setting), cwd);
}

/** What FEED and ENTER need, for the sandbox to get `inside` and nothing else of `host`. */
function scriptVariables(host: NodeJS.ProcessEnv, inside: Record<string, string>): NodeJS.ProcessEnv {
  const exports = Object.entries(inside).map(([name, value]) => `export ${shellQuote(`${name}=${value}`)}`);
  const kept = new Set(["PATH", "HOME", "PWD", ...Object.keys(inside)]);
  const names = [...Object.keys(host), "OLDPWD"].filter((name) => name !== "" && !kept.has(name));
  return {
    LAWFUL_EXPORTS: exports.join("\n"),
    LAWFUL_HOST_NAMES: names.join("="),
    LAWFUL_HOST_PATH: host.PATH,
    LAWFUL_HOST_HOME: host.HOME,
  };
}

export function customTransport(setting: Wrapper, { cwd, env: hostEnv }: TransportOptions): Transport {
  const { wrapper, bash } = programsOf(setting, hostEnv);
  const paths = pathMapOf(setting);
  const sandboxCwd = sandboxCwdOf(paths, cwd);
  const env = withSafePath(hostEnv, exposedBy(setting));
  const named = Object.entries(hostEnv).filter(
    (entry): entry is [string, string] => setting.env.includes(entry[0]) && entry[1] !== undefined,
  );

  function launch(argv: Launch["argv"], added: Record<string, string>): Launch {
    const words = ["bash", ...BASH_FLAGS, SANDBOX_SCRIPT, "lawful", sandboxCwd, ...argv];
    const command = setting.command === "shell" ? [`exec ${words.map(shellQuote).join(" ")}`] : words;
    return {
      argv: [bash, ...BASH_FLAGS, HOST_SCRIPT, "lawful", wrapper, ...setting.argvPrefix.slice(1), ...command],
      cwd,
      env: { ...env, ...scriptVariables(env, { ...Object.fromEntries(named), ...added }) },
    };
  }

  const identity = `wrapper ${createHash("sha256").update(JSON.stringify(setting)).digest("hex")}`;
  const { toHost, toSandbox } = paths;
  return {
    isWrapped: true,
    identity,
    python: setting.python,
    exposed: exposedBy(setting),
    launch,
    toHost,
    toSandbox,
  };
}
