import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Paths } from "../../engine/adapters/disk/paths.ts";
import type { WorkContext } from "../../engine/core/tool.ts";
import { applyEdit, writeWholeFile } from "../../engine/features/files/edit/change.ts";
import { findMatches } from "../../engine/features/files/edit/matches.ts";
import { PendingWrites } from "../../engine/features/files/edit/pending-writes.ts";
import { encodeLikeOriginal } from "../../engine/features/files/edit/rewrite.ts";
import { ConcurrentChangeError, saveFile } from "../../engine/features/files/edit/save.ts";
import { applySplice } from "../../engine/features/files/edit/splice.ts";
import { decodeTextFile } from "../../engine/features/files/edit/text-file.ts";
import { afterCalls, bash } from "../support/commands.ts";
import { scratchFolder } from "../support/project.ts";
import { call } from "../support/strict-provider.ts";

const write = (path: string, content: string) => call("write_file", { path, content });
const edit = (path: string, old_text: string, new_text: string, more = {}) =>
  call("edit_file", { path, old_text, new_text, ...more });
const saying = (...parts: string[]) => parts.map((part) => expect.stringContaining(part));
const bytes = (text: string) => Buffer.from(text, "latin1");
const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, "utf16le");
const sha = (content: string) => hash("sha256", content);

type Content = string | Buffer;

describe("edit_file", () => {
  test("matches what the model saw, and keeps every other byte", async () => {
    const cases: Record<string, [before: Content, old: string, replacement: string, after: Content]> = {
      mixed: ["a\r\nb\nc\rd  \r\n", "a\nb", "A\nB", "A\r\nB\nc\rd  \r\n"],
      anyMix: ["a\nb\r\nc\r\n", "a\r\nb\nc", "1\r\n2", "1\n2\r\n"],
      fromBreak: ["a\r\nb\r\n", "\nb", "", "a\r\n"],
      lastLine: ["a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
      loneCr: ["a\rb\rc", "a\nb", "a\nx\nb", "a\rx\rb\rc"],
      bom: ["\uFEFFé\r\nb\r\n", "é\nb", "é\n😀", "\uFEFFé\r\n😀\r\n"],
      little: [utf16("😀a\r\nb\r\n"), "a\nb", "é\n中", utf16("😀é\r\n中\r\n")],
      big: [utf16("a\nb").swap16(), "b", "😀", utf16("a\n😀").swap16()],
      cutShort: [bytes("\xff\xfea\0b"), "a", "c", bytes("\xff\xfec\0b")],
      beside: [bytes("x=1\ncaf\xe9\n"), "x=1", "x=2", bytes("x=2\ncaf\xe9\n")],
      legacy: [
        bytes("a = '\x93caf\xe9\x94 \x81'\n"),
        "a = '“café”",
        "b = '“café”",
        bytes("b = '\x93caf\xe9\x94 \x81'\n"),
      ],
      shiftJis: [bytes('f("\x95\\", 1)\n'), '"•\\", 1', '2, "•\\"', bytes('f(2, "\x95\\")\n')],
      bothKinds: [bytes("\xe9\n\xc3\xbc x\n"), "x", "ü", bytes("\xe9\n\xc3\xbc \xc3\xbc\n")],
      damaged: [bytes("\xef\xbb\xbf\xf0\x9f\nx"), "x", "é", bytes("\xef\xbb\xbf\xf0\x9f\n\xc3\xa9")],
      dollars: ["one", "one", "$& $1", "$& $1"],
    };
    const entries = Object.entries(cases);
    const it = await afterCalls(
      [
        ...entries.map(([name, [, old, replacement]]) => edit(name, old, replacement)),
        edit("all", "é", "ü\n", { replace_all: true }),
      ],
      {
        files: {
          ...Object.fromEntries(entries.map(([name, [before]]) => [name, before])),
          all: "éé\r\né\n",
        },
      },
    );
    for (const [name, [, , , after]] of entries)
      expect(fs.readFileSync(it.at(name)), name).toEqual(Buffer.from(after));
    expect(it.read("all")).toBe("ü\r\nü\r\n\r\nü\n\n");
    expect(it.told.at(-1)).toContain("Made 3 replacements in all, from line 1.");
  });

  test("and read_file agree on what a line is, and on what is text", async () => {
    const filler = "x".repeat(70_000);
    const files = {
      lateLf: `a\rb\r${filler}\n`,
      lateCr: `a b ${filler}\r`,
      "redrawn.log": "a\rb\r",
      "stray.log": "a\0b\n",
      marked: "\uFEFFa\0b\n",
      pdf: "%PDF-1.7\na\n",
    };
    const names = Object.keys(files);
    const read = (path: string) => call("read_file", { path });
    const it = await afterCalls([...names.map(read), ...names.map((name) => edit(name, "a", "1\n2"))], {
      files,
    });
    const totals = it.settled.slice(0, names.length).map(({ details }) => details.total_lines);
    expect(totals.sort()).toEqual([1, 1, 1, 1, 1, null]);
    for (const [name, before] of Object.entries(files))
      expect(it.read(name) === (name === "pdf" ? before : before.replace("a", "1\n2")), name).toBe(true);
  });

  test("finds the bytes of any match, in any encoding and mix of line ends", () => {
    const pieces = fc.array(fc.constantFrom("a", " ", "é", "ü", "\n", "\r\n"), { maxLength: 8 });
    const encoders = [
      (text: string) => Buffer.from(text),
      (text: string) => Buffer.from(`\uFEFF${text}`),
      (text: string) => utf16(text),
      (text: string) => utf16(text).swap16(),
    ];
    const shown = (parts: string[]) => parts.join("").replaceAll("\r", "");
    fc.assert(
      fc.property(pieces, pieces, pieces, fc.constantFrom(...encoders), (before, match, after, encode) => {
        const file = decodeTextFile(encode([...before, ...match, ...after].join("")));
        const splice = { starts: [shown(before).length], length: shown(match).length, text: "new" };
        expect(file && applySplice(file, splice)).toEqual(encode([...before, "new", ...after].join("")));
      }),
      { numRuns: 1000 },
    );
  });

  test("finds every match in repetitive text", () => {
    const word = (maxLength: number) =>
      fc.string({ unit: fc.constantFrom("a", "b"), minLength: 1, maxLength, size: "max" });
    fc.assert(
      fc.property(word(40), word(6), fc.boolean(), (text, sought, overlapping) => {
        const expected = [...text.matchAll(new RegExp(overlapping ? `(?=${sought})` : sought, "g"))];
        expect(findMatches(text, sought, { limit: 99, overlapping })).toEqual(
          expected.map(({ index }) => index),
        );
      }),
      { numRuns: 500 },
    );
  });

  test("changes nothing unless the result is certain, and says what to do next", async () => {
    const files = {
      twice: "a\nb\na a",
      overlapping: "}\n}\n}\n",
      many: "a".repeat(1_000_001),
      code: "// sums\nfunction total(items) {\n\treturn items.length;\n}\n",
      long: `${"x ".repeat(1_000_000)}call(a,b) ${"y ".repeat(500_000)}`,
      legacy: bytes("caf\xe9\n\xc3\xa9\n"),
      damaged: bytes("\xef\xbb\xbfa\xff"),
      shiftJis: bytes("dir\\a\n\x95\\\n"),
      wide: Buffer.from("no mark\n", "utf16le"),
      accent: "cafe\u0301 noir\n",
      binary: "a\0b",
      empty: "",
      emoji: "😀",
    };
    const failures = [
      [edit("twice", "a", "b"), "3 times, first at lines 1, 3. Add the lines around it"],
      [edit("overlapping", "}\n}\n", ""), "2 times"],
      [edit("many", "a", "b"), "over 1000 times"],
      [edit("many", "a", "b", { replace_all: true }), "over a million"],
      [edit("code", "  return items.length;", ""), /only in whitespace.*\n3\|\treturn items.length;/],
      [edit("code", "3|\treturn items.length;\n4|}", ""), /Leave out the "N\|".*\n3\|.*\n4\|\}/],
      [edit("code", "function total(list) {\n\treturn list.length;", ""), /nearest lines are:\n2\|.*\n3\|/],
      [edit("code", "zzzz", ""), "is not in code. Read the file again"],
      [edit("long", "call(a, b)", ""), /\n1\|…[x ]{90,100}call\(a,b\)[y ]{150,200}…/],
      [edit("code", "sums", "sums"), "are the same"],
      [edit("code", "", "x"), "old_text is empty"],
      [edit("legacy", "caf", "中"), 'not valid UTF-8, and how its encoding stores "中" is unknown'],
      [edit("legacy", "caf", "é"), 'stores "é" is unknown'],
      [edit("shiftJis", "\\", "/", { replace_all: true }), "inside a character"],
      [edit("shiftJis", "•", ""), "inside a character"],
      [edit("shiftJis", "dir", "é"), 'stores "é" is unknown'],
      [write("shiftJis", "dir/a\n•/\n"), 'stores "•" is unknown'],
      [write("wide", "new"), "seems to be UTF-16LE"],
      [write("damaged", "b\uFFFD"), "U+FFFD"],
      [edit("accent", "caf\u00e9 noir", "x"), /normalization.*\n1\|cafe\\u0301 noir/],
      [edit("damaged", "a", "b"), "marked as UTF-8"],
      [edit("binary", "a", "b"), "binary file"],
      [edit("empty", "a", "b"), "write_file"],
      [edit("emoji", "\ud83d", "x"), "surrogate"],
      [write("emoji", "\ud83d"), "surrogate"],
      [edit("missing", "a", "b"), "does not exist"],
      [edit("pipe", "a", "b"), "not a regular file"],
      [write("pipe", "a"), "not a regular file"],
      [write("../outside", "a"), "outside the folders"],
    ] as const;
    const it = await afterCalls([bash("mkfifo pipe"), ...failures.map(([failing]) => failing)], { files });
    for (const [index, [, words]] of failures.entries()) expect(it.told[index + 1]).toMatch(words);
    expect(it.settled.filter(({ success }) => success)).toHaveLength(1);
    expect(it.settled.at(-1).status).toBe("refused");
    for (const [name, content] of Object.entries(files))
      expect(fs.readFileSync(it.at(name)).equals(Buffer.from(content)), name).toBe(true);
  });

  test("is compare-and-set, against the given hash or else the last one seen", async () => {
    const it = await afterCalls([
      write("a", "1"),
      edit("a", "1", "2"),
      edit("a", "2", "3"),
      bash("printf x >> a; ln -s a link"),
      edit("link", "3", "4"),
      edit("a", "3", "4", { expected_hash: sha("3") }),
      edit("a", "3", "4", { expected_hash: "abc" }),
      edit("a", "3", "4", { expected_hash: sha("3x") }),
      edit("a", "4", "5", { expected_hash: `sha256:${sha("4x")}` }),
      bash("cat a; printf y >> a"),
      write("a", "erases the y"),
      edit("a", "5", "6", { expected_hash: sha("5xy") }),
      write("a", "\uFEFFé\r\n"),
    ]);
    expect(it.told.slice(0, 3)).toEqual(saying(...["1", "2", "3"].map((text) => `sha256:${sha(text)}`)));
    expect(it.told.slice(4, 7)).toEqual(saying("Read it again", "Read it again", "whole SHA-256 hash"));
    expect(it.told.slice(0, 7).join()).not.toContain(sha("3x"));
    expect(it.told[9]).toBe("5x");
    expect(it.told[10]).toContain("a has changed since you saw it. Read it again, then write.");
    expect(it.read("a")).toBe("\uFEFFé\r\n");
  });
});

/** The editing functions alone, in a folder that holds the file "a". */
function workplace() {
  const cwd = scratchFolder();
  const at = (name: string) => path.join(cwd, name);
  fs.writeFileSync(at("a"), "old");
  const home = at("home");
  const paths = new Paths({
    cwd,
    writable: [],
    home,
    artifacts: home,
    workspaces: home,
    isInherited: () => false,
  });
  const stop = new AbortController();
  const context = { cwd, paths, signal: stop.signal, lastSeen: () => undefined } as unknown as WorkContext;
  const contents = () =>
    Object.fromEntries(fs.readdirSync(cwd).map((name) => [name, fs.readFileSync(at(name), "utf8")]));
  return { cwd, at, context, stop, contents };
}

/** Permissions do not bind root. */
async function asOrdinaryUser(owned: string[], work: () => Promise<unknown>) {
  if (process.geteuid?.() !== 0) return work();
  for (const place of owned) fs.chownSync(place, 65_534, 0);
  process.seteuid?.(65_534);
  return work().finally(() => process.seteuid?.(0));
}

async function withFileSizeLimit(limit: number, work: () => Promise<unknown>) {
  const set = (soft: number | string) =>
    execFileSync("prlimit", [`--pid=${process.pid}`, `--fsize=${soft}:`]);
  set(limit);
  return work().finally(() => set("unlimited"));
}

describe("a write", () => {
  test("keeps the file's line ends, BOM and encoding", async () => {
    const cases: Record<string, [before: Content, content: string, after: Content]> = {
      crlf: ["a\r\nb\r\n", "a\nb\r\nc\n", "a\r\nb\r\nc\r\n"],
      cr: ["a\rb\r", "a\nc\n", "a\rc\r"],
      lf: ["a\n", "b\n", "b\n"],
      spelledOut: ["a\n", "b\r\n", "b\r\n"],
      mixed: ["a\r\n\nb\r\n\r\nc\n", "new\na\n\nB\n\nc\n", "new\r\na\r\n\nB\r\n\r\nc\n"],
      bom: ["\uFEFFa\r\n", "é\n", "\uFEFFé\r\n"],
      oneBom: ["\uFEFFa", "\uFEFFb", "\uFEFFb"],
      little: [utf16("a\r\n"), "😀\n", utf16("😀\r\n")],
      big: [utf16("a\n").swap16(), "中\n", utf16("中\n").swap16()],
      latin: [bytes("caf\xe9\r\n"), "café\nthé\n", bytes("caf\xe9\r\nth\xe9\r\n")],
      shiftJis: [bytes("# \x95\\\nx=1\n"), "# •\\\nx=2\n", bytes("# \x95\\\nx=2\n")],
      binary: ["\0\r\n", "é\n", "é\n"],
    };
    const entries = Object.entries(cases);
    const it = await afterCalls(
      entries.map(([name, [, content]]) => write(name, content)),
      { files: Object.fromEntries(entries.map(([name, [before]]) => [name, before])) },
    );
    for (const [name, [, , after]] of entries)
      expect(fs.readFileSync(it.at(name)), name).toEqual(Buffer.from(after));
    expect(it.told[0]).toContain("Wrote 9 bytes to crlf, keeping its CRLF line ends.");
  });

  test("of what the model read changes no byte", () => {
    const pieces = fc.array(fc.constantFrom("a", "\\", "\x95", "\xe9", " ", "\n", "\r\n"), { maxLength: 30 });
    fc.assert(
      fc.property(pieces, (parts) => {
        const before = bytes(parts.join(""));
        expect(encodeLikeOriginal(decodeTextFile(before)?.shown ?? "", before, false).bytes).toEqual(before);
      }),
      { numRuns: 1000, seed: 1 },
    );
  });

  test("reaches a name whose accents are stored the other way, and makes no twin", async () => {
    const [stored, typed] = ["re\u0301sume\u0301/cafe\u0301", "r\u00e9sum\u00e9/caf\u00e9"];
    const read = (path: string) => call("read_file", { path });
    const it = await afterCalls([read(typed), write(typed, "new"), read("9.41 PM.txt")], {
      files: { [stored]: "old", "9.41\u202fPM.txt": "" },
    });
    expect(it.told).toEqual(saying("1|old", "Wrote", 'look-alike: "9.41\\u202fPM.txt"'));
    expect([it.read(stored), fs.existsSync(it.at("r\u00e9sum\u00e9"))]).toEqual(["new", false]);
  });

  test("changes no file outside the directory through a hard link", async () => {
    const it = await afterCalls(
      [
        bash("ln store ../store && mkdir deep && ln inner deep/twin && stat -c %h store"),
        edit("store", "old", "new"),
        edit("deep/twin", "old", "new"),
      ],
      { files: { store: "old", inner: "old" }, env: { LAWFUL_SANDBOX: "off" } },
    );
    expect(it.told.slice(0, 2)).toEqual(saying("2", "Its other names keep the old content"));
    expect(["store", "../store", "inner"].map(it.read)).toEqual(["new", "old", "new"]);
  });

  test("stops if a folder has become a link since the path was checked", async () => {
    const { cwd, at, contents } = workplace();
    const link = path.join(scratchFolder(), "swapped");
    fs.symlinkSync(cwd, link);
    fs.linkSync(at("a"), at("twin"));
    for (const stats of [null, fs.statSync(at("a"))])
      await expect(saveFile("a", { real: `${link}/a`, stats }, Buffer.from("new"))).rejects.toThrow(
        "replaced",
      );
    expect(contents()).toEqual({ a: "old", twin: "old" });
  });

  test("keeps extended attributes", async () => {
    const { at, context } = workplace();
    const python = (code: string) => execFileSync("python3", ["-c", `import os; f = "${at("a")}"; ${code}`]);
    python('os.setxattr(f, "user.tag", b"kept")');
    await writeWholeFile("a", "new", context);
    expect(String(python('print(os.getxattr(f, "user.tag"))'))).toBe("b'kept'\n");
  });

  test("that a crash cut short is undone by the next owner, unless the file has changed since", () => {
    const { at, contents } = workplace();
    const pending = new PendingWrites(scratchFolder());
    for (const [name, now] of Object.entries({ torn: "nld text", later: "mine", done: "new text" })) {
      fs.writeFileSync(at(name), "old");
      pending.recordInPlace(at(name), Buffer.from("new text"));
      fs.writeFileSync(at(name), now);
    }
    pending.recordTemporary(at("a"));
    pending.recover();
    expect(contents()).toEqual({ a: "old", torn: "old", later: "mine", done: "new text" });
  });

  test("keeps links, modes and owners, and replaces a file in one step", async () => {
    const longName = "n".repeat(255);
    const setUp =
      "chmod 755 script; chown 12:34 script; ln -s script link; ln hard twin; ln -s new/made dangling";
    const it = await afterCalls(
      [
        bash(`${setUp}; stat -c '%i %a %u:%g' script; cp /bin/sleep program; ./program 600 &`),
        edit("link", "old", "new"),
        edit("hard", "old", "much longer"),
        bash("cat twin"),
        write("twin", "x"),
        write("dangling", "made"),
        write("program", "replaced"),
        edit(longName, "old", "new"),
      ],
      { files: { script: "old", hard: "old", [longName]: "old" } },
    );
    const { ino, uid, gid, mode } = fs.statSync(it.at("script"));
    expect(it.told[0]).toContain(` 755 ${uid}:${gid}\n`);
    expect(it.told[0]).not.toContain(`${ino} 755`);
    expect(mode & 0o7777).toBe(0o755);
    expect(["link", "dangling"].map((name) => fs.readlinkSync(it.at(name)))).toEqual(["script", "new/made"]);
    expect(it.told[3]).toBe("much longer");
    const written = ["script", "hard", "new/made", "program", longName].map(it.read);
    expect(written).toEqual(["new", "x", "made", "replaced", "new"]);
    expect(fs.statSync(it.at("new/made")).mode).toBe(fs.statSync(it.at("hard")).mode);
    expect(fs.readdirSync(it.cwd).filter((name) => name.startsWith("."))).toEqual([]);
  });

  test("leaves a read-only file, and goes in place in a read-only folder", async () => {
    const { cwd, at, context, contents } = workplace();
    await asOrdinaryUser([cwd, at("a")], async () => {
      fs.chmodSync(at("a"), 0o444);
      await expect(writeWholeFile("a", "new", context)).rejects.toThrow(/a was not written.*read-only/);
      expect(contents()).toEqual({ a: "old" });
      fs.chmodSync(at("a"), 0o644);
      fs.chmodSync(cwd, 0o555);
      await writeWholeFile("a", "new", context).finally(() => fs.chmodSync(cwd, 0o755));
    });
    expect(contents()).toEqual({ a: "new" });
  });

  test("that runs out of room, or is cancelled, leaves everything as it was", async () => {
    const { at, context, stop, contents } = workplace();
    fs.writeFileSync(at("hard"), "old");
    fs.linkSync(at("hard"), at("twin"));
    const tooMuch = "x".repeat(2_000_000);
    await withFileSizeLimit(1_000_000, async () => {
      for (const name of ["a", "hard", "new"])
        await expect(writeWholeFile(name, tooMuch, context)).rejects.toThrow("not written: file too large");
    });
    const cancelled = writeWholeFile("a", "new", context);
    stop.abort();
    await expect(cancelled).rejects.toThrow("aborted");
    expect(contents()).toEqual({ a: "old", hard: "old", twin: "old" });
  });

  test("does not undo a change made since the edit read the file", async () => {
    const { at, context, contents } = workplace();
    // The last hash seen is asked for between the read and the rename.
    const lastSeen = () => void fs.writeFileSync(at("a"), "odd");
    const edited = applyEdit({ path: "a", oldText: "old", newText: "new" }, { ...context, lastSeen });
    await expect(edited).rejects.toThrow("has changed since");
    expect(contents()).toEqual({ a: "odd" });
  });

  test("puts back a change made between the last check and the rename", async () => {
    const { at, contents } = workplace();
    const isUnchanged = (file: string) => {
      const holdsOld = fs.readFileSync(file, "utf8") === "old";
      if (holdsOld) fs.writeFileSync(at("a"), "odd");
      return holdsOld;
    };
    const file = { real: at("a"), stats: fs.statSync(at("a")) };
    await expect(saveFile("a", file, Buffer.from("new"), { isUnchanged })).rejects.toThrow(
      ConcurrentChangeError,
    );
    expect(contents()).toEqual({ a: "odd" });
  });
});
