// The folders that the path rule needs to know of, beside the session's directory and the engine's home.
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import path from "node:path";
import type { Confinement } from "../../../model/permissions/sandbox.ts";
import { gitFolderOf } from "../../base/git-folders.ts";
import { kernelPaths, shimsFolder } from "../../base/home.ts";
import { containsPath, realOrGiven } from "../../base/real-path.ts";
import type { Settings } from "../../base/settings/schema.ts";
import { folderAt, passesWritableLink } from "../process/wrapped/bubblewrap-mounts.ts";
import { credentialStores, publicSshFiles, userHomes } from "./credential-stores.ts";

export const TEMPORARY = ["/tmp", "/var/tmp", "/dev/shm"];

export type Sandboxed = Extract<Confinement, { network: string }>;

export function isSandboxed(confinement: Confinement | undefined): confinement is Sandboxed {
  return confinement?.mechanism === "bubblewrap" || confinement?.mechanism === "landlock";
}

/** Real paths, named as in the path rule's `PathRoots`. */
export type PathRuleFolders = Record<
  "writable" | "lent" | "own" | "secrets" | "opened" | "temporary" | "guarded",
  string[]
> & { excludes: boolean };

export const NO_FOLDERS = {
  ...{ writable: [], lent: [], own: [], secrets: [], opened: [], temporary: [], guarded: [] },
  excludes: true,
} satisfies PathRuleFolders;

/** What the engine makes for a sandbox. */
export interface SandboxFolders {
  /** Not in the engine's home, since the path of a socket in it must be short. */
  tmp: string;
  /** Shared by all sessions. */
  cache: string;
  /** For the reports that commands write for the engine. */
  reports: string;
  /** Read-only inside: the pipes, the proxy's socket and the copy of ~/.npmrc. */
  control: string;
  /** Read-only inside, and there only under policies that name a program. */
  shims: string;
}

export interface FolderOptions {
  cwd: string;
  home: string;
  /** The session's private folder. */
  folder: string;
  /** The host's. */
  env: NodeJS.ProcessEnv;
  settings: Pick<Settings, "sandbox" | "writableFolders">;
  confinement: Confinement | undefined;
  /** Real paths, which are readable even in the engine's home. */
  skills?: readonly string[];
}

export function sandboxFolders({ home, folder, env }: FolderOptions): SandboxFolders {
  const tmp = env.TMPDIR && existsSync(env.TMPDIR) ? env.TMPDIR : "/tmp";
  return {
    tmp: path.join(realOrGiven(tmp), `lawful-${randomBytes(4).toString("hex")}`),
    cache: path.join(realOrGiven(home), "cache"),
    reports: path.join(realOrGiven(folder), "sandbox", "reports"),
    control: path.join(realOrGiven(folder), "sandbox", "control"),
    shims: shimsFolder(realOrGiven(folder)),
  };
}

/** `own` is null for a session without the default sandbox. */
export function pathRuleFolders(options: FolderOptions, own: SandboxFolders | null): PathRuleFolders {
  const { env, settings, confinement } = options;
  const [directory, home] = [realOrGiven(options.cwd), realOrGiven(options.home)];
  const { sandbox, writableFolders } = settings;
  const readable = sandbox === "off" ? [] : sandbox.readable;
  const secrets = credentialStores(env).filter((store) => store !== home);
  const skills = (options.skills ?? []).filter((folder) => folder !== home && containsPath(home, folder));
  if (own === null || !isSandboxed(confinement)) {
    const [writable, opened] = [writableFolders.map(realOrGiven), readable.map(realOrGiven)];
    opened.push(...publicSshFiles(env));
    return { ...NO_FOLDERS, writable, opened, secrets, lent: skills };
  }

  // An earlier command may have left a symlink, pointing anywhere, in the path of a folder that a setting names.
  const changeable = [directory, ...writableFolders].map(folderAt);
  const trusted = (names: string[]): string[] =>
    names.filter((name) => !passesWritableLink(name, changeable, [home])).map(realOrGiven);
  const git = gitFolderOf(directory, home);
  const parents = (confinement.parent_directories ?? []).map(realOrGiven);
  const parentGits = parents.flatMap((parent) => gitFolderOf(parent, home) ?? []);
  const opened = [...trusted(readable), ...publicSshFiles(env)];
  // A store may lie in /tmp, as KUBECONFIG often does in CI.
  const stores = secrets.filter(
    (store) => existsSync(store) && !opened.some((it) => containsPath(it, store)),
  );
  const excludes = confinement.mechanism === "bubblewrap";
  // Otherwise a command could replace our server's socket with its own.
  const serverSockets = path.join(realOrGiven(env.TMPDIR || "/tmp"), `lawful-${process.geteuid?.()}`);
  return {
    writable: [
      ...trusted(writableFolders),
      ...(git === null || parentGits.includes(git) ? [] : [git]),
      own.tmp,
    ],
    lent: [own.control, own.shims, kernelPaths(home).venvs, ...skills],
    own: [own.cache, own.reports],
    secrets: excludes ? [...secrets, serverSockets] : secrets,
    opened,
    temporary: TEMPORARY.filter((folder) => existsSync(folder)).map(realOrGiven),
    guarded: [...userHomes(env), ...parents, ...parentGits, ...stores],
    excludes,
  };
}
