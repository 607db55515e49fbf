// Asks git about a repository that the agent can write to. None of these commands runs a program that its config names.
import { spawnSync } from "node:child_process";
import { createHash, hash } from "node:crypto";
import { lstatSync, readFileSync, readlinkSync } from "node:fs";
import { toBytes, toRawPath, toText } from "../../../adapters/disk/snapshot.ts";
import { systemFirstPath } from "../../../adapters/process/system-path.ts";

const TIME_LIMIT_MS = 5000;
const MAX_OUTPUT_BYTES = 64 * 2 ** 20;
const MAX_COMPARED_BYTES = 2 ** 30;

/** Its output as bytes, one to a character, or null if it failed. */
function git(directory: string, home: string, ...args: string[]): string | null {
  const { XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = process.env;
  const { status, stdout } = spawnSync(
    "git",
    ["--no-pager", "-c", "core.fsmonitor=", "-C", directory, ...args],
    {
      cwd: "/",
      env: {
        ...{ HOME: home, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, PATH: systemFirstPath() },
        // A partial clone fetches what it lacks, and a replacement would show other files than a push sends.
        ...{
          GIT_NO_LAZY_FETCH: "1",
          GIT_ALLOW_PROTOCOL: "",
          GIT_NO_REPLACE_OBJECTS: "1",
          GIT_OPTIONAL_LOCKS: "0",
        },
      },
      encoding: "latin1",
      timeout: TIME_LIMIT_MS,
      killSignal: "SIGKILL",
      maxBuffer: MAX_OUTPUT_BYTES,
    },
  );
  return status === 0 ? stdout : null;
}

export function gitAlias(name: string, directory: string, home: string): string | null {
  const text = /^[\w-]+$/.test(name) ? git(directory, home, "config", "--get", `alias.${name}`) : null;
  return text && toText(text).trimEnd();
}

export type PushSettings = {
  /** Empty if no branch is checked out. */
  branch: string;
  /** push.default */
  mode: string;
  /** What the remotes are set to push. */
  refspecs: string[];
  /** By local branch. Only under a mode that uses them. */
  upstreams: Record<string, string>;
};

export function pushSettings(directory: string, home: string): PushSettings | null {
  const branch = git(directory, home, "branch", "--show-current");
  const config = git(directory, home, "config", "--list", "-z");
  if (branch === null || config === null) return null;
  const entries = toText(config)
    .split("\0")
    .map((entry) => entry.split("\n"));
  const named = (pattern: RegExp): string[][] => entries.filter(([key = ""]) => pattern.test(key));
  const mode = named(/^push\.default$/).at(-1)?.[1] ?? "simple";
  const upstreams = /^(upstream|tracking)$/.test(mode) ? named(/^branch\..*\.merge$/) : [];
  return {
    branch: toText(branch).trim(),
    mode,
    refspecs: named(/^remote\..*\.(push|mirror)$/).flatMap(([key = "", value = ""]) =>
      key.endsWith(".push") ? value : value === "false" ? [] : "*:*",
    ),
    upstreams: Object.fromEntries(upstreams.map(([key = "", value = ""]) => [key.slice(7, -6), value])),
  };
}

/** `git status` would run the repository's filters, so the two common ones are applied here: line ends, and LFS. */
function isStoredAs(content: Buffer, id: string): boolean {
  const isBlob = (bytes: Buffer): boolean =>
    createHash(id.length === 40 ? "sha1" : "sha256")
      .update(`blob ${bytes.length}\0`)
      .update(bytes)
      .digest("hex") === id;
  if (isBlob(content)) return true;
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${hash("sha256", content)}\nsize ${content.length}\n`;
  return (
    isBlob(Buffer.from(pointer)) ||
    isBlob(Buffer.from(content.toString("latin1").replaceAll("\r\n", "\n"), "latin1"))
  );
}

/** Whether the commit holds exactly the files in `directory` that git does not ignore. Null if that cannot be told. */
export function holdsWorkingFiles(commit: string, directory: string, home: string): boolean | null {
  const tree = git(directory, home, "ls-tree", "-r", "-z", "--end-of-options", commit);
  const listed = git(directory, home, "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  if (tree === null || listed === null) return null;
  const place = (file: string): Buffer => toRawPath(`${toBytes(directory)}/${file}`);
  const others = new Set(listed.split("\0").filter((file) => file !== ""));
  let bytes = 0;
  try {
    for (const [, mode, id = "", file = ""] of tree.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g)) {
      others.delete(file);
      const isSubmodule = mode === "160000";
      if (isSubmodule) continue;
      const stats = lstatSync(place(file), { throwIfNoEntry: false });
      if (!(mode === "120000" ? stats?.isSymbolicLink() : stats?.isFile())) return false;
      bytes += stats?.size ?? 0;
      if (bytes > MAX_COMPARED_BYTES) return null;
      if (
        !isStoredAs(mode === "120000" ? readlinkSync(place(file), "buffer") : readFileSync(place(file)), id)
      )
        return false;
    }
    return [...others].every((file) => lstatSync(place(file), { throwIfNoEntry: false }) === undefined);
  } catch {
    return null;
  }
}
