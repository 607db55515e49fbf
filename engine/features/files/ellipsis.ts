// Adds an ellipsis to cut text. Half of a secret would escape masking, so the partial word at the cut is
// dropped.

export function cutAtStart(text: string, longestWord: number): string {
  return `…${text.replace(new RegExp(`^[\\w-]{1,${longestWord}}(?![\\w-])`), "")}`;
}

export function cutAtEnd(text: string, longestWord: number): string {
  return `${text.replace(new RegExp(`(?<![\\w-])[\\w-]{1,${longestWord}}$`), "")}…`;
}
