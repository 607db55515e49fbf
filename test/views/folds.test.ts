import fc from "fast-check";
import { expect, test } from "vitest";
import type { CommittedEvent } from "../../engine/core/record.ts";
import { listChangedFiles, writtenFiles } from "../../engine/views/changed-files.ts";
import { listArtifacts, NO_FILES_SEEN, stepFilesSeen } from "../../engine/views/files-seen.ts";
import { defineFold } from "../../engine/views/fold.ts";
import { getByPath } from "../../engine/views/path-table.ts";
import { foldLatestTurn, NO_TURN } from "../../engine/views/result.ts";

const foldFiles = defineFold(stepFilesSeen);

function write(path: string, change = "added") {
  const details = JSON.stringify({ path, change, file: path, content_hash: change });
  return { type: "tool.completed", data: { tool_name: "write_file", output: { artifact: path }, details } };
}

function snapshot(partial: boolean, changes: Record<string, string | null>) {
  const paths = JSON.stringify(Object.keys(changes));
  return { type: "tree.read", data: { stage: "after", partial, paths, changes: Object.values(changes) } };
}

const numbered = (events: object[]) =>
  events.map((event, index) => ({ ...event, sequence: index + 1 }) as CommittedEvent);

test("a fold leaves its input as it was, and gives the same view however the events are batched", () => {
  const path = fc.constantFrom("a", "b", "__proto__");
  const event = fc.oneof(
    path.map((each) => write(each)),
    fc.tuple(fc.boolean(), path).map(([partial, each]) => snapshot(partial, { [each]: null })),
    fc.constant({ type: "turn.started", data: {} }),
  );
  const property = fc.property(fc.array(event).map(numbered), (events) => {
    let turn = NO_TURN;
    for (const each of events) {
      const [before, copy] = [turn, structuredClone(turn)];
      turn = foldLatestTurn(before, [each]);
      expect(before).toEqual(copy);
    }
    expect(foldLatestTurn(NO_TURN, events)).toEqual(turn);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("a write is listed until a snapshot covers it, and a file that was added stays added", () => {
  const listed = (...events: object[]) => listChangedFiles(foldLatestTurn(NO_TURN, numbered(events)).changes);
  const added = (path: string) => ({ path, change: "added" });
  expect(listed(write("a"), write("b"), write("a", "modified"))).toEqual([added("a"), added("b")]);
  expect(listed(write("a"), write("b"), snapshot(true, { a: null }))).toEqual([added("b")]);
  expect(listed(write("a"), write("b"), snapshot(false, {}), write("b"))).toEqual([added("b")]);
});

test("more files than a table has leaves are all found, and listed in the order of their first use", () => {
  const paths = Array.from({ length: 3000 }, (_, index) => `src/${index}.ts`);
  const events = numbered([...paths.map((path) => write(path)), write("src/0.ts", "modified")]);
  const files = foldFiles(NO_FILES_SEEN, events);
  expect(listArtifacts(files)).toEqual(paths);
  expect(paths.filter((path) => getByPath(files.hashes, path) !== "added")).toEqual(["src/0.ts"]);
  expect(writtenFiles(foldLatestTurn(NO_TURN, events).changes).map(({ path }) => path)).toEqual(paths);
});
