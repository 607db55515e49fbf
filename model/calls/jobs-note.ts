// When the model gets a note of the running jobs. A note stays in the conversation: one that moved would
// change the request's prefix, to which providers bind their cache and the model's thinking.

/**
 * Each job has a mark, which changes when it starts to stop. `noted` are those of the last note, or null if a
 * compaction may have taken that note away.
 */
export function noteIsDue(noted: readonly string[] | null, running: readonly string[]): boolean {
  if (noted === null || noted.length !== running.length) return true;
  return running.some((mark) => !noted.includes(mark));
}

/** If the last note listed no job, a compaction loses nothing, and no new note is needed. */
export function notedAfterCompaction(noted: readonly string[] | null): string[] | null {
  return noted !== null && noted.length === 0 ? [] : null;
}
