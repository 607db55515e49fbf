import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { autoVerifyProblem, findRunner } from "../../engine/features/verify/find-runner.ts";
import { ROOT } from "../support/project.ts";
import { type Files, moves, place, suite } from "./support.ts";

const manifest = (scripts: object) => ({ "package.json": JSON.stringify({ type: "module", scripts }) });

test("node:test, found by auto, keeps its command and mends a file that did not load", async () => {
  const tests = (body: string) => `import { after, describe, it } from "node:test";
    describe("suite", () => { it("flips", () => { ${body} }); it.skip("off"); it.todo("later", () => { throw 1 }); });
    describe("hook", () => { after(() => { ${body} }); it("inner", () => console.log("not ok 9")); });`;
  const files = { ...manifest({ test: "node --test t/*.js" }), "t/a.js": tests(""), "t/b.js": "(" };
  const it = suite(files, { env: { NODE_TEST_CONTEXT: "child-v8" } });
  expect(moves(await it.run("auto"))["absent>red"]).toEqual([expect.stringMatching(/t\/b\.js$/)]);

  it.write({ ...manifest({ test: "true" }), "t/a.js": tests('throw new Error("why\\n...\\nnot ok 3")') });
  it.write({ "t/b.js": 'import { it } from "node:test"; it("loads", () => {});' });
  const later = await it.run("auto");
  expect(later).toMatchObject({ exitCode: 1, tests: 6, outputEnd: expect.stringContaining("why") });
  expect(moves(later)).toEqual({
    "green>red": ["suite > flips", "hook"],
    "skipped>skipped": ["suite > off", "suite > later"],
    "absent>green": ["loads"],
  });
});

test("vitest gives the same names in JUnit, tap and tap-flat", async () => {
  const tests = `import { describe, it } from "vitest";
    describe("s", () => { it("green", () => {}); it("red", () => { throw new Error("a\\nnot ok 7") }); it.todo("later"); });`;
  const it = suite({
    ...manifest({ test: "vitest --watch --pool threads" }),
    "a.test.js": tests,
    "b.test.js": "(",
  });
  fs.symlinkSync(path.join(ROOT, "node_modules"), it.at("../node_modules"));
  const first = await it.run("auto");
  const red = ["a.test.js > s > red", "b.test.js"];
  expect(moves(first)["absent>red"]?.sort()).toEqual(red);
  expect(fs.readdirSync(it.cwd)).toEqual(["a.test.js", "b.test.js", "package.json"]);

  // Two documents in one output, so each test comes twice.
  const both = await it.run("../node_modules/.bin/vitest run --no-cache --reporter=tap --reporter=tap-flat");
  expect(both).toMatchObject({ exitCode: 1, tests: 2 * first.tests });
  expect([moves(both)["red>red"]?.sort(), moves(both)["absent>red"]?.sort()]).toEqual([red, red]);
});

test("pytest, found by auto, runs past a module that does not load and leaves no cache", async ({ skip }) => {
  skip(!fs.existsSync("/usr/bin/pytest-3"), "pytest is missing: apt-get install python3-pytest");
  const tests = (value: string) => `class TestIt:\n  def test_flips(self): assert ${value}\n`;
  const it = suite({ "test_a.py": tests("True"), "test_b.py": "(" }, { env: { PATH: "/usr/bin:/bin" } });
  expect(moves(await it.run("auto"))).toEqual({
    "absent>red": ["test_b"],
    "absent>green": ["test_a.TestIt > test_flips"],
  });
  it.write({ "test_a.py": tests("False"), "test_b.py": "def test_loads(): pass\n" });
  expect(moves(await it.run("auto"))).toEqual({
    "green>red": ["test_a.TestIt > test_flips"],
    "absent>green": ["test_b > test_loads"],
  });
  expect(fs.readdirSync(it.cwd)).toEqual(["test_a.py", "test_b.py"]);
});

test.each<[object, RegExp]>([
  [
    { test: "npm run lint && npm run -s unit -- b", unit: "TZ=UTC npx vitest run a" },
    /sh -c 'npm run lint' .*; TZ=UTC node_m.* a b \|\| status/,
  ],
  [{ test: "vitest --reporter dot --coverage -u --bail 1 --dir 'my tests'" }, /--bail=0 --dir 'my tests'$/],
  [{ test: "node --import tsx --test --test-reporter=dot t/*.ts" }, /report --import tsx --test t\/\*\.ts$/],
  [
    { test: "vitest run $(ls t) > out" },
    /sh -c 'vitest run \$\(ls t\) > out' .*; node_m.*report1 .*--bail=0 \|\|/,
  ],
  [{ test: "python -m pytest -x tests" }, /-m pytest .*--maxfail=0 tests$/],
])("auto keeps the safe arguments of %j", (scripts, command) => {
  const { cwd } = place({ ...manifest(scripts), "node_modules/.bin/vitest": "" });
  expect(findRunner(cwd)).toEqual({ command: expect.stringMatching(command) });
});

test("auto says what is missing, and how to go on", () => {
  const problemIn = (files: Files) => autoVerifyProblem(place(files).cwd, { PATH: "" });
  expect(problemIn({ "test/a.mjs": 'import "node:test"' })).toBeNull();
  expect(problemIn({ "pytest.ini": "", ".venv/bin/pytest": "" })).toBeNull();
  expect(problemIn({ "pytest.ini": "" })).toMatch(/pytest is neither.*install it/);
  expect(problemIn(manifest({ test: "npx vitest" }))).toMatch(/vitest is not installed.*install the/);
  for (const files of [{ "package.json": "{" }, manifest({ test: "npm test" }), manifest({ test: "jest" })])
    expect(problemIn(files)).toMatch(/no vitest, node:test or pytest tests.*--verify "npm test"/);
});

const passing = (name: string, body = "") =>
  `import { it } from "node:test"; it("${name}", () => { ${body} });`;

test("auto runs the whole script, names a step that fails, and names the tests of every runner", async () => {
  const scripts = {
    pretest: "cp source.js built.js",
    test: "npm run unit && node --test e2e.js && check",
    unit: "node --test built.js",
  };
  const it = suite({
    ...manifest(scripts),
    "source.js": passing("unit", "throw 1"),
    "e2e.js": passing("e2e"),
  });
  it.write({ "node_modules/.bin/check": "#!/bin/sh\ntest -e clean" });
  fs.chmodSync(it.at("node_modules/.bin/check"), 0o755);
  expect(moves(await it.run("auto"))).toEqual({ "absent>red": ["unit"], "absent>green": ["e2e"] });

  it.write({ "source.js": passing("unit") });
  const unclean = await it.run("auto");
  expect([unclean.exitCode, moves(unclean)]).toEqual([
    1,
    { "red>green": ["unit"], "absent>red": ["the test script > check"] },
  ]);
  it.write({ clean: "" });
  expect(await it.run("auto")).toMatchObject({ exitCode: 0, tests: 2 });
});

test.each(["cd . && test -e clean", "test -e clean || exit 4", "sh ./check"])(
  "auto does not pass while the script %j, which it cannot take apart, fails",
  async (script) => {
    const it = suite({ ...manifest({ test: script }), check: "test -e clean", "a.test.js": passing("a") });
    expect((await it.run("auto")).exitCode).toBeGreaterThan(0);
    it.write({ clean: "" });
    expect(await it.run("auto")).toMatchObject({ exitCode: 0, tests: 1 });
  },
);

test.each([
  "export MODE=on && cd app && node --test",
  "set -e; . ./env.sh; cd app; node --test",
  "MODE=on npm run inner",
])("auto gives the tests of %j the shell that npm would", async (script) => {
  const body = `const { MODE, npm_package_version } = process.env;
    if (MODE + npm_package_version + execSync("helper; cat data") !== "on1.2.3ab") throw new Error("no");`;
  const it = suite({
    "package.json": JSON.stringify({
      version: "1.2.3",
      scripts: { test: script, inner: "cd app && node --test" },
    }),
    "env.sh": "export MODE=on",
    "node_modules/.bin/helper": "#!/bin/sh\nprintf a",
    "app/data": "b",
    "app/a.test.mjs": `import { execSync } from "node:child_process"; ${passing("a", body)}`,
  });
  fs.chmodSync(it.at("node_modules/.bin/helper"), 0o755);
  const seen = await it.run("auto");
  expect([seen.exitCode, moves(seen)]).toEqual([0, { "absent>green": ["a"] }]);
});

test("a test file that did not load and is emptied has vanished, and a mended script has not", async () => {
  const it = suite({ "a.test.mjs": `import "./missing.js"; ${passing("a")}`, "b.test.mjs": "throw 1" });
  await it.run("node --test --test-reporter=tap");
  it.write({ "a.test.mjs": "", "b.test.mjs": "console.assert(true)" });
  expect(moves(await it.run("node --test --test-reporter=tap"))).toEqual({
    "red>skipped": [expect.stringMatching(/a\.test\.mjs$/)],
    "red>green": [expect.stringMatching(/b\.test\.mjs$/)],
  });
});

test("a plain pytest command names its tests, so a new one hides no deleted one", async ({ skip }) => {
  skip(!fs.existsSync("/usr/bin/pytest-3"), "pytest is missing: apt-get install python3-pytest");
  const it = suite({ "test_a.py": "def test_old(): assert 0\n" }, { env: { PATH: "/usr/bin:/bin" } });
  const command = "python3 -B -m pytest -qq 2>&1 | tail";
  await it.run(command);
  it.write({ "test_a.py": "def test_new(): pass\n" });
  expect(moves(await it.run(command))).toEqual({
    "red>absent": ["test_a > test_old"],
    "absent>green": ["test_a > test_new"],
  });
});

test("auto names the tests of the very files that a script computes for Node", async () => {
  const it = suite({
    ...manifest({ test: "node --test $(find specs -name '*.js') | tail" }),
    "specs/a.js": passing("a"),
    "specs/b.js": passing("b", "throw 1"),
    "test/fixture.js": "throw 1",
  });
  expect(moves(await it.run("auto"))).toEqual({ "absent>green": ["a"], "absent>red": ["b"] });
  fs.rmSync(it.at("specs/b.js"));
  expect(moves(await it.run("auto"))).toEqual({ "red>absent": ["b"] });
});
