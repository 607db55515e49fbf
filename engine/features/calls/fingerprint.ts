// What the progress guard compares of a result: what the model reads, less what differs on every attempt.
import { sha256 } from "../../core/texts.ts";

/** Each match is replaced by its first group. */
const INCIDENTALS: readonly RegExp[] = [
  // The engine's ids, which also name its artifacts and folders.
  /(call_|job_|session_|turn_|message_)[0-9a-f]{32}/g,
  /(\.lawful-)[\w-]+\.tmp/g,
  /(<cell )\d+>/g,
  /(The snapshot is from after cell )\d+ of \d+/g,
  // Python's addresses and counters.
  /( at 0x)[0-9a-f]{6,16}/g,
  /\b(Thread-|Task-|ThreadPoolExecutor-)\d+/g,
];

/** The engine names processes only in warnings. In a command's own output, a new pid may be real news. */
const PID = /\b(pid )\d+/g;

interface Result {
  text: string;
  error: string | undefined;
  warnings: readonly string[];
}

export function resultFingerprint({ text, error = "", warnings }: Result): string {
  const parts = [text, error, ...warnings.map((warning) => warning.replace(PID, "$1"))];
  return sha256(INCIDENTALS.reduce((all, pattern) => all.replace(pattern, "$1"), parts.join("\0")));
}
