// What a `git push` would send, and to which branches.
import path from "node:path";
import { hasOption, valuesOf } from "../../../base/shell/arguments.ts";
import { DIGITS, isLiteral } from "../../../base/shell/placeholders.ts";
import type { Invocation } from "../../../base/shell/script.ts";
import { CannotTell } from "./answer.ts";
import type { Disk } from "./disk.ts";
import { holdsWorkingFiles, type PushSettings, pushSettings } from "./git.ts";

const CHANGES_NO_COMMIT =
  /^(cd|pushd|echo|printf|pwd|ls|cat|true|set|export|test|\[|sleep|git (status|log|diff|show|add|remote|rev-parse|push))( |$)/;

/** Each push looks through the programs before it. */
const MAX_EARLIER = 200;
const MAX_REFSPECS = 16;

export interface Push {
  invocation: Invocation;
  /** What the same command runs before it. */
  earlier: readonly Invocation[];
  directory: string;
  disk: Disk;
}

interface Update {
  /** Empty for a deletion, and "*" for many. */
  source: string;
  /** "*" for many. */
  target: string;
}

/** The branch that an earlier part of the command checks out. */
function branchAfter({ earlier, directory, disk }: Push): string | undefined {
  let branch: string | undefined;
  for (const { arguments: read } of earlier) {
    const [subcommand = "", first, second] = read.operands;
    const command = `${read.name} ${subcommand} ${first}`;
    if (/^(gh pr checkout|git symbolic-ref|git config (set|push|remote|branch))/.test(command))
      throw new CannotTell("earlier_command");
    if (command.startsWith("git branch ") && hasOption(read, "-m", "-M")) branch = second ?? first;
    if (!/^git (checkout|switch) /.test(command) || read.dashesAt !== null) continue;
    const created = valuesOf(read, "-b", "--force-create", "--create", "--orphan").at(-1);
    const isPath =
      first === undefined || (subcommand === "checkout" && disk.exists(path.resolve(directory, first)));
    branch = created ?? (isPath ? branch : hasOption(read, "-t") ? first.replace(/^[^/]*\//, "") : first);
  }
  if (branch !== undefined && (!isLiteral(branch.replaceAll(DIGITS, "")) || /^[-@]/.test(branch)))
    throw new CannotTell("earlier_command");
  return branch;
}

function settingsOf(push: Push): PushSettings | null {
  const { invocation, directory, disk, earlier } = push;
  if (earlier.length > MAX_EARLIER) throw new CannotTell("earlier_command");
  const isRedirected =
    hasOption(invocation.arguments, "--git-dir", "--work-tree", "--config-env") ||
    valuesOf(invocation.arguments, "-c").some(
      (setting) => /^(push|remote|branch|include)/i.test(setting) || !isLiteral(setting),
    ) ||
    Object.keys(invocation.environment).some((name) => /^GIT_(DIR|WORK_TREE|CONFIG)/.test(name));
  if (isRedirected) throw new CannotTell("repository");
  const settings = disk.ask(`push settings in ${directory}/`, null, () => pushSettings(directory, disk.home));
  return settings && { ...settings, branch: branchAfter(push) ?? settings.branch };
}

function updatesOf(push: Push): Update[] {
  const read = push.invocation.arguments;
  if (read.name !== "git" || read.operands[0] !== "push") return [];
  if (read.hasUnknownOptions || !read.operands.every((word) => isLiteral(word.replaceAll(DIGITS, ""))))
    throw new CannotTell("argument");
  if (hasOption(read, "--all", "--mirror")) return [{ source: "*", target: "*" }];
  const settings = settingsOf(push);
  const currentBranch = (): string => {
    const branch = settings?.branch ?? branchAfter(push);
    if (branch === undefined) throw new CannotTell("repository");
    return branch;
  };
  const tags = hasOption(read, "--tags") ? [{ source: "*", target: "refs/tags/*" }] : [];
  const given = read.operands.slice(2);
  const byDefault = settings?.refspecs.length
    ? settings.refspecs
    : [settings?.mode === "matching" ? ":" : "HEAD"];
  const updates = (given.length + tags.length > 0 ? given : byDefault).map((refspec): Update => {
    const [source = "", target] = refspec.replace(/^\+/, "").split(":");
    if (/^\+?:$/.test(refspec) || (refspec.includes("*") && !refspec.includes("refs/tags/")))
      return { source: "*", target: "*" };
    if (hasOption(read, "--delete")) return { source: "", target: source };
    if (target !== undefined) return { source, target };
    const branch = /^(HEAD|@)$/.test(source) ? currentBranch() : source;
    const mapped = settings?.refspecs
      .map((it) => it.replace(/^\+|refs\/heads\//g, "").split(":"))
      .find(([from]) => from === branch);
    const upstream =
      settings && Object.hasOwn(settings.upstreams, branch) ? settings.upstreams[branch] : undefined;
    return { source, target: mapped?.[1] ?? upstream ?? branch };
  });
  return [...updates, ...tags];
}

export function pushedBranches(push: Push): string[] {
  const targets = updatesOf(push).map(({ target }) =>
    target.replace(/^(refs\/)?heads\//, "").replaceAll(DIGITS, "0"),
  );
  return targets.filter((target) => !target.startsWith("refs/"));
}

export function pushesWorkingFiles(push: Push): boolean {
  const { disk, earlier, directory } = push;
  const isHarmless = ({ arguments: read, words, ownWords }: Invocation): boolean =>
    ownWords.length < words.length || CHANGES_NO_COMMIT.test(`${read.name} ${read.operands[0]}`);
  if (earlier.length > MAX_EARLIER || !earlier.every(isHarmless)) throw new CannotTell("earlier_command");
  if (disk.repositoryOf(directory) !== disk.repositoryOf(disk.directory)) return false;
  const updates = updatesOf(push);
  if (updates.length > MAX_REFSPECS) throw new CannotTell("too_large");
  return updates.every(({ source }) => {
    if (source === "") return true;
    const holds = disk.ask(`files of ${source}`, null, () =>
      holdsWorkingFiles(source, disk.directory, disk.home),
    );
    if (holds === null) throw new CannotTell("repository");
    return holds;
  });
}
