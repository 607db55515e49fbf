// An edit is made only to the content that its author had in mind.
import * as z from "zod";

/** Hashes of one file, all spelled alike. */
export const EditHashes = z.strictObject({
  /** The one that the call gives. */
  named: z.string().nullable(),
  /** Of what the session last read or wrote there. */
  lastSeen: z.string().nullable(),
  onDisk: z.string(),
});
export type EditHashes = z.infer<typeof EditHashes>;

export function editIsStale(hashes: EditHashes): boolean {
  const expected = hashes.named ?? hashes.lastSeen;
  return expected !== null && expected !== hashes.onDisk;
}
