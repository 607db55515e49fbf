// The aliases that a command itself gives to git.
import { type Arguments, valuesOf } from "./arguments.ts";
import { ANY, isUnknown } from "./placeholders.ts";

/** The common ones. An alias cannot replace them, so git is not asked about them. */
const GIT_COMMANDS = new Set(
  (
    "add am apply archive bisect blame branch cat-file check-ignore checkout cherry-pick clean clone commit config " +
    "describe diff fetch format-patch gc grep help init log ls-files ls-remote ls-tree merge merge-base mv pull push " +
    "rebase reflog remote reset restore rev-list rev-parse revert rm shortlog show stash status submodule switch tag " +
    "version worktree"
  ).split(" "),
);

export function isGitCommand(name: string): boolean {
  return GIT_COMMANDS.has(name);
}

/** From `git -c alias.NAME=…`, or an earlier `git config alias.NAME …`. */
export function gitAliasIn(
  earlier: readonly { arguments: Arguments }[],
  git: Arguments,
  name: string,
): string | null {
  const key = `alias.${name}`.toLowerCase();
  const configured = earlier.flatMap(({ arguments: { name, operands } }) =>
    name === "git" && operands[0] === "config" ? operands.slice(operands[1] === "set" ? 2 : 1).join("=") : [],
  );
  for (const setting of [...configured, ...valuesOf(git, "-c")].reverse()) {
    const [given = "", value] = setting.split(/=(.*)/s);
    if (isUnknown(given)) return ANY;
    if (given.toLowerCase() === key && value !== undefined) return value;
  }
  return null;
}
