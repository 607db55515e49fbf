// The "bubblewrap" transport.
import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { badInput } from "../../../base/errors.ts";
import { findProgram } from "../../../base/find-program.ts";
import { resolveRealPath } from "../../../base/real-path.ts";
import { SANDBOX_LOCK_LIMIT } from "../limit-mark.ts";
import type { Launch, Transport, TransportOptions } from "../transport.ts";
import { enclosingRepository, gitIdentity } from "./bubblewrap-git.ts";
import { folderAt, passesWritableLink, transportMountFlags, visibilityCheck } from "./bubblewrap-mounts.ts";
import { PathMap } from "./path-map.ts";
import { withSafePath } from "./programs.ts";

const ISOLATION = ["--unshare-all", "--new-session", "--die-with-parent", "--cap-drop", "ALL"];
const INHERITED_VARIABLES = /^(PATH|LANG|LC_[A-Z]+|TZ|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL))$/;

/** Marks the processes as sandboxed, gives git an identity in the new HOME, and then runs its other arguments. */
const PRELUDE = `ulimit -x ${SANDBOX_LOCK_LIMIT} 2>&-; (set -C; printf %s "$1" >/tmp/.gitconfig) 2>&-; shift; exec "$@"`;

export function bubblewrapProgram(env: NodeJS.ProcessEnv, exposed: readonly string[]): string {
  const program = findProgram("bwrap", withSafePath(env, exposed));
  if (program !== null) return program;
  throw badInput(
    'transport is "bubblewrap", but bwrap is not on the PATH; install it (Linux only), as with: apt install bubblewrap',
  );
}

export function bubblewrapTransport({
  cwd,
  home,
  env,
  writable,
  readable = [],
}: TransportOptions): Transport {
  const directory = folderAt(cwd);
  const wanted = [directory, ...writable.map(folderAt)];
  const engineHome = resolveRealPath(home);
  // The user's home is shown only where it is itself the directory, or a writable folder.
  const privateFolders = [env.HOME || homedir(), "/run"].map((folder) => folderAt(folder).real);
  const isWanted = (folder: string): boolean =>
    wanted.some(({ given, real }) => real === folder && !passesWritableLink(given, wanted, []));
  const hidden = [engineHome, ...privateFolders.filter((folder) => folder !== "/" && !isWanted(folder))];
  const shared = wanted.filter((it) => it === directory || !passesWritableLink(it.given, wanted, hidden));
  const repository = enclosingRepository(directory.real, engineHome, hidden);
  const shown = repository === null ? readable : [repository.workTree, ...readable];
  const view = {
    directory: directory.real,
    shared: repository === null ? shared : [...shared, folderAt(repository.gitFolder)],
    hidden,
  };
  const exposed = view.shared.map(({ real }) => real);
  let gitConfig: string | undefined;
  const program = bubblewrapProgram(env, exposed);
  // The user's PATH may have no bash, or lead to one in the project, as an active venv can.
  const bash = findProgram("bash", { PATH: "/usr/bin:/bin" }) ?? "bash";

  // The sandbox's first process is a fork of bwrap, whose environment can be read from inside.
  const inheritedEnv = Object.fromEntries(
    Object.entries(env).filter(([name]) => INHERITED_VARIABLES.test(name)),
  );

  function launch(
    argv: Launch["argv"],
    added: Record<string, string>,
    reads: readonly string[] = [],
  ): Launch {
    if (directory.real === engineHome)
      throw new Error(`The sandbox hides the engine's home, ${cwd}. The user must choose another directory.`);
    const mounts = transportMountFlags(view, [...shown, ...reads]);
    gitConfig ??= gitIdentity(cwd, env);
    const inside = [bash, "--norc", "-c", PRELUDE, "lawful", gitConfig, ...argv];
    return {
      argv: [program, ...ISOLATION, ...mounts, "--chdir", directory.real, "--", ...inside],
      cwd,
      env: {
        ...inheritedEnv,
        HOME: "/tmp",
        ...(repository && { GIT_DISCOVERY_ACROSS_FILESYSTEM: "1" }),
        ...added,
      },
    };
  }

  const mounts = (["real", "given"] as const).flatMap((name) =>
    [...shared, ...readable.map(folderAt)].map((folder) => ({ sandbox: folder[name], host: folder.real })),
  );
  const distinct = new Map(mounts.map((mount) => [mount.sandbox, mount]));
  const { toHost, toSandbox } = new PathMap([...distinct.values()], hidden);
  const folders = JSON.stringify(shared.map(({ real }) => real).toSorted());
  const identity = `bubblewrap ${createHash("sha256").update(folders).digest("hex")}`;
  const shows = visibilityCheck(view, shown);
  return {
    isWrapped: true,
    isShared: true,
    identity,
    python: null,
    exposed,
    launch,
    toHost,
    toSandbox,
    shows,
  };
}
