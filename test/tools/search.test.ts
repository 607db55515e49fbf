import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { LineParser } from "../../engine/features/files/search/output.ts";
import { ripgrep } from "../../engine/features/files/search/ripgrep.ts";
import { BUILT_IN_TOOLS } from "../../engine/session/toolbox.ts";
import { afterCalls, bash } from "../support/commands.ts";
import { isAlive, project, scratchFolder, until } from "../support/project.ts";
import { type Answer, call, say, together } from "../support/strict-provider.ts";

const grep = (pattern: string, more = {}) => call("grep_files", { pattern, ...more });
const glob = (pattern: string, more = {}) => call("glob_files", { pattern, ...more });
const list = (path?: string) => call("list_directory", { path });

/** Runs the calls after a command, and expects of each these exact lines, or a match. */
async function expectTold(setUp: string, cases: [Answer, string[] | RegExp][], options = {}) {
  const it = await afterCalls([bash(setUp), ...cases.map(([asked]) => asked)], options);
  for (const [index, [asked, expected]] of cases.entries()) {
    const told = it.told[index + 1];
    if (Array.isArray(expected)) expect.soft(told?.split("\n"), JSON.stringify(asked)).toEqual(expected);
    else expect.soft(told, JSON.stringify(asked)).toMatch(expected);
  }
  return it;
}

test("a search finds hidden files, and no ignored file, link or pipe", async () => {
  const names = ["b.js", "a.ts", "src/c.js", "src/deep/d.js", "src/e.min.js", "dist/f.js", "skipped.js"];
  const files = {
    ...Object.fromEntries([...names, ".git/g.js", ".github/workflows/ci.yml"].map((name) => [name, "hit\n"])),
    "../.gitignore": "*\n",
    "../rgrc": "--invert-match\n",
    ".gitignore": "dist/\n*.min.js\n",
    ".ignore": "skipped.js\n",
  };
  const scripts = ["b.js", "src/c.js", "src/deep/d.js"];
  await expectTold(
    "mkfifo pipe.js; ln -s /dev/zero zero.js; ln -s src linked; mkdir [id] i; touch [id]/page i/page",
    [
      [glob(".github/**/*.yml"), [".github/workflows/ci.yml"]],
      [glob("**/*.js"), scripts],
      [glob("*.js"), scripts],
      [glob("*.{ts,yml}"), [".github/workflows/ci.yml", "a.ts"]],
      [glob("./*.js"), ["b.js"]],
      [glob("src/*"), ["src/c.js"]],
      [glob("src/"), ["src/c.js", "src/deep/d.js"]],
      [glob("deep/*", { path: "linked" }), ["src/deep/d.js"]],
      [glob("*", { path: "dist" }), ["dist/f.js"]],
      [glob("dist/**"), /^No files match/],
      [glob("[id]/*"), ['"[id]/page"', "i/page"]],
      [glob("../*"), /Give that folder as path/],
      [glob("{1..99999999}"), /over 1000 alternatives/],
      [grep("hit", { glob: "**/*.js" }), scripts.map((name) => `${name}:1:hit`)],
      [grep("hit", { glob: "!*.js", files_only: true }), [".github/workflows/ci.yml", "a.ts"]],
      [grep("hit", { path: "skipped.js" }), ["skipped.js:1:hit"]],
      [grep("hit", { path: "pipe.js" }), /a device, a pipe or a socket/],
      [grep("hit", { path: "zero.js" }), /a device, a pipe or a socket/],
      [grep("hit", { path: "missing" }), /does not exist/],
    ],
    { files, env: { RIPGREP_CONFIG_PATH: "../rgrc" } },
  );
});

test("grep_files takes any pattern and name, and shows lines as they are read", async () => {
  const files = {
    ".gitignore": "ignored\n",
    ignored: "--color\n",
    "-v": "use --color here\n",
    "-": "dash\n",
    "two\nlines": "odd\n",
    poem: "one\r\ntwo\r\nThree\r\nfour\r\n",
    wide: Buffer.from("\uFEFFwide é\r\n", "utf16le"),
    legacy: Buffer.from("price \x805\n", "latin1"),
    redraw: "before\rafter\n",
    binary: "needle\0",
    "nul/late": `early\n${"x\n".repeat(100_000)}\0`,
    "nul/later": "early\n",
    long: `${"é".repeat(750_000)} needle ${"😀".repeat(375_000)}\n`,
    dense: "q".repeat(3_000_000),
    cut: `token ${" ".repeat(380)}sk-first-half-second-half`,
  };
  const it = await expectTold(
    "echo odd > $'caf\\xe9'",
    [
      [grep("--color"), ["-v:1:use --color here"]],
      [grep("use", { path: "-v" }), ["-v:1:use --color here"]],
      [grep("dash", { path: "-" }), ["-:1:dash"]],
      [grep("odd"), ['"caf\\udce9":1:odd', '"two\\nlines":1:odd']],
      [glob("{caf,two}*"), ['"caf\\udce9"', '"two\\nlines"']],
      [grep("^three$", { ignore_case: true, context: 1 }), ["poem-2-two", "poem:3:Three", "poem-4-four"]],
      [grep("wide é|price|after"), ["legacy:1:price €5", "redraw:1:before\\rafter", "wide:1:wide é"]],
      [grep("needle"), /^long:1:…é{70,75} needle (😀){55,65}…$/u],
      [grep("q"), [`dense:1:${"q".repeat(400)}…`]],
      [grep("token"), /^cut:1:token +…$/],
      [
        grep("early", { path: "nul" }),
        ["nul/late:1:early", "nul/later:1:early", expect.stringContaining("[nul/late holds a NUL byte")],
      ],
      [grep("needle", { path: "binary" }), /binary file has a match/],
      [grep("absent"), /^No matches/],
      [grep("call("), /Put \\ before.*unclosed group/s],
      [grep("a\\nb"), /within one line.*not allowed in a regex(?!.*--multiline)/s],
      [grep("a\0"), /cannot hold a NUL/],
    ],
    { files },
  );
  expect(it.settled.filter(({ success }) => !success)).toHaveLength(3);
});

test("list_directory gives types and sizes", async () => {
  const rows = [
    "file 2 .hidden",
    "file 5 a",
    'file 0 "caf\\udce9"',
    "directory empty",
    "link gone -> nowhere",
    "pipe pipe",
  ];
  await expectTold(
    "mkdir empty; mkfifo pipe; ln -s nowhere gone; touch $'caf\\xe9'",
    [
      [list(), rows],
      [list("empty"), ["The directory is empty."]],
      [list("a"), /not a directory/],
    ],
    { files: { a: "12345", ".hidden": "é" } },
  );
});

test("a long result is cut to the window, and says how to narrow it", async () => {
  const cases: [Answer, RegExp][] = [
    [grep("."), /^1000:1:1\n1000:2:2\n.*\n\[Cut after \d+ lines\. Narrow the search with path/s],
    [glob("*"), /^1000\n1001\n.*\n\[Cut after 19 files\. Narrow/s],
    [list(), /^file \d+ 1000\n.*\n\[Cut after \d+ of 1201 entries/s],
  ];
  const settings = { "truncation.bytes": 200, "truncation.lines": 20 };
  const it = await expectTold("touch {1000..2200}; seq 100000 > 1000", cases, { settings });
  expect(it.settled.map(({ output }) => output.dropped_bytes)).toEqual([0, 0, 0, 0]);
});

test("nothing in the engine's home is found from a folder that holds it", async () => {
  const home = "h[o]me {*} ";
  const calls = [grep("secret"), glob("*"), list(), grep("secret", { path: home }), list(home)];
  const it = await project([together(...calls), say("Done.")], {
    [`${home}/notes`]: "secret",
    mine: "secret",
  });
  it.env.LAWFUL_HOME = it.at(home);
  const statuses = (await it.run()).exits(0).data("tool.completed");
  expect(it.results().slice(0, 3)).toEqual(["mine:1:secret", "mine", "file 6 mine"]);
  expect(statuses.filter(({ status }) => status === "refused")).toHaveLength(2);
});

test("ripgrep's output is read alike wherever its chunks end", () => {
  const output = Buffer.from(`./a\n:1:\x0012:201:${"é ".repeat(300)}\r\n./b\x003-7:8:x\n`);
  const whole = new LineParser().parse(output);
  expect(whole).toMatchObject([
    { name: "a\n:1:", line: 12, isMatch: true },
    { name: "b", line: 3, text: "7:8:x", isMatch: false },
  ]);
  const parser = new LineParser();
  expect([...output].flatMap((byte) => parser.parse(Buffer.of(byte)))).toEqual(whole);
});

describe("a search that is stuck on an ignore file that is a pipe", () => {
  function stuckSearch(timeLimitMs?: number) {
    const cwd = scratchFolder();
    execFileSync("mkfifo", [`${cwd}/.ignore`]);
    const stop = new AbortController();
    const ended = ripgrep({
      cwd,
      args: ["--files", cwd],
      signal: stop.signal,
      take: () => true,
      timeLimitMs,
    });
    return { cwd, stop, ended };
  }

  test("ends at its time limit", async () => {
    expect(await stuckSearch(50).ended).toBe("timed_out");
  });

  test("has none of the engine's variables, and is killed by a cancel", async () => {
    const { cwd, stop, ended } = stuckSearch();
    const read = (pid: string, name: string) => fs.readFileSync(`/proc/${pid}/${name}`, "utf8");
    const children = () => read(`self/task/${process.pid}`, "children").split(" ").filter(Boolean);
    const find = () =>
      children().find((pid) => read(pid, "comm") === "rg\n" && read(pid, "cmdline").includes(cwd));
    await until("ripgrep runs", find);
    const pid = find() as string;
    const variables = read(pid, "environ").split("\0");
    expect(variables.filter((entry) => !/^(HOME=|XDG_CONFIG_HOME=|PWD=|SHLVL=|_=|$)/.test(entry))).toEqual(
      [],
    );
    stop.abort();
    await expect(ended).rejects.toThrow("aborted");
    expect(isAlive(Number(pid))).toBe(false);
  });
});

test("the five tools cost a request under 2,800 bytes", () => {
  const names = ["edit_file", "write_file", "grep_files", "glob_files", "list_directory"];
  const specs = BUILT_IN_TOOLS.map(({ spec }) => spec).filter(({ name }) => names.includes(name));
  expect(specs).toHaveLength(5);
  expect(Buffer.byteLength(JSON.stringify(specs))).toBeLessThan(2800);
});

test("accents match in either form, and a search that a late NUL ends says so", async () => {
  const late = `needle\n${"filler\n".repeat(50_000)}\0\nneedle\n`;
  const { told } = await afterCalls(
    [
      call("glob_files", { pattern: "caf\u00e9*" }),
      call("grep_files", { pattern: "th\u00e9+ [\u00e9]" }),
      call("grep_files", { pattern: "needle" }),
    ],
    { files: { "cafe\u0301.txt": "the\u0301 \u00e9\n", a: late, z: late } },
  );
  expect(told[0]).toContain("cafe\u0301.txt");
  expect(told[1]).toContain("cafe\u0301.txt:1:");
  expect(told[2]).toMatch(/a holds a NUL byte.*z holds a NUL byte/s);
});
