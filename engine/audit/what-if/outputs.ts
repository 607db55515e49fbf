// Other caps on an output. The journal has its size and the lines at the recorded cut, but no other line's length.
import { artifactShare } from "../../../model/output/stream.ts";
import {
  type Cut,
  fits,
  type OutputFacts,
  type OutputLimits,
  outputWindow,
  readUnder,
} from "../../../model/output/window.ts";
import { counted } from "../../base/text.ts";
import { describeSize, type UsedReport } from "../reports.ts";
import type { Divergence } from "./divergence.ts";

const MAX_CHARACTER_BYTES = 4;

interface Change {
  certain: boolean;
  /** Follows "the output". */
  words: string;
  /** Null where the journal lacks the facts. */
  keptBytes: number | null;
}

function shifted(way: "more" | "less"): Change {
  const words = `would have had ${way} of it kept; the journal does not hold the line lengths to say how much`;
  return { certain: true, words, keptBytes: null };
}

function uncertain(lack: string): Change {
  return {
    certain: false,
    words: `may have had more of it kept; the journal does not hold ${lack}`,
    keptBytes: null,
  };
}

/** The window was part of one line, cut between characters. */
function changeInsideLine(limits: OutputLimits, tried: OutputLimits, keptBytes: number): Change | null {
  if (tried.bytes < keptBytes) return shifted("less");
  if (tried.bytes <= limits.bytes) return null;
  const nextFits = keptBytes + MAX_CHARACTER_BYTES <= tried.bytes;
  return nextFits ? shifted("more") : uncertain("the width of the character at the cut");
}

function changeBetweenLines(
  limits: OutputLimits,
  tried: OutputLimits,
  output: OutputFacts,
  cut: Cut,
): Change | null {
  if (readUnder(tried, output)) return null;
  if (!fits(tried, cut.wholeBytes, cut.wholeLines)) return shifted("less");
  // A line that crosses the byte cap was measured only so far. At most, it leaves a byte to each other line.
  const throughNext = cut.wholeBytes + cut.nextLineBytes;
  const atMost =
    throughNext <= limits.bytes ? throughNext : output.bytes - (output.lines - cut.wholeLines - 1);
  return atMost <= tried.bytes ? shifted("more") : uncertain("the lengths of the lines beyond the cut");
}

function changeOf(limits: OutputLimits, tried: OutputLimits, output: OutputFacts): Change | null {
  const { cut } = output;
  if (fits(tried, output.bytes, output.lines)) {
    return cut && { certain: true, words: "would have been kept whole", keptBytes: output.bytes };
  }
  if (cut === null) {
    const words = "would have been cut; the journal does not hold the line lengths to say where";
    return { certain: true, words, keptBytes: null };
  }
  if (tried.keep !== limits.keep) {
    const words = `would have had its ${tried.keep} kept, not its ${limits.keep}; the journal does not hold that end`;
    return { certain: true, words, keptBytes: null };
  }
  if (cut.wholeLines === 0) return changeInsideLine(limits, tried, outputWindow(limits, output).keptBytes);
  return changeBetweenLines(limits, tried, output, cut);
}

/** These end their page ahead of the caps, so their output is never cut and yet depends on them. */
const PAGERS = ["read_file", "grep_files", "glob_files", "list_directory"];
const MORE_PAGES = /\[(The (file|line) goes on|For earlier lines|Use (offset|column))/;

function changeOfPage(
  { work, limits, report }: UsedReport,
  tried: OutputLimits,
  text: string | undefined,
): Change | null {
  if (!PAGERS.includes(work.name) || (tried.bytes === limits.bytes && tried.lines === limits.lines))
    return null;
  const { bytes, lines } = report.output;
  const isShort = [limits, tried].every((caps) => fits(caps, 2 * bytes, lines + 2));
  if (isShort && text !== undefined && !MORE_PAGES.test(text)) return null;
  const words =
    "may have been another page, as the tool fits its pages to the caps; the journal does not hold the file";
  return { certain: false, words, keptBytes: null };
}

/** `text` is what was kept, unless the journal is redacted. */
export function windowDivergence(
  used: UsedReport,
  tried: OutputLimits,
  text: string | undefined,
): Divergence | null {
  const { sequence, work, limits, report } = used;
  const change = changeOf(limits, tried, report.output) ?? changeOfPage(used, tried, text);
  if (change === null) return null;
  return {
    certain: change.certain,
    sequence,
    rule: "window",
    message: `the output of ${work.name} (${describeSize(report.output)}) ${change.words}`,
    path: "data.output.kept_bytes",
    recorded: outputWindow(limits, report.output).keptBytes,
    derived: change.keptBytes,
  };
}

/** `recordedCap` is null in a redacted journal. */
export function artifactDivergence(
  { sequence, work, report }: UsedReport,
  recordedCap: number | null,
  cap: number,
): Divergence | null {
  const { output, artifact } = report;
  const [saved, would] = [artifact?.bytes ?? 0, artifactShare(cap, 0, output.bytes)];
  if (output.cut === null || would === saved) return null;
  // A file that ended short of its cap was ended by the disk, which a larger cap does not change.
  if (would > saved && recordedCap !== null && saved < recordedCap) return null;

  const certain = would < saved || recordedCap !== null;
  const lack = certain ? "" : "; a redacted journal does not hold whether the cap or the disk ended it";
  const message = `the artifact of ${work.name} ${certain ? "would" : "may"} have held ${counted(would, "byte")}, not ${saved}${lack}`;
  return {
    certain,
    sequence,
    rule: "stream",
    message,
    path: "input.report.artifact.bytes",
    recorded: saved,
    derived: would,
  };
}
