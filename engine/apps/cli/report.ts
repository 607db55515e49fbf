// `replay --explain` and `replay --html`. Both load the laws, so their code is loaded on use.
import { open } from "node:fs/promises";
import { privateMode } from "../../../model/hosting/access.ts";
import { openExport } from "../../adapters/export/export-file.ts";
import type { Explanation } from "../../audit/explain/explain.ts";
import type { Audit } from "../../audit/findings.ts";
import type { ReportOptions } from "../../audit/page/build-report.ts";
import { badInput, messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { JournalSource } from "../../core/source.ts";
import { print, printJson } from "./output.ts";

const MARGIN = 9;
const WIDTH = 100;

/** On one line first, so that a line break in a model's text cannot pass for a line of the explanation. */
function wrapped(text: string, hanging: string): string[] {
  const lines: string[] = [];
  for (const word of oneLine(text).split(" ")) {
    const last = lines.at(-1);
    if (last === undefined) lines.push(word);
    else if (MARGIN + last.length + word.length < WIDTH) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(hanging + word);
  }
  return lines;
}

function printSection(heading: string, items: string[], hanging = ""): void {
  const lines = items.flatMap((item) => wrapped(item, hanging));
  for (const [index, line] of lines.entries()) print((index === 0 ? heading : "").padEnd(MARGIN) + line);
}

function printInWords({
  sequence,
  event,
  ts,
  title,
  tone,
  input,
  state,
  rule,
  outcome,
  laws,
}: Explanation): void {
  const facts = state.map(({ name, value }) => `${name}: ${value}`);
  const promises = laws.map(({ name, says }) => `${name}: ${says}`);
  print(`Event ${sequence}: ${oneLine(title)}`, tone === "quiet" ? "plain" : tone);
  print(`${event}, at ${ts}\n`, "quiet");
  printSection("Input", [input]);
  printSection("State", facts, "  ");
  printSection("Rule", [`${rule.name}, in ${rule.file}`, rule.does]);
  printSection("Outcome", [outcome]);
  printSection("Laws", promises, "  ");
}

export async function printExplanation(
  source: JournalSource,
  sequence: string,
  json: boolean,
): Promise<void> {
  const { explain, findEvent } = await import("../../audit/explain/explain.ts");
  const explanation = explain(await findEvent(source, sequence));
  if (json) printJson(explanation);
  else printInWords(explanation);
}

async function writePrivately(file: string, content: string): Promise<void> {
  const handle = await open(file, "w", privateMode("file"));
  try {
    // A file that was there keeps its mode otherwise. A pipe or a device is not ours to change.
    if ((await handle.stat()).isFile()) await handle.chmod(privateMode("file"));
    await handle.writeFile(content);
  } finally {
    await handle.close();
  }
}

export async function writeReport(
  source: JournalSource,
  audit: Audit,
  file: string,
  options: Omit<ReportOptions, "audit"> = {},
): Promise<void> {
  // An export may be the only copy of a run, and is often the very file that was replayed.
  if ((await openExport(file).catch(() => null)) !== null)
    throw badInput(
      `${file} is an export, and the report would replace it; name another file, such as report.html`,
    );
  const { renderPage } = await import("../../audit/page/html.ts");
  const page = await renderPage(source, audit, options);
  await writePrivately(file, page).catch((error: unknown) => {
    throw badInput(
      `cannot write the report (${messageOf(error)}); name a file in a folder that you can write to`,
    );
  });
}
