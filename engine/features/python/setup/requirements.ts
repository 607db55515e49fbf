// Reads and checks a requirements file, before it is passed to uv.
import { readFileSync, statSync } from "node:fs";
import { decodeText } from "../../../base/decode.ts";
import { codeOf, messageOf } from "../../../base/errors.ts";

const MAX_BYTES = 16 * 1024 * 1024;

const REFUSED = [
  // A change in the other file would leave the venv's key as it was.
  { line: /^\s*(-[rc]|--requirement|--constraint)/, because: "includes another file" },
  // uv lets these override --only-binary, and a build runs code that no hash covers.
  { line: /^\s*(-e|--editable|--no-binary)/, because: "asks for a build from source" },
];

export interface Requirements {
  file: string;
  /** Without a byte order mark, and with LF. */
  text: string;
}

/** The requirements, or why they cannot be used. */
export function readRequirements(file: string): Requirements | string {
  let text: string;
  try {
    const stat = statSync(file);
    if (!stat.isFile() || stat.size > MAX_BYTES) return `${file} is not a regular file of at most 16 MiB`;
    text = decodeText(readFileSync(file)).replace(/\r\n?/g, "\n");
  } catch (error) {
    return codeOf(error) === "ENOENT"
      ? `${file} does not exist`
      : `${file} cannot be read (${messageOf(error)})`;
  }
  const lines = text.split("\n");
  for (const { line, because } of REFUSED) {
    const index = lines.findIndex((each) => line.test(each));
    if (index !== -1) return `line ${index + 1} of ${file} ${because}`;
  }
  return { file, text };
}
