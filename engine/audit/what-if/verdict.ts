/** A place where other settings make a difference, or may. */
export interface Verdict {
  /** False if the journal lacks the facts to tell. */
  certain: boolean;
  sequence: number;
  rule: string;
  message: string;
  path?: string;
  recorded?: unknown;
  derived?: unknown;
}
