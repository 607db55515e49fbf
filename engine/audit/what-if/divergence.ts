/** A place where other settings make a difference, or may. */
export interface Divergence {
  /** False if the journal lacks the facts to tell. */
  certain: boolean;
  /** The model would have read other advice, so what is found later holds only if it replied the same. */
  movesAdvice?: true;
  sequence: number;
  rule: string;
  message: string;
  path?: string;
  recorded?: unknown;
  derived?: unknown;
}
