// What follows an answer that breaks the output schema.

/** How many such answers in a row are sent back before the turn fails. */
export const MAX_CORRECTIONS = 3;

export function judgeAnswer(conforms: boolean, corrections: number): "accept" | "correct" | "fail" {
  if (conforms) return "accept";
  return corrections < MAX_CORRECTIONS ? "correct" : "fail";
}
