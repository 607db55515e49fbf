import { expect, test } from "vitest";
import type { Happening } from "../../engine/journal/record.ts";
import { ChangedFiles } from "../../engine/views/changed-files.ts";

const started = (name: string) => ["tool.started", { tool_call: { name } }];
const details = JSON.stringify({ path: "early", change: "added" });
const READINGS = [
  ["tree.read", { stage: "before" }],
  started("bash"),
  ["tree.read", { stage: "after", partial: false, paths: '["early","late"]', changes: [null, "added"] }],
];

function folded(...events: unknown[][]) {
  const changes = new ChangedFiles();
  for (const [type, data] of events) changes.see({ type, data } as Happening);
  return [changes.list().map(({ path }) => path), changes.isPartial];
}

test("a turn that wrote before there were readings keeps its files, and its list is partial", () => {
  const earlier = [
    started("write_file"),
    ["tool.completed", { tool_name: "write_file", details }],
    started("bash"),
  ];
  expect(folded(...earlier, ["session.configured", {}], ...READINGS)).toEqual([["late", "early"], true]);
  expect(folded(started("read_file"), ["session.configured", {}], ...READINGS)).toEqual([["late"], false]);
});
