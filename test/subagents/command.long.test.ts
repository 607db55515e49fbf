import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { bash } from "../support/commands.ts";
import { project, set } from "../support/project.ts";
import { call, refuse, say, together } from "../support/strict-provider.ts";
import { after, auditAll, HANGS, isolated, ROOT_TASK, requestsOf, scriptByTask } from "./support.ts";

const DONE = say("Done.");
const DELEGATES = [isolated("child"), DONE];

const DIRTY_BRANCH = `
  git() { command git -c user.name=a -c user.email=a@example.test -c protocol.file.allow=always "$@"; }
  git init -q ../library; echo committed > ../library/code; git -C ../library add .; git -C ../library commit -qm a
  git init -q; git submodule -q add ../library module
  echo committed | tee edited staged deleted; git add .; git commit -qm a; git checkout -qb topic
  echo dirty | tee edited staged untracked module/code; git add staged; rm deleted`;

const PLAIN_FOLDER = "mkdir module; echo dirty | tee edited staged untracked module/code";

test.each([
  ["a dirty branch with untracked files and a submodule", DIRTY_BRANCH],
  ["a plain folder", PLAIN_FOLDER],
])("the copy of %s is the parent's real state", async (_, setup) => {
  const look = bash("grep -r '' . --exclude='.git?*' | sort; echo child > module/code");
  const p = await project(scriptByTask({ [ROOT_TASK]: DELEGATES, child: [look, DONE] }), {
    ".gitignore": "ignored\n",
    ignored: "x",
  });
  execFileSync("bash", ["-ec", setup], { cwd: p.cwd, env: p.env, stdio: "pipe" });
  (await p.run()).exits(0);

  const [seen] = requestsOf(p.provider.requests, "child")[1].results;
  expect(seen.trim().split("\n")).toEqual(
    ["edited", "module/code", "staged", "untracked"].map((name) => `./${name}:dirty`),
  );
  expect([p.read("module/code"), p.read("ignored"), p.exists("deleted")]).toEqual(["child\n", "x", false]);
  await p.replaysClean();
});

test("an isolated subagent's file tools refuse a path in the parent, though a writable folder holds it", async () => {
  const attempts = () =>
    together(
      call("write_file", { path: p.at("new"), content: "child" }),
      call("edit_file", { path: p.at("old"), old_text: "parent", new_text: "child" }),
    );
  const p = await project(scriptByTask({ [ROOT_TASK]: DELEGATES, child: [attempts, DONE] }), {
    old: "parent",
  });
  (await p.run(...set({ writableFolders: [p.root] }))).exits(0);

  const { results } = requestsOf(p.provider.requests, "child")[1];
  expect(results).toEqual(
    Array(2).fill(expect.stringContaining("outside the folders that you may write in")),
  );
  expect([p.exists("new"), p.read("old")]).toEqual([false, "parent"]);
});

test("32 isolated subagents work at once and all come back, with no warning, and one more is refused", async () => {
  const names = Array.from({ length: 33 }, (_, at) => `child-${at}`);
  const allAtWork = () => p.provider.requests.length >= 34;
  const parts = names.map((name) => [name, [after(allAtWork, bash(`echo ${name} | tee ${name} all`)), DONE]]);
  const p = await project(
    scriptByTask({ [ROOT_TASK]: [together(...names.map(isolated)), DONE], ...Object.fromEntries(parts) }),
  );
  const run = (await p.run()).exits(0);

  expect([run.stderr, run.data("child.refused").length]).toEqual(["", 1]);
  expect(names.filter(p.exists)).toEqual(names.slice(0, 32));
  const versions = run
    .data("child.merged")
    .map(({ conflicts, conflicts_folder }) =>
      p.read(conflicts.length > 0 ? `${conflicts_folder}/all` : "all").trim(),
    );
  expect(versions.sort()).toEqual(names.slice(0, 32).sort());
  await p.replaysClean();
});

test("a subagent whose last request fails for good is reported as failed, and its partial work is kept aside", async () => {
  const child = [bash("echo half > partial"), refuse(400, "no such parameter")];
  const p = await project(scriptByTask({ [ROOT_TASK]: DELEGATES, child }));
  const { last } = (await p.run()).exits(0);

  expect(last.children).toMatchObject([{ status: "failed", unfinished: { paths: ["partial"] } }]);
  expect([p.exists("partial"), p.read(`${last.children[0].unfinished.folder}/partial`)]).toEqual([
    false,
    "half\n",
  ]);
  expect(p.provider.requests.at(-1)?.userTexts.at(-1)).toMatch(/has failed.*"partial".*no such parameter/s);
  await auditAll(p.home);
});

test.each([
  { flags: [], code: 3 },
  { flags: ["--verify", "grep -qx whole file"], code: 0 },
])(
  "half a file of a subagent that the run gives up on is named and not merged, with $flags",
  async ({ flags, code }) => {
    const child = [bash("echo hal > file"), HANGS];
    const hasWritten = () => requestsOf(p.provider.requests, "child").length === 2;
    const root = [isolated("child"), after(hasWritten, say("Done."))];
    const p = await project(scriptByTask({ [ROOT_TASK]: root, child }), { file: "whole\n" });
    const { last } = (await p.run("--set", "jobWaitMs=50", ...flags)).exits(code);

    expect(last).toMatchObject({
      changed_files: [],
      children: [{ status: "cancelled", unfinished: { paths: ["file"] } }],
    });
    expect([p.read("file"), p.read(`${last.children[0].unfinished.folder}/file`)]).toEqual([
      "whole\n",
      "hal\n",
    ]);
    await auditAll(p.home);
  },
);
