// What may be pushed, and what git must not throw away or skip.
import { command, type Program } from "../../model/policies/atoms.ts";
import type { Policy } from "../../model/policies/definition.ts";
import { allOf, passed, policy, remember } from "../policy.ts";
import { expectTexts } from "./parameters.ts";

/** No forced push, and no push to these branches. A name may end in `*`. */
export function protectBranches(branches: readonly string[]): Policy {
  expectTexts(branches, 'protectBranches(["main", "release/*"])');
  const isProtected = (branch: string): boolean =>
    branches.some(
      (name) =>
        branch === "*" || (name.endsWith("*") ? branch.startsWith(name.slice(0, -1)) : branch === name),
    );
  const isUnsafe = (git: Program): boolean =>
    git.has("--force", "--force-with-lease", "--mirror") || git.pushedBranches.some(isProtected);
  const names = branches.join(" or ");
  return policy({
    says: branches.length > 0 ? `never force a push, and never push to ${names}` : "never force a push",
    deny: {
      ...command("git push", isUnsafe),
      label: `a git push that is forced${names && ` or goes to ${names}`}`,
    },
    examples: {
      matches: [
        "git push -f origin a",
        "git push origin +a",
        "git push --force-with-lease origin a",
        ...branches.map((name) => `git push origin 'HEAD:${name.replace("*", "a")}'`),
      ],
      spares: ["git push origin HEAD:refs/tags/v1", "git pull origin main"],
    },
  });
}

export const no_push_to_main = protectBranches(["main", "master"]);

function discardsWork(git: Program): boolean {
  switch (git.operand(0)) {
    case "reset":
      return git.has("--hard", "--merge");
    case "checkout": {
      if (git.has("--force", "--", "--patch", "--pathspec-from-file")) return true;
      if (git.has("-b", "--orphan")) return false;
      // It takes a branch, or files, or a commit and then files.
      const [first, ...others] = git.operands.slice(1);
      return first !== undefined && (others.length > 0 || /^[.:]|\*/.test(first) || git.exists(first));
    }
    case "restore":
      return git.has("--worktree") || !git.has("--staged", "--help");
    case "clean":
      return !git.has("--dry-run");
    case "read-tree":
      return git.has("--reset") && git.has("-u");
    case "rm":
      return git.has("--force") && !git.has("--cached");
    case "stash":
      return true;
    default:
      return git.has("--force", "-f");
  }
}

const DISCARDERS = [
  "reset",
  "checkout",
  "switch",
  "restore",
  "clean",
  "stash drop",
  "stash clear",
  "rm",
  "worktree remove",
  "checkout-index",
  "read-tree",
];

export const no_discarding_work = policy({
  says: "do not discard uncommitted work (git reset --hard, checkout of files, restore, clean, stash drop); commit or stash it",
  deny: {
    ...command(
      DISCARDERS.map((subcommand) => `git ${subcommand}`),
      discardsWork,
    ),
    label: "a git command that discards uncommitted work",
  },
  examples: {
    matches: [
      "git reset --hard",
      "git checkout -- a.ts",
      "git checkout .",
      "git restore a.ts",
      "git clean -fd",
      "git stash drop",
    ],
    spares: [
      "git reset HEAD~",
      "git checkout -b fix",
      "git restore --staged a.ts",
      "git clean -n",
      "git stash pop",
    ],
  },
});

/** Push only after `tests` has passed, with no change since, and only commits that hold the tested files. */
export function pushOnlyTested(tests: string): Policy {
  if (typeof tests !== "string")
    throw new Error('pushOnlyTested takes the command that runs the tests, as in pushOnlyTested("npm test")');
  const otherFiles = {
    ...command("git push", (git) => !git.pushesWorkingFiles),
    label: "a git push of other files than those in the directory",
  };
  const isCommitted = remember({
    says: "the pushed commit holds exactly the files in the directory: commit every change and new file, then run git push on its own",
    watches: { otherFiles },
    start: null,
    step: (memory) => memory,
    holds: (_, call) => !call.is.otherFiles,
  });
  return policy({
    says: `push only what was tested: ${tests} has passed on the very files that the pushed commit holds`,
    deny: command("git push"),
    unless: allOf(passed(command(tests)), isCommitted),
    examples: { matches: ["git push", "git -C . push origin HEAD"], spares: ["git commit -m 'push later'"] },
  });
}

function skipsHooks(git: Program): boolean {
  const subcommand = git.operand(0) ?? "";
  if (git.values("-c", "--config-env").some((setting) => /^core\.hookspath/i.test(setting))) return true;
  if (subcommand === "config") {
    const at = [1, 2].find((index) => git.operand(index)?.toLowerCase() === "core.hookspath");
    // Installing hooks sets it too.
    return (
      at !== undefined &&
      (git.has("--unset") ||
        git.operand(1) === "unset" ||
        !/^\.(husky|githooks)/.test(git.operand(at + 1) ?? ".husky"))
    );
  }
  const isTurnedOff =
    ["HUSKY", "LEFTHOOK"].some((name) => /^(0|false)$/.test(git.variable(name) ?? "")) ||
    Boolean(git.variable("SKIP"));
  return isTurnedOff || git.has("--no-verify");
}

const RUN_HOOKS = ["commit", "push", "merge", "pull", "rebase", "am", "config"];

export const no_skipping_hooks = policy({
  says: "do not skip git hooks, with --no-verify or in any other way; fix what they report",
  deny: {
    ...command(
      RUN_HOOKS.map((subcommand) => `git ${subcommand}`),
      skipsHooks,
    ),
    label: "a git command that skips hooks",
  },
  examples: {
    matches: [
      "git commit --no-verify",
      "git commit -anm fix",
      "HUSKY=0 git push",
      "git -c core.hooksPath=/dev/null commit",
    ],
    spares: ["git commit -m 'drop --no-verify'", "git push -n", "git config user.name"],
  },
});
