// Runs for the report's tests, and their reports as files or as data.
import { writeReport } from "../../engine/apps/cli/report.ts";
import { buildReport, type ReportOptions } from "../../engine/audit/page/build-report.ts";
import { auditJournal } from "../../engine/audit/replay.ts";
import type { JournalSource } from "../../engine/core/source.ts";
import { library } from "../support/library.ts";
import { sourceOf } from "../support/sources.ts";
import type { Script } from "../support/strict-provider.ts";

export type Library = Awaited<ReturnType<typeof library>>;

export async function reportOf(
  it: Library,
  change = (source: JournalSource) => source,
  file = it.at("../report.html"),
) {
  const source = await sourceOf(it.engine);
  await writeReport(change(source), await auditJournal(source), file, { host: it.engine.host });
  return file;
}

export async function dataOf(it: Library, source?: JournalSource, options: ReportOptions = {}) {
  const data = await buildReport(source ?? (await sourceOf(it.engine)), { host: it.engine.host, ...options });
  const [text, phrase] = [
    (id?: number) => data.texts[id ?? -1]?.start,
    (id?: number) => data.phrases[id ?? -1],
  ];
  const changes = data.changes.map(({ path, change, call, patch, note }) => ({
    ...{ path: phrase(path), change, tool: phrase(data.calls[call ?? -1]?.name) },
    ...{ patch: text(patch), note: phrase(note) },
  }));
  return { data, text, phrase, changes };
}

export async function afterRun(
  script: Script,
  options: Parameters<Library["create"]>[0] = {},
  files: Record<string, string> = {},
) {
  const it = await library(script);
  for (const [name, content] of Object.entries(files)) it.write(name, content);
  const session = await it.create(options);
  await session.run("the task");
  return { ...it, session };
}
