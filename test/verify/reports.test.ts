import fs from "node:fs";
import { expect, test } from "vitest";
import { Secrets } from "../../engine/base/secrets/secrets.ts";
import { compareRuns } from "../../engine/features/verify/compare.ts";
import { ReportReader } from "../../engine/features/verify/reader.ts";
import { moves, suite, tap } from "./support.ts";

function read(text: string, chunk = 7) {
  const [reader, bytes] = [new ReportReader(), Buffer.from(text)];
  for (let at = 0; at < bytes.length; at += chunk) reader.add(bytes.subarray(at, at + chunk));
  return reader.end();
}

const between = (before: string, after: string) =>
  moves({ groups: compareRuns(read(before)?.tests ?? [], read(after)?.tests ?? [], "/nowhere") });

const HEADER = "TAP version 13";
const BRACES = `TAP version 13
1..1
not ok 1 - file # time=3.1ms {
    1..2
    ok 1 - é \\# one # time=1ms
    not ok 2 - two # time=1ms
        ---
        message: "a
not ok 3 - quoted
..."
        ...
}`;
const XML = `<testsuites><testsuite name="s"><testcase classname="c" name="a &amp; b"/>
<testcase name="red"><error>\x1b[31m&#27;<![CDATA[
not ok 1]]></error></testcase><testcase name="off"><skipped/></testcase></testsuite></testsuites>`;

test("names are read through colours, CRLF, noise and several documents", () => {
  const flat = "ok\n1..4\n\x1b[32mok\x1b[0m 1 a (12ms)\nok 2 b # skip why\nnot ok 3 c # TODO\nnot ok 4\n";
  const text = `> npm test\n${flat}${BRACES}\n<?xml version="1.0"?>\n${XML} done\n${tap("last")}`;
  expect(read(text.replaceAll("\n", "\r\n"))).toEqual({
    flaw: null,
    tests: [
      ["a", "green"],
      ["b", "skipped"],
      ["c", "skipped"],
      ["test 4", "red"],
      ["file > é # one", "green"],
      ["file > two", "red"],
      ["last", "green"],
      ["c > a & b", "green"],
      ["s > red", "red"],
      ["s > off", "skipped"],
    ],
  });
});

test("other output is no report", () => {
  for (const text of [
    HEADER,
    "ok\n",
    "ok  \texample/pkg\t0.1s\n",
    "ok 200\n",
    '<?xml version="1.0"?><coverage/>',
  ])
    expect(read(text), text).toBeNull();
});

test("a report that is cut at any line, bails out or declares entities is flawed", () => {
  const cuts = [BRACES, XML]
    .flatMap((text) => [...text.matchAll(/\n/g)].map(({ index }) => text.slice(0, index)))
    .filter((cut) => cut !== HEADER);
  const entity =
    '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e "x">]><testsuite><testcase name="&e;"/></testsuite>';
  const others = [
    "ok 1 - a\n",
    `${tap("a")}Bail out! no\n`,
    `${HEADER}\nok 1\n${HEADER}\n${tap("a", "b")}`,
    entity,
  ];
  for (const text of [...cuts, ...others, XML.slice(0, -1)]) expect(read(text)?.flaw, text).toBeTruthy();
});

test("tests are paired across duplicates, new numbers and mended parents", () => {
  expect(between(tap("x", "!x"), tap("!x", "x"))).toEqual({ "green>red": ["x"], "red>green": ["x"] });
  expect(between(tap("!x"), tap("x", "!x"))).toEqual({ "red>red": ["x"], "absent>green": ["x"] });
  expect(between(tap("x", "x"), tap("x"))).toEqual({ "green>absent": ["x"] });
  expect(between(tap("port 41", "!in 1.5 s"), tap("!port 5002", "!in 2 s"))).toEqual({
    "green>red": ["port 5002"],
    "red>red": ["in 2 s"],
  });
  expect(between(tap("case 1", "case 2"), tap("case 2"))).toEqual({ "green>absent": ["case 1"] });
  const parent = (state: string) => `    ok 1 - child\n    1..1\n${state} 1 - parent\n1..1\n`;
  expect(between(parent("ok"), parent("not ok"))).toEqual({ "green>red": ["parent"] });
  expect(between(parent("not ok"), parent("ok"))).toEqual({});
});

test("names, groups and the number of tests are bounded", () => {
  const long = Array.from({ length: 250 }, (_, at) => `!${"n".repeat(400)}${at}`);
  const [group] = compareRuns([], read(tap(...long), 4096)?.tests ?? [], "/nowhere");
  expect([group?.count, new Set(group?.names).size, group?.names[0]?.length]).toEqual([250, 200, 300]);
  const many = read(`<testsuite>${'<testcase name="a"/>'.repeat(50_001)}</testsuite>`, 65_536);
  expect([many?.tests.length, many?.flaw]).toEqual([50_000, "it names more than 50000 tests"]);
});

test("a file is read only if the command names it and has just written it", async () => {
  const it = suite({ source: XML, "sub/stale.xml": XML });
  expect(await it.run("true --junitxml=sub/stale.xml")).toMatchObject({ tests: 0, exitCode: 0 });
  expect((await it.run("cd sub && cp ../source stale.xml")).tests).toBe(3);
  expect((await it.run("tee 'the report' < source; true --outputFile 'the report'")).tests).toBe(3);
  const cut = await it.run("head -c 80 source > out.xml");
  expect(cut).toMatchObject({ tests: 0, exitCode: null, outputEnd: expect.stringContaining("cut short") });
});

test("tests that had names cannot pass by printing nothing", async () => {
  const it = suite({ out: tap("a") });
  await it.run("cat out");
  expect(await it.run("true")).toMatchObject({
    exitCode: null,
    outputEnd: expect.stringMatching(/no report/),
  });
});

test("keys are hidden in the log, the names and the end of the output", async () => {
  const key = "sk-0123456789abcdefgh";
  const it = suite({ out: tap(`!${key}`) }, { secrets: new Secrets({ GITHUB_TOKEN: key }) });
  const seen = await it.run("seq 5000; cat out; cp out copy.tap");
  expect(seen.outputEnd).toHaveLength(4096);
  expect(JSON.stringify(seen) + fs.readFileSync(it.log.path, "utf8")).not.toContain(key);
  expect(moves(seen)).toEqual({ "absent>red": [expect.stringContaining("[key hidden]")] });
});

const STRAYS = [
  HEADER,
  `${HEADER}\n${HEADER}`,
  `${HEADER}\nnot ok 1 - quoted\n1..1`,
  `${HEADER}\nnot ok 1 - quoted`,
  "not ok 1 - quoted",
  "not ok 7 - quoted",
  "1..9",
  "Bail out! quoted",
  '<?xml version="1.0"?>',
  '<testsuite name="quoted">',
  '<testsuite><testcase name="quoted"><failure/></testcase></testsuite>',
];
const GREEN = ["ok 1 - a", "ok 2 - b", "ok 3 - c"];

test.each(STRAYS)("a test that prints %j leaves a green report green", (stray) => {
  const results = [...GREEN.slice(0, 2), stray, ...GREEN.slice(2)];
  const whole = { flaw: null, tests: ["a", "b", "c"].map((name) => [name, "green"]) };
  expect(read([HEADER, ...results, "1..3"].join("\n"))).toEqual(whole);
  expect(read([HEADER, "1..3", ...results].join("\n"))).toEqual(whole);
  const red = [HEADER, ...results, "not ok 4 - d", "1..4"].join("\n");
  expect(read(red)?.tests.at(-1)).toEqual(["d", "red"]);
  // A stray result can fill the plan of a report that was cut, and is then one of its red tests.
  const cut = read([HEADER, "1..4", ...results].join("\n"));
  expect(cut?.flaw ?? cut?.tests.find(([, state]) => state === "red")).toBeTruthy();
});

test("a stray header changes nothing, wherever it falls", () => {
  for (const lines of [
    [HEADER, ...GREEN, "1..3"],
    [HEADER, "1..3", ...GREEN],
    BRACES.split("\n"),
    [...GREEN, "1..3"],
  ]) {
    for (let at = 0; at <= lines.length; at++)
      expect(read(lines.toSpliced(at, 0, HEADER).join("\n")), `${lines} at ${at}`).toEqual(
        read(lines.join("\n")),
      );
  }
});

test.each(["spec", "tap"])("node:test's %s report passes whatever its tests print", async (reporter) => {
  const tests = STRAYS.map((stray, at) => `it("t${at}", () => console.log(${JSON.stringify(stray)}));`);
  const it = suite({ "a.mjs": `import { it } from "node:test"; ${tests.join("\n")}` });
  const seen = await it.run(`node --test --test-reporter=${reporter} a.mjs`);
  expect([seen.exitCode, moves(seen)["absent>red"]]).toEqual([0, undefined]);
});

test.each([
  ["ℹ pass 2\nℹ fail 1", "ℹ pass 3\nℹ fail 0", "ℹ pass 2\nℹ fail 0\nℹ skipped 1"],
  ["==== 1 failed, 2 passed in 0.12s ====", "3 passed, 1 warning in 0.1s", "2 passed, 1 skipped in 0.1s"],
  ["Tests:  1 failed, 2 passed, 3 total", "Tests:  3 passed, 3 total", "Tests:  2 passed, 2 total"],
  ["  Tests  1 failed | 2 passed (3)", "  Tests  3 passed (3)", "  Tests  2 passed | 1 skipped (3)"],
  ["  2 passing (4ms)\n  1 failing", "  3 passing (1s)", "  2 passing (4ms)\n  1 pending"],
  ["test result: FAILED. 2 passed; 1 failed;", "test result: ok. 3 passed; 0 failed;", "running 0 tests"],
  [
    "Ran 3 tests in 0.1s\nFAILED (failures=1)",
    "Ran 3 tests in 0.1s\nOK",
    "Ran 3 tests in 0.1s\nOK (skipped=1)",
  ],
])("without names, the summary %j shows that a test is gone", async (before, fixed, lost) => {
  const it = suite({ before, fixed, lost });
  await it.run("cat before; false");
  expect(moves(await it.run("cat fixed"))).toEqual({});
  expect(moves(await it.run("cat lost"))).toEqual({
    "green>absent": [expect.stringContaining("counted 3 tests")],
  });
});

test("an exit code of 0 is not believed if the last summary counts a failure", async () => {
  const it = suite({ red: "Tests:  1 failed, 2 passed, 3 total\n", green: "Tests:  3 passed, 3 total\n" });
  expect(await it.run("(cat red; false) | tail")).toMatchObject({
    exitCode: null,
    outputEnd: expect.stringContaining("counts 1 failed"),
  });
  expect((await it.run("cat red green")).exitCode).toBe(0);
});

test("a green case of another number does not mend a red one", async () => {
  const it = suite({
    before: tap("!case 2", "!on port 41234", "has 7 rows"),
    after: tap("case 3", "on port 50001", "has 8 rows"),
  });
  await it.run("cat before");
  expect(moves(await it.run("cat after"))).toEqual({
    "red>absent": ["case 2"],
    "absent>green": ["case 3"],
    "red>green": ["on port 50001"],
  });
});

test("a Python test that is named like its module can vanish", async () => {
  const kept = '<testcase classname="test_a" name="test_b"/>';
  const lost = '<testcase classname="test_a" name="test_a"><failure/></testcase>';
  const it = suite({
    before: `<testsuite>${lost}${kept}</testsuite>`,
    after: `<testsuite>${kept}</testsuite>`,
  });
  await it.run("cat before");
  expect(moves(await it.run("cat after"))).toEqual({ "red>absent": ["test_a > test_a"] });
});
