// The gaps and fences between pieces of Markdown.

export const block = (text: string) => `\n\n${text}\n\n`;

/** Joins pieces with the widest gap that either side asks for: a blank line, a line break or a space. */
export function joined(pieces: string[]): string {
  const parts: string[] = [];
  let gap = "";
  const narrowed = () => "\n".repeat(Math.min(2, gap.split("\n").length - 1)) || gap.slice(0, 1);
  for (const piece of pieces) {
    const text = piece.trim();
    gap += piece.slice(0, piece.length - piece.trimStart().length);
    if (text === "") continue;
    parts.push(narrowed(), text);
    gap = piece.slice(piece.trimEnd().length);
  }
  return parts.join("") + narrowed();
}

/** Rewrites what lies between the outer spaces, if anything does. */
export function around(text: string, rewrite: (inner: string) => string): string {
  const inner = text.trim();
  return inner === "" ? text : text.replace(inner, () => rewrite(inner));
}

export function fenceFor(code: string, shortest: number): string {
  const longest = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return "`".repeat(Math.max(shortest, longest + 1));
}

export function inlineCode(code: string): string {
  const fence = fenceFor(code, 1);
  return fence === "`" ? `\`${code}\`` : `${fence} ${code} ${fence}`;
}
