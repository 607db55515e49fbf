import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { crc32, deflateSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { withFileBytes } from "../../engine/features/files/read/bytes.ts";
import { PLAIN_TEXT } from "../../engine/features/files/read/format.ts";
import { scanFile } from "../../engine/features/files/read/scan.ts";
import { afterCalls, bash } from "../support/commands.ts";
import { library } from "../support/library.ts";
import { scratchFolder, until } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";

type Files = Record<string, string | Buffer>;

const read = (path: string, more = {}) => call("read_file", { path, ...more });
const saying = (...parts: string[]) => parts.map((part) => expect.stringContaining(part));
const hashOf = (content: string | Buffer) => `sha256:${createHash("sha256").update(content).digest("hex")}`;
const rows = (count: number, row: (number: number) => string) =>
  Array.from({ length: count }, (_, index) => `${row(index + 1)}\n`).join("");
const latin1 = (text: string) => Buffer.from(text, "latin1");
const utf16 = (text: string) => Buffer.from(text, "utf16le");
const bodyOf = (page = "") => page.slice(0, page.lastIndexOf("\n") + 1);
const outlineOf = (page = "") => page.match(/^L\d+: .*/gm);

/** What the model is told of these calls, which by default read each file. The window cuts none. */
async function reading(files: Files, calls = Object.keys(files).map((name) => read(name)), truncation = {}) {
  const it = await library([together(...calls), say("Done.")]);
  for (const [name, content] of Object.entries(files)) it.write(name, content);
  await (await it.create({ settings: { truncation } })).run("go");
  expect(it.data("tool.completed").filter(({ output }) => output.dropped_bytes > 0)).toEqual([]);
  return { ...it, told: it.results() };
}

/** A model that follows each page's advice until there is none. */
function follower(file: () => string) {
  return ({ results }: { results: string[] }) => {
    const last = results.at(-1) ?? "";
    if (!/^\d+\|/.test(last)) return read(file(), { offset: 0 });
    const [, offset, column = 0] = /Use offset (\d+)(?: and column (\d+))?/.exec(last) ?? [];
    return offset ? read(file(), { offset: Number(offset), column: Number(column) }) : say("Done.");
  };
}

/** The text that pages add up to. */
const joined = (pages: string[]) =>
  pages.map((page) => bodyOf(page).replace(/^\d+\||\[The line continues.*\n/gm, "")).join("");

describe("pages", () => {
  test("have numbered lines, the totals, the hash and how to continue", async () => {
    const calls = [read("a"), read("a", { offset: 1, limit: 1 }), read("a", { offset: 9 }), read("empty")];
    const it = await reading({ a: "a\nb\nc", empty: "" }, calls);
    const hash = hashOf("a\nb\nc");
    expect(it.told).toEqual([
      `1|a\n2|b\n3|c\n[Lines 1-3 of 3, 5 bytes, ${hash}]`,
      `2|b\n[The file continues. Use offset 2. Lines 2-2 of 3, 5 bytes, ${hash}]`,
      `[The file has 3 lines, 5 bytes, ${hash}]`,
      `[The file has 0 lines, 0 bytes, ${hashOf("")}]`,
    ]);
    expect(it.data("tool.completed").map(({ details }) => details)).toContainEqual({
      ...{ file: it.at("a"), content_hash: hash, size_bytes: 5, content_type: "text" },
      ...{ total_lines: 3, lines_shown: { start: 2, end: 2 }, truncated: true },
    });
  });

  test("hold the same text however the file was saved, and name the encoding", async () => {
    const { told } = await reading({
      marked: "\uFEFFa\r\n“café”\r\n",
      little: utf16("\uFEFFa\r\n“café”\r\n"),
      big: utf16("\uFEFFa\n“café”").swap16(),
      windows: latin1("a\n\x93caf\xe9\x94\n"),
      mac: "a\r“café”\r",
      mixed: Buffer.concat([Buffer.from("café\n"), latin1("caf\xe9\n")]),
      halves: utf16("\uFEFF\u0A41\u0100\n"),
      "redrawn.log": "1%\r2%\r",
    });
    expect(told.map(bodyOf)).toEqual([
      ...Array(5).fill("1|a\n2|“café”\n"),
      ...["1|café\n2|café\n", "1|\u0A41\u0100\n", "1|1%\r2%\r\n"],
    ]);
    expect(told.slice(0, 6)).toEqual(
      saying("UTF-8 with a BOM", "UTF-16LE", "UTF-16BE", "windows-1252", "CR line ends", "1 line not UTF-8"),
    );
  });

  test("follow the kind of file", async () => {
    const content = rows(3000, (number) => `row ${number}`);
    const { told } = await reading({ "a.log": content, "a.csv": content, "a.min.js": content, a: content }, [
      ...[read("a.log"), read("a.log", { limit: 2 }), read("a.log", { offset: 0 })],
      ...[read("a.csv"), read("a.csv", { offset: 300 }), read("a.min.js"), read("a")],
    ]);
    expect(told.map((page) => /Lines (\S+) of 3000/.exec(page)?.[1])).toEqual([
      ...["2501-3000", "2999-3000", "1-500", "1-100", "301-400", "1-20", "1-1999"],
    ]);
    expect(told[1]).toMatch(/^2999\|row 2999\n3000\|row 3000\n\[For earlier .* offset 2996 and limit 2\./);
    expect(told[4]).toMatch(/^1\|row 1\n301\|row 301\n/);
  });

  test("repeat a header that is below a title, and invent none", async () => {
    const files = { "titled.csv": "sep=;\nReport;;\na;b\n1;2\n3;4\n", "empty.csv": "" };
    const calls = Object.keys(files).map((name) => read(name, { offset: 4 }));
    expect((await reading(files, calls)).told.map(bodyOf)).toEqual([
      "1|sep=;\n2|Report;;\n3|a;b\n5|3;4\n",
      "",
    ]);
  });

  test.each([
    [{ bytes: 60 }, /^2\|😀+\[Use column \d+\]\n\[Use offset 2\]$/u],
    [{ lines: 1 }, /^2\|😀{200} \[The file continues\. Use offset 2\./u],
    [{ bytes: 420 }, /^1\|😀+\[The line continues.*\n2\|😀+\[The line continues.*\n\[The file continues/u],
  ])("fit a window of %j", async (truncation, csvPage) => {
    const content = rows(5, () => "😀".repeat(200));
    const files = { "a.csv": content, "a.log": content, "a.py": rows(99, () => "def f(): pass"), b: "\0" };
    const calls = [read("a.csv", { offset: 1 }), read("a.log"), read("a.py", { offset: 9 }), read("b")];
    const { told } = await reading(files, calls, truncation);
    expect(told).toEqual([expect.stringMatching(csvPage), ...saying("5|😀", "10|def f()", "binary")]);
  });

  const LONG = `short\n${"é😀 word ".repeat(90)}\n${rows(60, String)}`;
  test.each([
    ["UTF-8", LONG, LONG],
    ["UTF-16", utf16(`\uFEFF${LONG}`), LONG],
    ["windows-1252", latin1(`${"\xa9\x80".repeat(200)}\n`), `${"©€".repeat(200)}\n`],
  ])("add up to the whole of a %s file with a long line", async (_, content, text) => {
    const it = await library(follower(() => "a"));
    it.write("a", content);
    await (await it.create({ settings: { truncation: { bytes: 600 } } })).run("go");
    expect(joined(it.results())).toBe(text);
    expect(it.results().join("")).toContain("from column");
  });

  test("add up to the whole of an artifact, whatever its bytes", async () => {
    const print = bash(String.raw`printf '\377\376\0\r%02000d\nend\n' 7`);
    const follow = follower(() => it.data("tool.completed")[0]?.output.artifact ?? "");
    const it = await library((request) => (request.results.length === 0 ? print : follow(request)));
    await (await it.create({ settings: { truncation: { bytes: 900 } } })).run("go");
    expect(joined(it.results().slice(1))).toBe(`ÿþ\uFFFD\r${"7".padStart(2000, "0")}\nend\n`);
  });

  test("do not end inside a word, where a key would escape being hidden", async () => {
    const { told } = await reading({ a: "sk-0123456789-abcdefghij=".repeat(99) }, undefined, { bytes: 500 });
    expect(told[0]).toMatch(/^1\|(sk-0123456789-abcdefghij=)+\[The line continues/);
  });
});

describe("a large file", () => {
  test("is paged anywhere, also inside a line of many chunks", async () => {
    const content = `${rows(150_000, (number) => `row ${number}\r`)}${"é".repeat(700_000)}end\nlast`;
    const { told } = await reading({ a: content, wide: utf16(`\uFEFF${content}`) }, [
      ...["a", "wide"].map((name) => read(name, { offset: 99_999, limit: 2 })),
      read("a", { offset: 150_000, column: 1_399_997 }),
    ]);
    const middle = "100000|row 100000\n100001|row 100001\n";
    expect(told.map(bodyOf)).toEqual([middle, middle, "150001|ééend\n150002|last\n"]);
    expect(told[0]).toContain(`of 150002, ${Buffer.byteLength(content)} bytes, ${hashOf(content)}`);
  });

  test("is scanned once while unchanged, to the size that it had, and not after a cancel", async () => {
    const file = path.join(scratchFolder(), "a");
    const survey = (meanwhile = () => {}, stop = new AbortController()) =>
      withFileBytes({ real: file, stats: null }, "a", (bytes) => {
        setImmediate(meanwhile);
        return scanFile(bytes, PLAIN_TEXT.lineEnd, stop.signal);
      });
    fs.writeFileSync(file, "a".repeat(2e6));
    await until("its times are settled", () =>
      withFileBytes({ real: file, stats: null }, "a", async ({ version }) => version),
    );
    expect(await survey()).toBe(await survey());

    fs.writeFileSync(file, "b".repeat(2e6));
    expect((await survey(() => fs.appendFileSync(file, "more"))).hash).toBe(hashOf("b".repeat(2e6)));
    const stop = new AbortController();
    await expect(survey(() => stop.abort(), stop)).rejects.toThrow("aborted");
    await expect(survey(() => fs.truncateSync(file))).rejects.toThrow("Read it again");
  });
});

describe("an outline", () => {
  const SOURCES: Record<string, [string, ...string[]]> = {
    "a.ts": [
      "export class A {\n  async m(\n    x: 1): T { body }\n}\nexport const f = (a) => body;\nconst n = 1;",
      ...["L2: export class A", "L3:   async m( x: 1): T", "L6: export const f = (a) =>"],
    ],
    "a.tsx": ["interface P { a: 1 }\nfunction V() { return <b/> }", "L2: interface P", "L3: function V()"],
    "a.js": ["exports.f = function (a) { body }", "L2: exports.f = function (a)"],
    "a.py": [
      "class A(B):\n  @x\n  def m(self) -> int:\n    # note\n    body",
      ...["L2: class A(B):", "L4:   def m(self) -> int:"],
    ],
    "a.rs": ["impl T for A {\n  pub fn m(&self) { body }\n}", "L2: impl T for A", "L3:   pub fn m(&self)"],
    "a.go": [
      "type A struct {\n  x int\n}\nfunc (a A) M() { body() }",
      "L2: type A struct",
      "L5: func (a A) M()",
    ],
    "a.java": ["class A {\n  @X\n  int m() { body(); }\n}", "L2: class A", "L4:   int m()"],
    "a.cs": ["class A {\n  int M() => body;\n}", "L2: class A", "L3:   int M()"],
    "a.rb": ["class A\n  def m(x)\n    body\n  end\nend", "L2: class A", "L3:   def m(x)"],
  };

  test("gives signatures without bodies, in each language", async () => {
    const files = Object.fromEntries(Object.entries(SOURCES).map(([name, [text]]) => [name, `\n${text}\n`]));
    const calls = Object.keys(files).map((name) => read(name, { limit: 1 }));
    const { told } = await afterCalls(calls, { files });
    expect(told.map(outlineOf)).toEqual(Object.values(SOURCES).map(([, ...outline]) => outline));
  });

  test("covers both sides of a page, has room beside a full one, and is left out of a huge file", async () => {
    const functions = (count: number) => rows(count, (number) => `def f${number}(): pass`);
    const files = { "few.py": functions(3), "many.py": functions(3000), "huge.py": functions(60_000) };
    const calls = [read("few.py", { offset: 1, limit: 1 }), read("few.py"), read("many.py"), read("huge.py")];
    const [middle, whole, full, huge] = (await reading(files, calls)).told;
    expect(middle).toContain("lines 1-1 and 3-3 (not shown) ---\nL1: def f1():\nL3: def f3():\n[");
    expect(full).toContain("lines 1800-3000 (not shown), 199 of 1201 definitions ---\nL1800: def f1800():");
    expect([whole, huge].map(outlineOf)).toEqual([null, null]);
    expect(huge).toContain("Lines 1-1999 of 60000");
  });
});

function png(width: number) {
  const word = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const chunk = (type: string, ...data: Buffer[]) => {
    const content = Buffer.concat([latin1(type), ...data]);
    return Buffer.concat([word(content.length - 4), content, word(crc32(content))]);
  };
  return Buffer.concat([
    latin1("\x89PNG\r\n\x1a\n"),
    chunk("IHDR", word(width), word(2), Buffer.of(8, 0, 0, 0, 0)),
    chunk("IDAT", deflateSync(Buffer.alloc(2 * (width + 1)))),
    chunk("IEND"),
  ]);
}

const base64 = (...parts: string[]) => Buffer.from(parts.join(""), "base64");
const GIF_FRAME = "R0lGODdhAwACAIEAAP8AAAAAAAAAAAAAACwAAAAAAwACAAAIBgABCBwY";
const IMAGES = {
  png: png(3),
  gif: base64(GIF_FRAME, "EAA7"),
  webp: base64("UklGRhwAAABXRUJQVlA4TA8AAAAvAkAAAAcQ/Y/+ByKi/wEA"),
  jpeg: base64(
    "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAgGBgcGBQgHBwcJCQgKDBQNDAsLDBkSEw8UHRofHh0aHBwgJC4nICIsIxwcKDcp",
    "LDAxNDQ0Hyc5PTgyPC4zNDL/wAALCAACAAMBAREA/8QAFAABAAAAAAAAAAAAAAAAAAAABv/EABQQAQAAAAAAAAAAAAAAAAAA",
    "AAD/2gAIAQEAAD8AFv/Z",
  ),
};

describe("what is not text", () => {
  test("is shown if its bytes are those of an image", async () => {
    const it = await library();
    const calls = Object.keys(IMAGES).map((path) => ({ name: "read_file", arguments: { path } }));
    it.write("replies.json", JSON.stringify([{ calls }, { text: "Done." }]));
    for (const [name, content] of Object.entries(IMAGES)) it.write(name, content);
    await (await it.create({ model: `script/${it.at("replies.json")}` })).run("go");
    const shown = it.data("tool.completed").flatMap(({ images }) => images);
    for (const [name, content] of Object.entries(IMAGES)) {
      const size = { width: 3, height: 2, bytes: content.length };
      expect(shown).toContainEqual({
        ...size,
        media_type: `image/${name}`,
        base64: content.toString("base64"),
      });
    }
  });

  test("is shown without an optional PNG chunk whose checksum is wrong", async () => {
    const [whole, afterHeader] = [png(3), 33];
    const broken = latin1("\0\0\0\x01tEXta\0\0\0\0");
    const a = Buffer.concat([whole.subarray(0, afterHeader), broken, whole.subarray(afterHeader)]);
    const [{ images }] = (await reading({ a })).data("tool.completed");
    expect(images).toMatchObject([{ bytes: whole.length, base64: whole.toString("base64") }]);
  });

  test("is scaled if it is too wide or too heavy", async () => {
    const it = await reading({ wide: png(9000), heavy: Buffer.concat([png(3), Buffer.alloc(4e6)]) });
    expect(it.told).toEqual(saying("9000x2 pixels, shown scaled down", "3x2 pixels, shown scaled down"));
    const images = it.data("tool.completed").flatMap((result) => result.images ?? []);
    expect(images.map(({ bytes }) => bytes < 1000)).toEqual([true, true]);
  });

  test("is described if a provider might refuse it as an image", async () => {
    const it = await reading({
      ...Object.fromEntries(Object.entries(IMAGES).map(([name, content]) => [name, content.subarray(0, -2)])),
      flipped: png(3).fill(0xff, 43, 44),
      moving: base64(GIF_FRAME, "EAAh+QQBAAABACwAAAAAAwACAIEAAP8AAAAAAAAAAAAIBgABCBwYEAA7"),
    });
    expect(it.told).toEqual(saying(...Array(5).fill("damaged"), "animated"));
    expect(it.data("tool.completed").filter(({ images, success }) => images || !success)).toEqual([]);
  });

  test("is described if it is binary, or text in an encoding that is not read", async () => {
    const { told } = await reading({
      binary: "a\0b",
      pdf: "%PDF-1.7\n",
      little: utf16("one\ntwo\n"),
      "big.log": utf16("один два\n").swap16(),
      wider: latin1("\xff\xfe\0\0a\0\0\0"),
      "text.png": "GIF89a is a format",
      "stray.log": "a\0b",
    });
    expect(told[0]).toBe(`[A binary file, 3 bytes, ${hashOf("a\0b")}. Inspect it with a command.]`);
    expect(told.slice(1)).toEqual(saying("PDF", "-f UTF-16LE", "-f UTF-16BE", "-f UTF-32LE", "1|GIF", "1|a"));
  });

  test("is refused if it is not a file, even when it took the place of one", async () => {
    const paths = ["missing", ".", "fifo", "/dev/zero", "/proc/version"];
    const it = await reading({}, [
      bash("mkfifo fifo"),
      ...paths.map((path) => read(path)),
      call("read_file"),
    ]);
    expect(it.told.slice(1)).toEqual(
      saying("does not exist", "is a directory", "not a regular", "not a regular", "1|Linux", "path: "),
    );
    await expect(withFileBytes({ real: it.at("fifo"), stats: null }, "fifo", async () => {})).rejects.toThrow(
      "not a regular file",
    );
  });
});
