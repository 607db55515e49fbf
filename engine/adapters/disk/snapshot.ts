// What one walk of a directory saw. A path here is its bytes, one to a character, as a name need not be UTF-8.
import { hash } from "node:crypto";
import * as z from "zod";

const FileStamp = z.object({
  /** With the bits that say what kind of file it is. */
  mode: z.number(),
  size: z.number(),
  /** Null if the content was not read. */
  hash: z.string().nullable(),
  changedMs: z.number(),
  bornMs: z.number(),
});
export type FileStamp = z.infer<typeof FileStamp>;

const mapOf = <Value>(value: z.ZodType<Value>) =>
  z.array(z.tuple([z.string(), value])).transform((entries) => new Map(entries));

export const Snapshot = z.object({
  startedMs: z.number(),
  files: mapOf(FileStamp),
  /** The text of each .gitignore, by its folder. A folder's path ends in "/", and the top one's is empty. */
  ignoreFiles: mapOf(z.string()),
  /** The files and folders that could not be read. */
  closed: z.array(z.string()),
  /** The path at which the walk reached its limit. */
  stoppedAt: z.string().nullable(),
});
export type Snapshot = z.infer<typeof Snapshot>;

export const toBytes = (text: string): string => Buffer.from(text).toString("latin1");
export const toText = (bytes: string): string => Buffer.from(bytes, "latin1").toString();
export const toRawPath = (bytes: string): Buffer => Buffer.from(bytes, "latin1");

export function isPartial({ closed, stoppedAt }: Snapshot): boolean {
  return closed.length > 0 || stoppedAt !== null;
}

/** Whether the walk did not reach this path, so that nothing is known about it. */
export function isUnscanned({ closed, stoppedAt }: Snapshot, file: string): boolean {
  const inWalkOrder = (name: string): string => name.replaceAll("/", "\0");
  if (stoppedAt !== null && inWalkOrder(file) >= inWalkOrder(stoppedAt)) return true;
  return closed.some((entry) => entry === "" || `${file}/`.startsWith(`${entry}/`));
}

export function digestOf({ files }: Snapshot): string {
  const facts = [...files].map(([file, it]) => [file, it.mode, it.size, it.hash ?? it.changedMs]);
  return hash("sha256", JSON.stringify(facts));
}
