// The shims alone, with real shells and programs, and a judge that refuses any "push".
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Shims } from "../../engine/adapters/shims/shims.ts";
import { scratchFolder } from "../support/project.ts";

const GIT_SETTINGS = "[user]\nname = t\nemail = t@example.test\n[push]\ndefault = current\n";
const REPOSITORY =
  "git init -q --bare ../remote.git; git init -q; git remote add origin ../remote.git; echo 1 >a; git add a; git commit -qm one";

function shimmed(programs: string[], files: Record<string, string> = {}, folderName = "a $b 'c'") {
  const root = scratchFolder();
  const cwd = path.join(root, "project");
  for (const [name, text] of Object.entries({ "../.gitconfig": GIT_SETTINGS, ".keep": "", ...files })) {
    fs.mkdirSync(path.dirname(path.join(cwd, name)), { recursive: true });
    fs.writeFileSync(path.join(cwd, name), text, { mode: 0o755 });
  }
  const env = { PATH: `${path.dirname(process.execPath)}:/usr/bin:/bin`, HOME: root, LANG: "C.UTF-8" };
  const asked: { argv: string[]; cwd: string; call: string }[] = [];
  const folder = path.join(root, folderName);
  const shims = new Shims({
    folder,
    programs,
    env,
    exposed: [],
    async judge({ argv, cwd, call }) {
      asked.push({ argv, cwd, call });
      if (argv.includes("hang")) await new Promise((done) => setTimeout(done, 300));
      if (argv.includes("throw")) throw new Error("broken");
      return argv.includes("push") ? "REFUSED" : null;
    },
  });
  onTestFinished(() => shims.close());

  async function run(prelude: string, text: string) {
    const script = `exec 2>&1; ${prelude}; eval "$TEXT"`;
    const child = spawn("bash", ["--norc", "-c", script], { cwd, env: { ...env, TEXT: text } });
    let output = "";
    child.stdout.setEncoding("latin1").on("data", (chunk) => (output += chunk));
    await once(child, "close");
    return output.trim();
  }
  const sh = async (text: string) => run(await shims.prelude("the-call"), text);
  const plain = (text: string) => run(":", text);
  const pushed = async () => (await plain("git -C ../remote.git for-each-ref")) !== "";
  return { sh, plain, run, pushed, asked, shims, cwd, folder };
}

describe("a program that is allowed", () => {
  test.each([
    ["its arguments", `env printf '[%s]' '' ' a  b ' $'x\\ny' $'\\xff\\xfe' '*' -n '$x' "$(seq 20000)"`],
    ["its own name", "cat /proc/self/cmdline; cat missing"],
    ["stdin", "printf 'a\\0b' | cat; cat <&-"],
    ["its descriptors", "ls /proc/self/fd 3</dev/null 10</dev/null"],
    ["its exit status", "sh -c 'exit 7'; echo $?; ls missing; echo $?"],
    ["its process", "sh -c 'echo $$ >pid; exec cat /proc/self/stat' >stat; cut -d' ' -f1 stat | cmp - pid"],
    ["ignored signals", "trap '' HUP; cat /proc/self/status | grep -E '^Sig(Ign|Blk)'"],
    ["a signal's effect", "mkfifo $$; cat $$ & exec 5>$$; kill -TERM $!; wait $!; echo $?"],
    [
      "its variables",
      "f() { :; }; export -f f; env 'a.b=1' env | grep -Ev '^(PATH|LAWFUL_.*|BASH_ENV|SHLVL|_)=' | sort",
    ],
    ["a trace", "set -x; PATH=/usr/bin; true a b; echo $_; false | true; echo $? $PIPESTATUS"],
  ])("keeps %s", async (_, text) => {
    const { sh, plain } = shimmed(["printf", "cat", "ls", "env"]);
    expect(await sh(text)).toBe(await plain(text));
  });

  test("is judged on its arguments, directory and call", async () => {
    const { sh, asked, cwd } = shimmed(["cat"]);
    await sh("mkdir sub; cd sub; cat '' $'a\\nb' é");
    expect(asked).toEqual([{ argv: ["cat", "", "a\nb", "é"], cwd: `${cwd}/sub`, call: "the-call" }]);
  });

  test("gets its own answer among many", async () => {
    const { sh, asked } = shimmed(["basename"]);
    const output = await sh("for n in $(seq 40); do basename $n & basename push $n & done; wait");
    const lines = output.split("\n");
    expect(lines.filter((line) => line === "basename: REFUSED")).toHaveLength(40);
    expect(new Set(lines.filter(Number)).size).toBe(40);
    expect(asked).toHaveLength(80);
  });

  test("is judged once behind a wrapper that looks for the next of its name", async () => {
    const wrapper = `#!/bin/bash\nfor it in $(type -ap basename | tr ' ' '?'); do [ "$it" -ef "$0" ] || exec "$it" "$@"; done`;
    const { sh, asked } = shimmed(["basename"], { "bin/basename": wrapper });
    expect(await sh("PATH=$PWD/bin:$PATH; basename a/b")).toBe("b");
    expect(asked).toHaveLength(1);
  });

  test("is still a venv's Python", async () => {
    const { sh } = shimmed(["python3"]);
    const text =
      "python3 -m venv --without-pip v; . v/bin/activate; python3 -c 'import sys; print(sys.prefix)'";
    expect(await sh(text)).toMatch(/project\/v$/);
  });
});

test("a program looks installed only where it is", async () => {
  const { sh } = shimmed(["deploy", "git"], { "bin/deploy": "#!/bin/sh\necho deployed" });
  expect(await sh("command -v deploy; sh -c 'command -v deploy'; PATH=/nowhere; command -v git")).toBe("");
  expect(await sh("PATH=$PWD/bin:$PATH; deploy; deploy push")).toBe("deployed\ndeploy: REFUSED");
});

const PUSHES = "#!/bin/sh\ngit push\n";
const FILES = {
  script: PUSHES,
  Makefile: "all:\n\tgit push\n",
  "package.json": JSON.stringify({ scripts: { ship: "git push", local: "deploy push" } }),
  "node_modules/.bin/deploy": PUSHES.replace("git", "/usr/bin/git"),
  "venv/bin/deploy": PUSHES.replace("git", "/usr/bin/git"),
  "venv/bin/activate": "export PATH=$PWD/venv/bin:$PATH\n",
  "in-venv": "#!/bin/bash\n. venv/bin/activate\ndeploy push\n",
  "hooks/pre-commit": PUSHES,
  "../.bash_profile": "PATH=/usr/bin:/bin\n",
  "../.profile": "PATH=/usr/bin:/bin\n",
  "../.npmrc": "update-notifier=false\n",
};

test.each([
  ["a script", "./script"],
  ["a Makefile", "make"],
  ["an npm script", "npm run ship"],
  ["node_modules/.bin", "npm run local"],
  ["Python", `python3 -c 'import subprocess; subprocess.run(["git", "push"])'`],
  ["the background", "./script & wait"],
  ["a login shell", "bash -l script"],
  ["a new PATH", "export PATH=/usr/bin:/bin; ./script"],
  ["a venv", "source venv/bin/activate; deploy push"],
  ["a venv in a script", "./in-venv"],
  ["an alias of git's", "git config alias.p push; git p"],
  ["a shell alias of git's", "git config alias.p '!true; git push'; git p"],
  ["a hook of git's", "git -c core.hooksPath=hooks commit --allow-empty -m two"],
  ["git rebase --exec", "git rebase --root --exec 'git pu''sh'"],
])("a push is refused through %s", async (_, text) => {
  const { sh, plain, pushed } = shimmed(["git", "deploy"], FILES);
  await plain(REPOSITORY);
  expect(await sh(text)).toContain(": REFUSED");
  expect(await pushed()).toBe(false);
});

// docs/guides/policy-limits.md lists these.
test.each([
  ["an absolute path", "/usr/bin/git push"],
  ["a copy under another name", "cp /usr/bin/git g; ./g push"],
  ["a new PATH in sh", "sh -c 'PATH=/usr/bin; git push'"],
  ["a new PATH for one program", "PATH=/usr/bin ./script"],
  ["a cleared environment", "env -i HOME=$HOME ./script"],
  ["sh as a login shell", "sh -l script"],
  ["a hook under git by its path", "/usr/bin/git -c core.hooksPath=hooks commit --allow-empty -m two"],
])("a push escapes through %s", async (_, text) => {
  const { sh, plain, pushed } = shimmed(["git"], FILES);
  await plain(REPOSITORY);
  await sh(text);
  expect(await pushed()).toBe(true);
});

test("git's own steps are not judged apart", async () => {
  const { sh, plain, asked } = shimmed(["git"]);
  await plain(`${REPOSITORY}; echo 2 >a; echo 3 >b`);
  await sh("git stash -u");
  expect(asked.map(({ argv }) => argv[1]).filter((it) => it === "reset" || it === "clean")).toEqual([]);
  expect(await plain("cat a; ls")).toBe("1\na");
});

describe("a shim fails closed", () => {
  test("when the engine has gone", async () => {
    const { run, shims } = shimmed(["basename"]);
    const prelude = await shims.prelude("");
    await shims.close();
    expect(await run(prelude, "basename a; echo $?")).toMatch(/^basename: not started, .* asked .*\n126$/);
  });

  test("when the judge fails", async () => {
    expect(await shimmed(["basename"]).sh("basename throw; echo $?")).toMatch(/not started, .*broken\n126$/);
  });

  test("when the PATH cannot name its folder", async () => {
    await expect(shimmed(["git"], {}, "a:b").sh("true")).rejects.toThrow("LAWFUL_HOME");
  });
});

test("shims that are killed while they wait block no later one", async () => {
  const { sh } = shimmed(["basename"]);
  const text = "for n in 1 2 3 4; do timeout -s KILL 0.2 basename hang & done; wait; basename a/later";
  expect(await sh(text)).toMatch(/later$/);
});

test("shims that a command removed are back for the next", async () => {
  const { sh, folder } = shimmed(["basename"]);
  await sh("true");
  fs.rmSync(folder, { recursive: true });
  expect(await sh("basename push")).toBe("basename: REFUSED");
});
