import { expect, test } from "vitest";
import { afterCalls, bash } from "../support/commands.ts";
import { call } from "../support/strict-provider.ts";

const read = (path: string, more = {}) => call("read_file", { path, ...more });
const write = (path: string, content: string) => call("write_file", { path, content });
const edit = (path: string, old_text: string, new_text: string, more = {}) =>
  call("edit_file", { path, old_text, new_text, ...more });

test("writes and edits land in order, and the result lists the files", async () => {
  const calls = [write("a/b", "one\n"), edit("a/b", "one", "$& two"), edit("a/b", "two", "é"), read("a/b")];
  const it = await afterCalls([...calls, write("old", "new"), write("folder/", "")], {
    files: { old: "old" },
  });
  expect(it.told[3]).toMatch(/^1\|\$& é\n\[/);
  expect(it.read("old")).toBe("new");
  expect(it.exists("folder")).toBe(false);
  expect(it.run.last.changed_files).toEqual([
    { path: "a/b", change: "added" },
    { path: "old", change: "modified" },
  ]);
});

test("calls that only read run side by side, and any other runs alone", async () => {
  const calls = [read("a"), read("a"), write("a", "2"), bash("cat a"), read("a"), read("a")];
  const it = await afterCalls(calls, { files: { a: "1" } });
  const marks: Record<string, string> = { "tool.started": "(", "tool.completed": ")" };
  expect(it.run.lines.map(({ type }) => marks[type] ?? "").join("")).toBe("(())()()(())");
  const firstLines = it.told.map((text) => text.split(/\n| Hash/)[0]);
  expect(firstLines).toEqual(["1|1", "1|1", "Wrote 1 byte to a.", "2", "1|2", "1|2"]);
});
