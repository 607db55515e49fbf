/**
 * The PATH for the engine's own small programs. The system's folders come first, because the user's PATH
 * may start with one that a sandboxed command can write, such as node_modules/.bin.
 */
export function systemFirstPath(): string {
  return `/usr/bin:/bin:${process.env.PATH}`;
}
