import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { afterCalls, bash } from "../support/commands.ts";
import { call } from "../support/strict-provider.ts";

const read = (path: string, more = {}) => call("read_file", { path, ...more });
const write = (path: string, content: string) => call("write_file", { path, content });
const edit = (path: string, old_text: string, new_text: string, more = {}) =>
  call("edit_file", { path, old_text, new_text, ...more });
const saying = (...parts: string[]) => parts.map((part) => expect.stringContaining(part));

describe("read_file", () => {
  test("gives numbered lines a page at a time, however the file was saved", async () => {
    const files = {
      plain: "a\nb\nc",
      windows: "\uFEFFa\r\né\r\n",
      wide: Buffer.from("\uFEFFa\r\né\r\n", "utf16le"),
      empty: "",
    };
    const pages = [read("plain", { offset: 1, limit: 1 }), read("plain", { offset: 9 })];
    const it = await afterCalls([...Object.keys(files).map((name) => read(name)), ...pages], { files });
    expect(it.told).toEqual([
      "1|a\n2|b\n3|c\n",
      "1|a\n2|é\n",
      "1|a\n2|é\n",
      "[The file has 0 lines.]",
      "2|b\n[The file goes on. Read the rest with offset 2.]",
      "[The file has 3 lines.]",
    ]);
  });

  test("says where to go on when the window is full, even after a huge line", async () => {
    const files = { many: `${"x".repeat(97)}\n`.repeat(9), long: `${"😀".repeat(200_000)}\nnext\n` };
    const it = await afterCalls([read("many"), read("long")], {
      files,
      settings: { "truncation.bytes": 400 },
    });
    expect(it.told[0]).toMatch(/\n3\|x{97}\n\[.* offset 3\.\]$/);
    expect(it.told[1]).toMatch(/^1\|😀+\[The line goes on\..*\]\n\[.* offset 1\.\]$/u);
    expect(it.settled.map(({ output }) => output.dropped_bytes)).toEqual([0, 0]);
  });

  test("refuses what is not a text file, and says why", async () => {
    const paths = ["missing", ".", "fifo", "/dev/zero", "binary"];
    const it = await afterCalls(
      [bash("mkfifo fifo"), ...paths.map((path) => read(path)), call("read_file")],
      {
        files: { binary: "a\0b" },
      },
    );
    expect(it.told.slice(1)).toEqual(
      saying("does not exist", "is a directory", "not a regular", "not a regular", "binary file", "path: "),
    );
  });
});

test("writes and edits land in order, and the result lists the files", async () => {
  const calls = [write("a/b", "one\n"), edit("a/b", "one", "$& two"), edit("a/b", "two", "é"), read("a/b")];
  const it = await afterCalls([...calls, write("old", "new"), write("folder/", "")], {
    files: { old: "old" },
  });
  expect(it.told[3]).toBe("1|$& é\n");
  expect(it.read("old")).toBe("new");
  expect(it.exists("folder")).toBe(false);
  expect(it.run.last.changed_files).toEqual([
    { path: "a/b", change: "added" },
    { path: "old", change: "modified" },
  ]);
});

describe("edit_file", () => {
  test("changes nothing unless the match is certain", async () => {
    const files = { twice: "a a", overlapping: "}\n}\n}\n", all: "a a" };
    const all = edit("all", "a", "b", { replace_all: true });
    const calls = [edit("twice", "z", ""), edit("twice", "a", "b"), edit("overlapping", "}\n}\n", ""), all];
    const it = await afterCalls(calls, { files });
    expect(it.told).toEqual(saying("is not in", "2 times", "more than once", "2 replacements"));
    expect(Object.keys(files).map(it.read)).toEqual([files.twice, files.overlapping, "b b"]);
  });

  test("keeps line ends, foreign bytes, links and modes", async () => {
    const files = { crlf: "\uFEFFa\r\nb\r\n", latin: Buffer.from("x=1\ncaf\xe9\n", "latin1"), script: "old" };
    const link = bash("chmod 755 script; ln -s script link");
    const edits = [edit("crlf", "a\nb", "a\nc\nb"), edit("latin", "1", "2"), edit("link", "old", "new")];
    const it = await afterCalls([link, ...edits], { files });
    expect(it.read("crlf")).toBe("\uFEFFa\r\nc\r\nb\r\n");
    expect(fs.readFileSync(it.at("latin"), "latin1")).toBe("x=2\ncaf\xe9\n");
    expect(it.read("script")).toBe("new");
    expect(fs.statSync(it.at("link")).mode & 0o777).toBe(0o755);
  });
});

test("calls that only read run side by side, and any other runs alone", async () => {
  const calls = [read("a"), read("a"), write("a", "2"), bash("cat a"), read("a"), read("a")];
  const it = await afterCalls(calls, { files: { a: "1" } });
  const marks: Record<string, string> = { "tool.started": "(", "tool.completed": ")" };
  expect(it.run.lines.map(({ type }) => marks[type] ?? "").join("")).toBe("(())()()(())");
  expect(it.told).toEqual(["1|1\n", "1|1\n", "Wrote 1 byte to a.", "2", "1|2\n", "1|2\n"]);
});
