// The one checked path by which write_file, edit_file and the kernel's `fs` change a file.

import { hash } from "node:crypto";
import { lstatSync, readFileSync, type Stats } from "node:fs";
import { mustBreakLinks, needsRecheck, overwriteVerdict } from "../../../../model/workspace/edit.ts";
import { characterStart } from "../../../base/decode.ts";
import type { FileContext } from "../context.ts";
import { withFileBytes } from "../read/bytes.ts";
import { FORMAT_HEAD_BYTES, PLAIN_TEXT } from "../read/format.ts";
import { scanFile } from "../read/scan.ts";
import { canonicalPath, type ResolvedPath } from "../resolve.ts";
import { hardLinksOf } from "./hard-links.ts";
import { ConcurrentChangeError, saveFile } from "./save.ts";

export const MAX_EDIT_BYTES = 64 * 1024 * 1024;

export interface WriteResult {
  file: ResolvedPath;
  /** "sha256:" and 64 hex digits, of the bytes now in the file. */
  hash: string;
  bytes: number;
}

interface Target {
  /** The present content, or of a file over MAX_EDIT_BYTES its start. Empty if there is no file. */
  before: Buffer;
  replace(content: Buffer): Promise<WriteResult>;
}

interface Request {
  /** The path as the call gave it. */
  name: string;
  action: "write" | "edit";
  /** 64 hex digits, with or without "sha256:". */
  expectedHash?: string | undefined;
}

interface Snapshot {
  bytes: Buffer;
  /** Null if there is no file. */
  hash: string | null;
  matchesFileAt(path: string): boolean;
}

export function hashOf(bytes: Buffer): string {
  return `sha256:${hash("sha256", bytes)}`;
}

function statsAt(path: string): Stats | undefined {
  return lstatSync(path, { throwIfNoEntry: false });
}

/** A character that is cut in two would make valid UTF-8 look invalid. */
function trimToWholeLines(head: Buffer): Buffer {
  const end = head.lastIndexOf("\n");
  return head.subarray(0, end === -1 ? characterStart(head, head.length - 1, "utf-8") : end + 1);
}

async function snapshotOf(name: string, found: ResolvedPath, signal: AbortSignal): Promise<Snapshot> {
  const { stats } = found;
  if (stats === null) return { bytes: Buffer.alloc(0), hash: null, matchesFileAt: (path) => !statsAt(path) };
  return withFileBytes(found, name, async (file) => {
    const isWhole = file.size <= MAX_EDIT_BYTES;
    const bytes = isWhole ? file.slice(0, file.size) : trimToWholeLines(file.slice(0, FORMAT_HEAD_BYTES));
    const matchesFileAt = (path: string): boolean => {
      const now = statsAt(path);
      if (!now?.isFile() || now.size !== file.size) return false;
      return isWhole ? readFileSync(path).equals(bytes) : now.mtimeMs === stats.mtimeMs;
    };
    return {
      bytes,
      hash: isWhole ? hashOf(bytes) : (await scanFile(file, PLAIN_TEXT.lineEnd, signal)).hash,
      matchesFileAt,
    };
  });
}

function refusal(verdict: "stale" | "unseen", { name, action }: Request): Error {
  return new Error(
    verdict === "stale"
      ? `Nothing was changed: ${name} has changed since you saw it. Read it again, then ${action}.`
      : `Nothing was changed: ${name} holds content that you have not seen. Read it, then ${action}.`,
  );
}

/** Throws unless the overwrite rule allows the change. `replace` throws too, if the file changes in between. */
export async function openTarget(
  file: ResolvedPath,
  request: Request,
  context: FileContext,
): Promise<Target> {
  const { name, action, expectedHash } = request;
  const { signal, pendingWrites } = context;
  const before = await snapshotOf(name, file, signal);
  const facts = {
    named: expectedHash?.toLowerCase().replace(/^(sha256:)?/, "sha256:") ?? null,
    lastSeen: context.lastSeen(canonicalPath(file)) ?? null,
    onDisk: before.hash,
    replacesShared: action === "write" && file.mounted !== undefined,
  };
  const verdict = overwriteVerdict(facts);
  if (verdict !== "allowed") throw refusal(verdict, request);

  const isUnchanged = needsRecheck(action, facts) ? before.matchesFileAt : undefined;
  const options = { signal, pendingWrites, isUnchanged };
  return {
    before: before.bytes,
    async replace(content) {
      const { mounted } = file;
      if (!mounted) await context.beforeWrite?.(context.callId, file.real);
      const breaksLinks = mustBreakLinks(await hardLinksOf(file, context));
      try {
        if (!mounted) await saveFile(name, file, content, { ...options, breaksLinks });
        else if (!(await mounted.write(content, before.hash, context))) throw new ConcurrentChangeError();
      } catch (error) {
        throw error instanceof ConcurrentChangeError ? refusal("stale", request) : error;
      }
      if (breaksLinks)
        context.diagnostic(
          `${name} was a hard link to a file elsewhere. Its other names keep the old content.`,
        );
      return { file, hash: hashOf(content), bytes: content.length };
    },
  };
}
