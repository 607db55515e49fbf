// What is put back, in real repositories. The commands here stand for a sandbox that cannot refuse them.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { FileGuard, restoreAfterCrash } from "../../engine/features/protection/guard.ts";
import { scratchFolder } from "../support/project.ts";

const HOOK = "printf mine > .git/hooks/pre-push; chmod 750 .git/hooks/pre-push";

function guarded(setup = "", { cwd: inner = ".", modules = [] as string[] } = {}) {
  const root = scratchFolder();
  const at = (name: string) => path.join(root, "project", name);
  const env = { PATH: process.env.PATH, HOME: root };
  fs.mkdirSync(at("."));
  fs.writeFileSync(
    `${root}/.gitconfig`,
    '[user]\nname = t\nemail = t@example.test\n[protocol "file"]\nallow = always',
  );
  const sh = (script: string) =>
    execFileSync("bash", ["-ec", script], { cwd: at("."), env, encoding: "utf8", stdio: "pipe" });
  sh(`git init -q; git commit -q --allow-empty -m one; ${setup}`);
  const place = { cwd: at(inner), home: `${root}/home`, writable: [], modules: modules.map(at), env };
  const guard = new FileGuard(place);
  guard.arm();
  const changesIn = (observation: ReturnType<FileGuard["check"]>) => {
    const input = observation?.(((text: string) => text) as never, () => {});
    return (input?.type === "protected" ? input.changes : []) as unknown as Record<string, string>[];
  };
  /** The paths that were put back after this script. */
  const after = (script: string) => {
    sh(script);
    const changes = changesIn(guard.check(true));
    expect(changes.filter(({ error }) => error)).toEqual([]);
    expect(changesIn(guard.check(true))).toEqual([]);
    return changes.map((change) => path.relative(at("."), change.path));
  };
  return { root, place, guard, at, sh, after, changesIn };
}

test("everyday git changes nothing that is protected", () => {
  const it = guarded(`${HOOK}; git config alias.st status; git clone -q --bare . ../up.git`);
  const work = `git remote add origin ../up.git; git checkout -qb b; git push --no-verify -qu origin b; git config user.name u
    git submodule -q add "$PWD/../up.git" sub; git commit -qm sub; git worktree add -q tree; git init -q new
    git clone -q ../up.git cloned; git init -q --bare bare.git; git sparse-checkout init; git gc -q; git init -q`;
  expect(it.after(work)).toEqual([]);
  expect(it.after("rm -rf .git sub tree")).toEqual([]);
});

test("hooks are restored however they were changed, and what is replaced is kept", () => {
  const it = guarded(HOOK);
  it.sh("printf planted > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
  const [{ kept_at }] = it.changesIn(it.guard.check());
  expect([fs.readFileSync(kept_at, "utf8"), fs.statSync(kept_at).mode & 0o777]).toEqual(["planted", 0o600]);
  for (const script of [
    "echo x >> .git/hooks/pre-push",
    "chmod -x .git/hooks/pre-push",
    "rm -rf .git/hooks",
    "rm .git/hooks/pre-push; mkfifo .git/hooks/pre-push",
    "rm .git/hooks/pre-push; mkdir -p .git/hooks/pre-push/$'\\xff'; chmod 0 .git/hooks/pre-push",
    "echo x > .git/hooks/post-merge; chmod 111 .git/hooks",
    "echo x > .git/hooks/post-merge; chmod 600 .git/hooks .git",
    "mkdir -p ../other; echo theirs > ../other/pre-push; rm -r .git/hooks; ln -s ../../other .git/hooks",
    "ln -sf ../../../other/pre-push .git/hooks/pre-push",
    "rm -rf .git; git init -q; echo x > .git/hooks/pre-commit",
  ]) {
    expect(it.after(script), script).not.toEqual([]);
    expect(it.sh("cd .git/hooks; stat -c '%n %F %a' $(ls -A | grep -v sample); cat pre-push"), script).toBe(
      "pre-push regular file 750\nmine",
    );
  }
  expect(it.sh("cat ../other/*")).toBe("theirs\n");
});

test("settings that run programs are restored, and the others stay", () => {
  const it = guarded("git config alias.st status; touch shared; git config include.path ../shared");
  const planted = "git config core.fsmonitor 'touch ran'; git config alias.st '!touch ran'";
  expect(it.after(`git remote add origin u; ${planted}; git config -f shared core.pager x`)).toEqual([
    ".git/config",
    "shared",
  ]);
  it.after("echo '[broken' >> .git/config");
  it.after("echo '[core]fsmonitor=touch ran' > ../c; ln -sf ../../c .git/config");
  expect(it.sh("git st -s; git config alias.st; cat shared ../c")).toBe(
    "?? shared\nstatus\n[core]fsmonitor=touch ran\n",
  );
  it.after(`git remote add origin u; ${planted}`);
  expect(it.sh("git remote; git config alias.st")).toBe("origin\nstatus\n");
});

test("submodules, worktrees, and nested, bare and redirected repositories are covered", () => {
  const it =
    guarded(`git clone -q . ../up; git submodule -q add "$PWD/../up" a/sub; git worktree add -q ../tree
    git config extensions.worktreeConfig true; git init -q old; touch old/.git/hooks/pre-push`);
  const evil = (dir: string) => `git init -q --bare ${dir}; git config -f ${dir}/config core.fsmonitor x`;
  const cases: [string, string][] = [
    ["touch .git/modules/a/sub/hooks/post-checkout", ".git/modules/a/sub/hooks/post-checkout"],
    ["git -C a/sub config filter.x.clean x", ".git/modules/a/sub/config"],
    ["git -C a/sub config core.worktree ~", ".git/modules/a/sub/config"],
    ["git -C ../tree config --worktree core.editor x", ".git/worktrees/tree/config.worktree"],
    [`${evil("../e")}; echo ../../../../e > .git/worktrees/tree/commondir`, ".git/worktrees/tree/commondir"],
    ["echo ../../e > .git/commondir", ".git/commondir"],
    ['echo "gitdir: ../../../e" > a/sub/.git', "a/sub/.git"],
    [`rm a/sub/.git; ${evil("a/sub/.git")}`, "a/sub/.git/config"],
    ["git init -q b/c/new; touch b/c/new/.git/hooks/pre-commit", "b/c/new/.git/hooks/pre-commit"],
    [evil("bare"), "bare/config"],
    [
      `${evil("node_modules/g")}; mv .git ../gone; echo gitdir: node_modules/g > .git`,
      "node_modules/g/config",
    ],
    ["rm .git; ln -s ../e .git", ".git"],
  ];
  for (const [script, file] of cases) expect(it.after(script), script).toEqual([file]);
  expect(it.sh("git config -f ../e/config core.fsmonitor; ls old/.git/hooks/pre-push")).toMatch(/^x\nold/);
});

test("from a subfolder or a linked worktree, the repository's hooks and a new .git are covered", () => {
  const sub = guarded("mkdir sub", { cwd: "sub" });
  expect(sub.after("touch .git/hooks/a; git init -q sub; touch sub/.git/hooks/b").sort()).toEqual([
    ".git/hooks/a",
    "sub/.git/hooks/b",
  ]);
  const linked = guarded("git worktree add -q ../tree", { cwd: "../tree" });
  expect(linked.after("touch .git/hooks/a; echo gitdir: /nowhere > ../tree/.git")).toEqual([
    "../tree/.git",
    ".git/hooks/a",
  ]);
  expect(linked.sh("git -C ../tree log --format=%s")).toBe("one\n");
});

test(".lawful, loaded modules, a chosen folder of hooks and the targets of links are covered", () => {
  const setup = `mkdir tools .husky; echo mine | tee tools/a.ts .husky/pre-commit script
    git config core.hooksPath .husky; ln -s ../../script .git/hooks/pre-push`;
  const it = guarded(setup, { modules: ["tools/a.ts"] });
  const script =
    "mkdir .lawful; echo x | tee .lawful/settings.json tools/a.ts tools/b.ts script .husky/pre-commit";
  expect(it.after(script).sort()).toEqual([
    ".husky/pre-commit",
    ".lawful/settings.json",
    "script",
    "tools/a.ts",
  ]);
  it.after("mv tools ../tools; echo theirs > ../tools/a.ts; ln -s ../tools tools");
  expect(it.sh("cat tools/a.ts ../tools/a.ts script; ls .lawful")).toBe("mine\ntheirs\nmine\n");
  const names = [".lawful/x", "tools/a.ts", "new/.git/hooks/x", "tools/b.ts", ".git/config", "hooks/x"];
  expect(names.map((name) => it.guard.areaOf(it.at(name)))).toEqual([
    ...["lawful_folder", "loaded_module", "git_hooks"],
    ...[undefined, undefined, undefined],
  ]);
});

test("what a module imports is covered, and so is a module in /tmp", () => {
  const setup = `echo 'import "./project/lib/a.js"' > ../tools.ts; mkdir lib; echo 'export * from "./b"' > lib/a.ts; touch lib/b.js`;
  const it = guarded(setup, { modules: ["../tools.ts"] });
  const changed = ["../tools.ts", "lib/a.js", "lib/a.ts", "lib/b.js", "lib/b.ts"];
  expect(it.after(`echo x | tee ${changed.join(" ")} lib/c.ts`).sort()).toEqual(changed);
});

test("a second session does not take the first one's change for the user's, and the user's own edits stay", () => {
  const it = guarded();
  it.sh("touch .git/hooks/planted");
  const second = new FileGuard(it.place);
  second.arm();
  expect(it.changesIn(second.disarm())).toHaveLength(1);
  expect(it.guard.disarm()).toBeNull();
  it.sh(HOOK);
  restoreAfterCrash(it.place.home, it.place.cwd);
  it.guard.arm();
  expect(it.after("test -x .git/hooks/pre-push")).toEqual([]);
});

test("from a subfolder, the rest of a work tree in a temporary folder is protected too", ({ skip }) => {
  const setUp = "mkdir sub .husky; echo mine > .husky/pre-push; git config core.hooksPath .husky";
  const it = guarded(setUp, { cwd: "sub" });
  if (!it.root.startsWith("/tmp/")) skip("the scratch folder is not in /tmp");
  const work = "echo x >> .husky/pre-push; mkdir .lawful; echo {} > .lawful/settings.json; touch ordinary";
  expect(it.after(work).sort()).toEqual([".husky/pre-push", ".lawful/settings.json"]);
});
