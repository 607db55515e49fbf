// One file's change in the format of `git diff --binary`. Paths and texts are their bytes, one to a character.
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { hunksBetween, isBinary } from "./line-diff.ts";

export interface GitFile {
  /** Git knows a file, an executable file and a link. */
  mode: "100644" | "100755" | "120000";
  content: Buffer;
}

const BASE85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BYTES_PER_LINE = 52;
const EMPTY = Buffer.alloc(0);

/** In C's quotes unless it is printable ASCII without spaces. */
export function quotedPath(path: string): string {
  if (/^[!#-[\]-~]+$/.test(path)) return path;
  const escaped = path.replace(/[^ !#-[\]-~]/g, (byte) =>
    byte === '"' || byte === "\\" ? `\\${byte}` : `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`,
  );
  return `"${escaped}"`;
}

function blobId(file: GitFile | null): string {
  if (file === null) return "0".repeat(40);
  return createHash("sha1").update(`blob ${file.content.length}\0`).update(file.content).digest("hex");
}

/** Each line is a letter for its count of bytes, then five digits for every four of them. */
function binaryLiteral(content: Buffer): string {
  const packed = deflateSync(content);
  const padded = Buffer.concat([packed, Buffer.alloc(3)]);
  const text = Buffer.alloc(Math.ceil(packed.length / BYTES_PER_LINE) * 67);
  let length = 0;
  for (let start = 0; start < packed.length; start += BYTES_PER_LINE) {
    const count = Math.min(BYTES_PER_LINE, packed.length - start);
    text[length++] = BASE85.charCodeAt(9 + count);
    for (let at = start; at < start + count; at += 4, length += 5) {
      let value = padded.readUInt32BE(at);
      for (let digit = 4; digit >= 0; digit--, value = Math.floor(value / 85))
        text[length + digit] = BASE85.charCodeAt(value % 85);
    }
    text[length++] = 10;
  }
  return `literal ${content.length}\n${text.toString("latin1", 0, length)}\n`;
}

function modeLines(before: GitFile | null, after: GitFile | null): string {
  if (before === null) return `new file mode ${after?.mode}\n`;
  if (after === null) return `deleted file mode ${before.mode}\n`;
  return before.mode === after.mode ? "" : `old mode ${before.mode}\nnew mode ${after.mode}\n`;
}

function range(start: number, lines: number): string {
  return lines === 1 ? `${start}` : `${start},${lines}`;
}

/** Empty if git would see no change. */
export function gitPatch(path: string, before: GitFile | null, after: GitFile | null): string {
  if (before === null && after === null) return "";
  if (before !== null && after !== null && (before.mode === "120000") !== (after.mode === "120000"))
    return gitPatch(path, before, null) + gitPatch(path, null, after);

  const [oldName, newName] = [quotedPath(`a/${path}`), quotedPath(`b/${path}`)];
  const [old, now] = [before?.content ?? EMPTY, after?.content ?? EMPTY];
  const modes = modeLines(before, after);
  const header = `diff --git ${oldName} ${newName}\n${modes}`;
  if (old.equals(now)) return modes === "" ? "" : header;

  const index = `index ${blobId(before)}..${blobId(after)}${modes === "" ? ` ${after?.mode}` : ""}\n`;
  if (isBinary(old) || isBinary(now))
    return `${header}${index}GIT binary patch\n${binaryLiteral(now)}${binaryLiteral(old)}`;
  const names = `--- ${before ? oldName : "/dev/null"}\n+++ ${after ? newName : "/dev/null"}\n`;
  const hunks = hunksBetween(old, now).map(
    ({ oldStart, oldLines, newStart, newLines, lines }) =>
      `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${lines.join("\n")}\n`,
  );
  return header + index + names + hunks.join("");
}
