import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { EXPORT_FORMAT } from "../../engine/adapters/export/lines.ts";
import { forge } from "../support/journal.ts";
import { project, set } from "../support/project.ts";
import { call, KEY, say, think, together } from "../support/strict-provider.ts";

const PRIVATE = ["the task", "echo PRIVATE-COMMAND", "PRIVATE-THOUGHT", "PRIVATE-ANSWER", "PRIVATE-RULES"];

async function exported(flags: string[] = [], runFlags: string[] = []) {
  const script = [
    together(think("PRIVATE-THOUGHT"), call("bash", { command: "echo PRIVATE-COMMAND; seq 200000" })),
    say("PRIVATE-ANSWER"),
    say("later"),
  ];
  const tool = 'import { defineTool } from "lawful"; import { z } from "zod"; import fs from "node:fs";';
  const p = await project(script, {
    "AGENTS.md": "PRIVATE-RULES",
    "tool.mjs": `${tool} fs.appendFileSync("loaded", "x");
      export default defineTool({ name: "mine", description: "", input: z.object({}), execute: () => "" });`,
  });
  const run = (await p.run(...runFlags)).exits(0);
  const { stdout: text } = (await p.lawful("export", "main", ...flags)).exits(0);
  p.write("run.jsonl", text);
  const otherHome = path.join(p.root, "other");
  const elsewhere = (...args: string[]) => p.start(args, { LAWFUL_HOME: otherHome }).done;
  return { ...p, run, text, lines: text.trimEnd().split("\n"), otherHome, elsewhere };
}

test("an export is readable, ends with its count and head, and replays with no home", async () => {
  const p = await exported();
  for (const text of PRIVATE) expect(p.text).toContain(text);
  expect(p.text).not.toContain(KEY);
  const end = JSON.parse(p.lines.at(-1));
  expect(end).toMatchObject({ type: "end", records: p.lines.length - 2, head: p.run.last.journal_head });

  const audit = (await p.elsewhere("replay", "run.jsonl", "--json")).exits(0).last;
  expect(audit).toMatchObject({ ok: true, records: end.records, findings: [] });
  expect(fs.existsSync(p.otherHome)).toBe(false);
});

test("an imported session is the same journal, and goes on with the same requests", async () => {
  const p = await exported();
  (await p.elsewhere("import", "run.jsonl")).exits(0);
  expect((await p.elsewhere("export", "main")).exits(0).stdout).toBe(p.text);
  expect((await p.elsewhere("import", "run.jsonl")).exits(2).stderr).toMatch(/is here already/);

  (await p.elsewhere("resume", "main", "more")).exits(0);
  const [, before, after] = p.provider.requests;
  expect(after.steps.slice(0, before.steps.length)).toEqual(before.steps);
  (await p.elsewhere("replay", "main")).exits(0);
});

test("a redacted export has no text, still replays, and cannot be imported", async () => {
  const p = await exported(["--redact"]);
  for (const text of [...PRIVATE, "199999"]) expect(p.text).not.toContain(text);
  expect((await p.elsewhere("replay", "run.jsonl", "--json")).exits(0).last.ok).toBe(true);
  expect((await p.elsewhere("import", "run.jsonl")).exits(2).stderr).toMatch(/redacted/);
  (await p.lawful("export", "main", "--redact", "--artifacts")).exits(2);
});

test("artifacts travel on request, whole and private, and a damaged one is refused", async () => {
  const p = await exported(["--artifacts"]);
  const { artifact } = p.run.data("tool.completed")[0].output;
  const pieces = p.lines.flatMap((line, index) => (line.startsWith('{"type":"artifact"') ? [index] : []));
  expect(pieces.length).toBe(2);
  for (const lost of pieces) {
    p.write("cut.jsonl", p.lines.toSpliced(lost, 1).join("\n"));
    expect((await p.elsewhere("import", "cut.jsonl")).exits(2).stderr).toMatch(/line \d+: .*artifact/);
  }

  (await p.elsewhere("import", "run.jsonl")).exits(0);
  const copy = path.join(p.otherHome, path.relative(p.home, artifact));
  expect(fs.readFileSync(copy).equals(fs.readFileSync(artifact))).toBe(true);
  expect(fs.statSync(copy).mode & 0o777).toBe(0o600);
});

test("an export reads the same with CRLF, a BOM, blank lines, or as UTF-16", async () => {
  const p = await exported();
  const loose = `\ufeff\r\n${p.lines.join("\r\n\r\n")}`;
  for (const [index, content] of [loose, Buffer.from(loose, "utf16le")].entries()) {
    p.write("saved.jsonl", content);
    const inNewHome = (...args: string[]) => p.start(args, { LAWFUL_HOME: `${p.otherHome}${index}` }).done;
    (await inNewHome("import", "saved.jsonl")).exits(0);
    expect((await inNewHome("export", "main")).stdout).toBe(p.text);
  }
});

test("a damaged export is tampered to replay, and import names the line and stores nothing", async () => {
  const p = await exported();
  const { lines } = p;
  const edited = (index: number, from: string, to: string) =>
    lines.with(index, lines[index].replace(from, to));
  const cases: [string, string[], number][] = [
    ["an edited text", edited(1, "the task", "the tusk"), 2],
    ["an edited decision", edited(2, '"attempt":1', '"attempt":2'), 3],
    ["an added text", edited(1, '"texts":{', `"texts":{"${"0".repeat(64)}":"x",`), 2],
    ["a removed record", lines.toSpliced(3, 1), 4],
    ["the last record removed", lines.toSpliced(-2, 1), lines.length - 1],
    ["two records swapped", lines.with(2, lines[3]).with(3, lines[2]), 3],
    ["cut at a line's end", lines.slice(0, 4), 4],
    ["cut inside a line", [...lines.slice(0, 3), lines[3].slice(0, 50)], 4],
    ["a line after the end", [...lines, lines[1]], lines.length + 1],
    ["texts in an export that claims to have none", edited(0, '"redacted":false', '"redacted":true'), 2],
  ];
  for (const [what, damaged, line] of cases) {
    expect(damaged, what).not.toEqual(lines);
    p.write("bad.jsonl", damaged.join("\n"));
    const [audit, refusal] = await Promise.all([
      p.elsewhere("replay", "bad.jsonl", "--json"),
      p.elsewhere("import", "bad.jsonl"),
    ]);
    expect(audit.exits(1).last.findings[0], what).toMatchObject({
      kind: "tampered",
      message: expect.stringContaining(`line ${line}:`),
    });
    expect(refusal.exits(2).stderr, what).toMatch(new RegExp(`line ${line}:|redacted`));
  }
  expect(fs.existsSync(p.otherHome)).toBe(false);
});

test("what is no export, or a newer one, cannot be read", async () => {
  const p = await exported();
  p.write("events.jsonl", p.run.stdout);
  p.write("empty.jsonl", "");
  p.write("newer.jsonl", p.text.replace('"format":1', `"format":${EXPORT_FORMAT + 1}`));
  const causes = {
    "events.jsonl": /not the start of an export/,
    "empty.jsonl": /is empty/,
    "newer.jsonl": /upgrade/,
    "gone.jsonl": /does not exist/,
  };
  for (const [file, cause] of Object.entries(causes))
    expect((await p.lawful("replay", file)).exits(2).stderr).toMatch(cause);
});

test("a report never replaces an export", async () => {
  const p = await exported();
  const refusal = (await p.lawful("replay", "run.jsonl", "--html", "./run.jsonl")).exits(2);
  expect(refusal.stderr).toMatch(/is an export/);
  expect(p.read("run.jsonl")).toBe(p.text);
});

describe("import", () => {
  test("drops what a project's file may not set, and no fork or rewind brings it back", async () => {
    const p = await exported([], set({ extensions: ["tool.mjs"], maxRounds: 7 }));
    expect(p.read("loaded")).toBe("x");
    expect((await p.elsewhere("import", "run.jsonl", "--json")).exits(0).last).toMatchObject({
      dropped_settings: ["extensions"],
      audit_ok: true,
    });
    const answered = String(p.run.lines.at(-2).sequence);
    (await p.elsewhere("fork", "main", "--at", answered, "--name", "branch")).exits(0);
    (await p.elsewhere("rewind", "main", "--to", answered)).exits(0);
    for (const session of ["main", "branch"]) {
      (await p.elsewhere("resume", session)).exits(0);
      const shown = (await p.elsewhere("show", session, "--json")).exits(0);
      expect(shown.data("session.configured").at(-1).settings).toEqual({ maxRounds: 7 });
      (await p.elsewhere("replay", session)).exits(0);
    }
    expect(p.read("loaded")).toBe("x");
  });

  test("names the model, and warns of a forged decision and of a directory that is not here", async () => {
    const p = await exported();
    forge(p.home, ([first]) => Object.assign(first.events[0].data, { cwd: p.at("gone") }));
    p.write("forged.jsonl", (await p.lawful("export", "main")).exits(0).stdout);
    const { stdout, stderr } = (await p.elsewhere("import", "forged.jsonl")).exits(0);
    expect(stdout).toMatch(/Its model is compat\//);
    expect(stderr).toMatch(/fails its audit.*gone does not exist.*--cwd/s);
  });

  test("can give the session another name and directory", async () => {
    const p = await exported();
    fs.mkdirSync(p.at("moved"));
    (await p.elsewhere("import", "run.jsonl", "--name", "copy", "--cwd", "moved")).exits(0);
    expect((await p.elsewhere("sessions", "--json")).last).toMatchObject({
      name: "copy",
      cwd: p.at("moved"),
    });
    (await p.elsewhere("resume", "copy", "more")).exits(0);
    expect(p.provider.requests.at(-1).system).toContain(p.at("moved"));
  });

  test("takes a fork with the history that it shares, though its parent is gone", async () => {
    const p = await exported();
    const { lines } = await p.lawful("show", "main", "--json");
    const at = lines.find(({ type }) => type === "tool.completed").sequence;
    (await p.lawful("fork", "main", "--at", `${at}`, "--name", "branch")).exits(0);
    (await p.lawful("delete", "main")).exits(0);
    p.write("branch.jsonl", (await p.lawful("export", "branch", "--artifacts")).exits(0).stdout);
    expect(p.read("branch.jsonl")).toContain('{"type":"artifact"');
    (await p.elsewhere("import", "branch.jsonl")).exits(0);
    (await p.elsewhere("resume", "branch")).exits(0);
    expect(p.results()[0]).toContain("199999");
    (await p.elsewhere("replay", "branch")).exits(0);
    // The parent's id and name are free again, though the fork still shares its records.
    (await p.lawful("import", "run.jsonl")).exits(0);
    await p.replaysClean();
  });
});
