// Checks the sizes that a record states against the texts that it refers to.

import { type OutputLimits, outputWindow } from "../../../model/output/window.ts";
import type { Image, Report, TextRef } from "../../../model/session/schema/facts.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import { BINARY_NOTE } from "../../adapters/process/binary.ts";
import { holdsMask } from "../../base/secrets/secrets.ts";
import { resultFingerprint } from "../../features/calls/fingerprint.ts";
import { checkEqual, checkRange, type Mismatch, type TextOf } from "./mismatch.ts";

/** Walks an input, and adds each reference whose size is not that of its text. */
export function checkTextSizes(value: object, textOf: TextOf, found: Mismatch[] = []): Mismatch[] {
  if ("$text" in value) {
    const ref = value as TextRef;
    const bytes = Buffer.byteLength(textOf(ref));
    if (bytes === ref.bytes) return found;
    const fact = { rule: "session", path: "bytes", source: `the text ${ref.$text.slice(0, 12)}` };
    found.push(...checkEqual(fact, ref.bytes, bytes));
    return found;
  }
  for (const key in value) {
    const part = (value as Record<string, unknown>)[key];
    if (typeof part === "object" && part !== null) checkTextSizes(part, textOf, found);
  }
  return found;
}

function linesIn(text: string): number {
  let lines = text === "" || text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines += 1;
  return lines;
}

/** The facts count raw bytes, and the text has placeholders for secrets and for bytes that are not text. */
function hasPlaceholders(text: string): boolean {
  return holdsMask(text) || text.includes("\ufffd") || text.includes(BINARY_NOTE);
}

function checkKept({ output, text: ref }: Report, limits: OutputLimits, text: string): Mismatch[] {
  const fact = { rule: "window", source: "the output's text" };
  const { cut } = output;
  const [bytes, lines] = cut === null ? ["bytes", "lines"] : ["cut.wholeBytes", "cut.wholeLines"];
  const { keptBytes } = outputWindow(limits, output);
  const wholeLines = cut === null ? output.lines : cut.wholeLines;
  const found = [
    ...checkEqual({ ...fact, path: `report.output.${bytes}` }, keptBytes, ref.bytes),
    // If no whole line fits, the text is a part of one.
    ...(cut !== null && wholeLines === 0
      ? []
      : checkEqual({ ...fact, path: `report.output.${lines}` }, wholeLines, linesIn(text))),
  ];
  return found.length > 0 && hasPlaceholders(text)
    ? found.slice(0, 1).map((it) => ({ ...it, isMasked: true }))
    : found;
}

export function checkImages(
  images: readonly Image[],
  { rule, path }: { rule: string; path: string },
  textOf: TextOf,
): Mismatch[] {
  return images.flatMap(({ bytes, base64 }, index) => {
    const fact = { rule, path: `${path}.images.${index}.bytes`, source: "the image itself" };
    return checkEqual(fact, bytes, Buffer.byteLength(textOf(base64), "base64"));
  });
}

/** `limits` are null if the facts were not read under those in force, which has a finding of its own. */
export function checkOutput(report: Report, limits: OutputLimits | null, textOf: TextOf): Mismatch[] {
  const { warnings, frames, images = [] } = report;
  const listed = (path: string, count: number, least: number): Mismatch[] =>
    checkRange({ rule: "tool-call", path: `report.${path}.count`, source: "those that it lists" }, count, {
      least,
    });
  return [
    ...(limits === null ? [] : checkKept(report, limits, textOf(report.text))),
    ...(warnings ? listed("warnings", warnings.count, warnings.texts.length) : []),
    ...(frames ? listed("frames", frames.count, frames.refused.length) : []),
    ...checkImages(images, { rule: "tool-call", path: "report" }, textOf),
  ];
}

/** It was taken before the texts were masked. */
export function checkFingerprint({ end, report, fingerprint }: InputOf<"end">, textOf: TextOf): Mismatch[] {
  if (fingerprint === undefined) return [];
  const error = end.kind === "threw" ? textOf(end.error) : undefined;
  const result = { text: textOf(report.text), error, warnings: report.warnings?.texts.map(textOf) ?? [] };
  const found = checkEqual(
    { rule: "progress", path: "fingerprint", source: "the result's texts" },
    fingerprint,
    resultFingerprint(result),
  );
  return found.map((it) => ({
    ...it,
    isMasked: [result.text, error ?? "", ...result.warnings].some(holdsMask),
  }));
}
