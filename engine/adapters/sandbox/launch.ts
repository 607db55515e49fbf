// Turns the plan into the command that starts a sandbox, and the restrictions that its helper then applies.
import { cpSync, existsSync, writeFileSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { isExclusion, LANDLOCK_SINCE } from "../../../model/permissions/sandbox.ts";
import { badInput } from "../../base/errors.ts";
import { findProgram } from "../../base/find-program.ts";
import { packageUrl } from "../../base/package.ts";
import { containsPath, realOrGiven, segmentsOf } from "../../base/real-path.ts";
import type { Paths } from "../disk/paths.ts";
import { systemFirstPath } from "../process/system-path.ts";
import { hostSockets, isolationFlags, mountFlags } from "./bubblewrap.ts";
import type { Sandboxed } from "./folders.ts";
import { canFilter } from "./helper/seccomp.ts";
import { fileGrants } from "./landlock.ts";
import type { Npmrc } from "./npmrc.ts";
import type { Grant, Restrictions } from "./protocol.ts";
import { type DiskRegion, enclosing } from "./regions.ts";

interface LaunchOptions {
  confinement: Sandboxed;
  regions: DiskRegion[];
  /** Where the host's sockets can be reached. */
  sockets: string[];
  control: string;
  /** The folders of named pipes that commands may use. */
  pipes: string[];
  npmrc: Npmrc | null;
  paths: Pick<Paths, "directory" | "home">;
}

export interface SandboxLaunch {
  argv: string[];
  /** `pid` is that of the process that `argv` started. */
  restrictions(pid: number): Restrictions;
}

/** An earlier Landlock denies every rename between folders. */
const RENAMES_SINCE = 2;
const SSH_INCLUDES = "/etc/ssh/ssh_config.d";

const helperCommand = (): string[] => [
  process.execPath,
  fileURLToPath(packageUrl("dist/sandbox-helper.cjs")),
];

const connectGrants = (sockets: string[]): Grant[] => sockets.map((path) => ({ path, access: "connect" }));

function landlockFeatures(abi: number): Restrictions["landlock"] {
  if (abi === 0) return null;
  const has = (control: keyof typeof LANDLOCK_SINCE): boolean => abi >= LANDLOCK_SINCE[control];
  return {
    renames: abi >= RENAMES_SINCE,
    truncation: has("truncation"),
    scopes: has("scopes"),
    namedSockets: has("namedSockets"),
  };
}

/** Where Landlock cannot block the host's sockets, those that exist now are masked with /dev/null. */
function socketMasks({ confinement, regions, sockets }: LaunchOptions): string[] {
  if (confinement.landlock_abi >= LANDLOCK_SINCE.namedSockets) return [];
  const isVisible = (file: string): boolean =>
    enclosing(regions, { folder: [...segmentsOf(file), ""], permission: "none" })?.permission !== "none";
  return hostSockets()
    .filter((file) => isVisible(file) && !sockets.some((open) => containsPath(open, file)))
    .flatMap((file) => ["--ro-bind", "/dev/null", file]);
}

/** In a user namespace root's files belong to nobody, and ssh then refuses to start. It accepts copies. */
function sshSettings(control: string): string[] {
  if (process.getuid?.() === 0) return [];
  const copy = path.join(control, "ssh");
  try {
    cpSync(SSH_INCLUDES, copy, { recursive: true, dereference: true });
    return ["--ro-bind", copy, realOrGiven(SSH_INCLUDES)];
  } catch {
    return [];
  }
}

/** Yarn 1 stops at any .npmrc that it finds and cannot read. */
function npmrcReplacements({ regions, npmrc, control }: LaunchOptions): Map<string, string> {
  const empty = path.join(control, "empty");
  writeFileSync(empty, "");
  const others = regions.filter((region) => path.basename(region.path) === ".npmrc");
  const replacements = new Map(others.map((region) => [region.path, empty]));
  return npmrc === null ? replacements : replacements.set(npmrc.original, npmrc.copy);
}

/** With the engine's home in the project, `git add -A` would take the caches and artifacts that are shown in it. */
function gitIgnoreOf({ paths, control }: LaunchOptions): [string, string][] {
  if (!containsPath(paths.directory, paths.home)) return [];
  const file = path.join(control, "gitignore");
  writeFileSync(file, "*\n");
  return [[path.join(paths.home, ".gitignore"), file]];
}

export function bubblewrapLaunch(program: string, options: LaunchOptions): SandboxLaunch {
  const { confinement, regions, sockets } = options;
  const argv = [
    ...[program, "--info-fd", "3"],
    ...isolationFlags(confinement.network === "open", regions[0]?.permission === "write"),
    ...mountFlags(regions, new Map([...npmrcReplacements(options), ...gitIgnoreOf(options)])),
    ...socketMasks(options),
    ...sshSettings(options.control),
    ...["--", ...helperCommand()],
  ];
  const landlock = landlockFeatures(confinement.landlock_abi);
  const grants = connectGrants(sockets);
  return {
    argv,
    restrictions: () => ({ landlock, isInNamespaces: true, grants, blocksNetwork: false, protectedPids: [] }),
  };
}

/** It throws bad input for a plan that Landlock cannot enforce. `home` is the engine's. */
export function checkForLandlock(regions: DiskRegion[], home: string): void {
  const region = regions.find((each) => isExclusion(each, regions));
  if (region === undefined) return;
  const holder = `${enclosing(regions, region)?.path}, which commands can write`;
  const fix =
    region.path === home
      ? "move it by setting LAWFUL_HOME to a folder outside that"
      : "move it, or name it in sandbox.readable to open it to commands";
  const subject = region.path === home ? `the engine's home, ${home},` : region.path;
  throw badInput(
    `${subject} lies in ${holder}, and Landlock cannot keep them out of a part of a folder; ${fix}, work in a folder that does not hold it, or install bubblewrap and allow it user namespaces`,
  );
}

/**
 * Landlock has no pid namespace to end a sandbox's processes with. So this shell stays outside the sandbox, adopts
 * every orphan, and kills all its descendants when the engine closes descriptor 3. Its arguments are the helper's
 * command. A process stuck in the kernel cannot be killed, so the number of rounds is bounded.
 */
const REAPER_SCRIPT = `
trap '' HUP INT TERM
"$@" <&0 3<&- &
exec <&3 3<&- >/dev/null 2>&1
read -r _
for (( rounds = 0, quiet = 0; quiet < 2 && rounds < 1000; rounds++, quiet++ )); do
  for folder in /proc/[0-9]*; do
    stat=
    read -r -d '' stat <"$folder/stat"
    set -- \${stat##*) }
    [[ $2 == "$$" ]] && quiet=-1 && kill -s KILL "\${folder#/proc/}"
  done
done
`;

export function landlockLaunch(
  { confinement, regions, sockets, pipes, npmrc }: LaunchOptions,
  stores: readonly string[],
): SandboxLaunch {
  const bash = findProgram("bash", { PATH: systemFirstPath() });
  if (bash === null) throw new Error("bash could not be started; it must be on the PATH");
  const abi = confinement.landlock_abi;
  const grants: Grant[] = [
    ...fileGrants(regions, stores),
    ...pipes.map((path): Grant => ({ path, access: "use" })),
    ...connectGrants(sockets),
  ];
  // Landlock cannot put the copy in its place.
  if (npmrc?.isSame) grants.push({ path: npmrc.original, access: "read" });
  const needsSignalFilter = abi < LANDLOCK_SINCE.scopes && canFilter();
  return {
    argv: [...helperCommand(), bash, "--norc", "-c", REAPER_SCRIPT, "lawful-reaper", ...helperCommand()],
    restrictions: (reaper) => ({
      landlock: landlockFeatures(abi),
      isInNamespaces: false,
      grants,
      blocksNetwork: confinement.network === "none",
      protectedPids: needsSignalFilter ? [-1, process.pid, -process.pid, reaper, -reaper] : [],
    }),
  };
}

/** Name lookups go through these. */
const USER_LOOKUP = ["/run/systemd/userdb", "/var/lib/sss/pipes/nss"];
const HOST_LOOKUP = ["/run/nscd", "/run/systemd/resolve"];

/** The host's sockets that commands reach, given the paths that the settings open. */
export function openSockets(opened: readonly string[], env: NodeJS.ProcessEnv, isOnline: boolean): string[] {
  const hasGnupg = opened.some((folder) => folder === env.GNUPGHOME || path.basename(folder) === ".gnupg");
  return [
    ...opened,
    ...USER_LOOKUP,
    ...(isOnline ? HOST_LOOKUP : []),
    ...(hasGnupg ? [`/run/user/${process.getuid?.()}/gnupg`] : []),
  ].filter((name) => existsSync(name));
}
