/** Where `sought` starts in `text`, at most `most` times, looking again `step` characters after each start. */
export function startsOf(text: string, sought: string, step: number, most: number): number[] {
  const starts: number[] = [];
  for (let at = text.indexOf(sought); at !== -1; at = text.indexOf(sought, at + step)) {
    if (starts.push(at) === most) break;
  }
  return starts;
}

/** The line, from 1, that holds this offset. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at !== -1 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}
