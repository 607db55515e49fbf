// A run with a tree of children, and the ways to carry it to another home.
import fs from "node:fs";
import path from "node:path";
import { onTestFinished } from "vitest";
import { openExport } from "../../engine/adapters/export/export-file.ts";
import { exportLines } from "../../engine/audit/export/export.ts";
import type { JournalSource } from "../../engine/core/source.ts";
import type { CreateOptions } from "../../engine/index.ts";
import { LocalEngine } from "../../engine/session/engine.ts";
import { type ImportOptions, importSession } from "../../engine/session/import/import.ts";
import { ROOT_TASK, scriptByTask } from "../subagents/support.ts";
import { bash } from "../support/commands.ts";
import { library } from "../support/library.ts";
import { sourceOf } from "../support/sources.ts";
import { type Answer, billing, call, say, together } from "../support/strict-provider.ts";

type Library = Awaited<ReturnType<typeof library>>;

export const HOSTILE = "<img src=x onerror=alert(1)>";
export const collect = call("agents", { action: "collect" });
const paid = (answer: Answer) => together(answer, billing({ input_tokens: 900, output_tokens: 100 }));

/** The root has an isolated child, with one conflict, and that has a child. Nine replies cost 1,000 tokens each. */
export async function treeRun(settings: CreateOptions["settings"] = {}) {
  const it: Library = await library(
    scriptByTask({
      [ROOT_TASK]: [
        call("spawn_agent", { prompt: "edit", name: HOSTILE, workspace: "isolated" }),
        collect,
        say("All done."),
      ].map(paid),
      edit: [
        () => {
          it.write("both.txt", "the parent's");
          return paid(bash("echo CHILD > both.txt; echo CHILD > new.txt; seq 30000"));
        },
        ...[call("spawn_agent", { prompt: "look", name: "scout" }), collect, say("Edited.")].map(paid),
      ],
      look: [bash("echo GRAND\\CHILD"), say("Looked.")].map(paid),
    }),
  );
  it.write("both.txt", "base");
  const session = await it.create({ settings });
  await session.run(ROOT_TASK);
  await session.close();
  const [root, child, grandchild] = (await it.engine.sessions()).map(({ id }) => id).reverse();
  return { ...it, root, child, grandchild, source: await sourceOf(it.engine) };
}

export async function linesOf(it: Library, source: JournalSource, flags = {}) {
  const options = { home: it.home, redact: false, artifacts: false, onMissingArtifact: () => {}, ...flags };
  const lines: string[] = [];
  for await (const line of exportLines(source, options)) lines.push(JSON.stringify(line));
  return lines;
}

export function fileOf(it: Library, lines: string[], encoding: BufferEncoding = "utf8") {
  const file = path.join(fs.mkdtempSync(path.join(path.dirname(it.home), "export-")), "run.jsonl");
  fs.writeFileSync(file, `\ufeff${lines.join("\n")}\n`, encoding);
  return openExport(file);
}

export function otherHome(it: Library) {
  const home = path.join(path.dirname(it.home), "other");
  const engine = new LocalEngine({ home, env: it.env });
  onTestFinished(() => engine.close());
  const take = async (lines: string[], options: ImportOptions = {}) =>
    importSession(engine.host, () => engine.writableStore(), await fileOf(it, lines), options);
  return { home, engine, take };
}
