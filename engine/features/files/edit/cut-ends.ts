// A key that is cut in two is not recognised and hidden, so a cut gives up the short word that it is in.

export function cutAtStart(text: string, longestWord: number): string {
  return `…${text.replace(new RegExp(`^[\\w-]{1,${longestWord}}(?![\\w-])`), "")}`;
}

export function cutAtEnd(text: string, longestWord: number): string {
  return `${text.replace(new RegExp(`(?<![\\w-])[\\w-]{1,${longestWord}}$`), "")}…`;
}
