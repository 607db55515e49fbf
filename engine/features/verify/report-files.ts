// The report files that a command names. One is read only if the command has just written it.
import { createReadStream, statSync } from "node:fs";
import path from "node:path";
import { messageOf } from "../../base/errors.ts";
import type { Secrets } from "../../base/secrets/secrets.ts";
import { ReportReader } from "./reader.ts";
import type { TestReport } from "./report.ts";
import { commandsIn, quoted } from "./shell-words.ts";

const MAX_FILES = 64;
const MAX_FILE_BYTES = 64 * 1024 * 1024;
const REPORT_FLAG = /^--(?:junit-?xml|outputFile(?:\.[\w-]+)?|test-reporter-destination)$/;
const REPORT_NAME = /\.(?:xml|tap)$/i;
const PYTEST_CALL = /(?:^(?:\w+=\S* )*|\s(?:-m|run) )(?:\S*\/)?pytest(?:-3)?(?: |$)/;

export function filesNamedIn(command: string, cwd: string): string[] {
  const files = new Set<string>();
  const folders = [cwd];
  for (const { words } of commandsIn(command)) {
    const texts = words.filter((word) => typeof word === "string");
    if (texts[0] === "cd" && texts[1]) folders.push(path.resolve(folders.at(-1) ?? cwd, texts[1]));
    const parts = texts.flatMap((text) => /^([\w.-]+)=(.*)$/.exec(text)?.slice(1) ?? [text]);
    const names = parts.filter((part, at) => REPORT_NAME.test(part) || REPORT_FLAG.test(parts[at - 1] ?? ""));
    // A subshell may have undone a cd, so every folder is tried.
    for (const name of names) for (const folder of folders) files.add(path.resolve(folder, name));
  }
  return [...files].slice(0, MAX_FILES);
}

/** A second call would overwrite the first one's report. */
export function callsPytestOnce(command: string): boolean {
  const lines = commandsIn(command).map(({ words }) => words.map(quoted).join(" "));
  const calls = lines.filter((line) => PYTEST_CALL.test(line));
  return calls.length === 1 && !/junitxml|\b(?:for|while|xargs)\s/.test(command);
}

/** Changes whenever the file is written. Null unless it is a regular file. */
function versionOf(file: string): string | null {
  try {
    const stats = statSync(file, { bigint: true });
    return stats.isFile() ? `${stats.ino} ${stats.size} ${stats.ctimeNs}` : null;
  } catch {
    return null;
  }
}

async function reportIn(file: string, secrets: Secrets): Promise<TestReport | null> {
  const [reader, mask] = [new ReportReader(), secrets.stream()];
  const stream = createReadStream(file, { end: MAX_FILE_BYTES });
  try {
    for await (const chunk of stream) reader.add(mask.pass(chunk));
  } catch (error) {
    return { tests: [], flaw: `${file} cannot be read (${messageOf(error)})` };
  }
  if (stream.bytesRead === 0) return { tests: [], flaw: `${file} is empty` };
  reader.add(mask.rest());
  const report = reader.end();
  return report && stream.bytesRead > MAX_FILE_BYTES ? { ...report, flaw: `${file} is over 64 MiB` } : report;
}

/** To be called before the command. What it returns reads the files that have been written since. */
export function watchReports(files: string[], secrets: Secrets): () => Promise<(TestReport | null)[]> {
  const earlier = files.map(versionOf);
  return async () => {
    const reports: (TestReport | null)[] = [];
    for (const [index, file] of files.entries())
      if (![null, earlier[index]].includes(versionOf(file))) reports.push(await reportIn(file, secrets));
    return reports;
  };
}
