// A word that is only partly known holds placeholders. They are Unicode noncharacters, so words stay plain strings, and
// can be joined, split and parsed again as a nested script.

/** Any text within one word. */
export const ANY = "\ufdd0";
/** Any text, which the shell may split into any number of words. */
export const MANY = "\ufdd1";
/** Digits or random letters, as in a process id, a date or a temporary name. */
export const DIGITS = "\ufdd2";
/** `FOLDER/` + FOUND + `GLOB` stands for every path below the folder whose last name matches the glob. */
export const FOUND = "\ufdd3";
/** The same, without what git ignores. */
export const LISTED = "\ufdd4";

export const PLACEHOLDER = /[\ufdd0-\ufdd4]/;

/** More runs than any cap allows. */
export const UNBOUNDED = 1_000_000;

export const isLiteral = (word: string): boolean => !PLACEHOLDER.test(word);
export const isUnknown = (word: string): boolean => /[\ufdd0\ufdd1]/.test(word);
export const isFileSet = (word: string): boolean => /[\ufdd3\ufdd4]/.test(word);

/** Text from outside must not pass for a placeholder that says more than ANY. */
export function fromOutside(text: string): string {
  return text.replace(/[\ufdd0-\ufdd4]/g, ANY);
}

/** What comes before the first placeholder. */
export function knownStart(word: string): string {
  return word.split(PLACEHOLDER, 1)[0] ?? "";
}

export function lastName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function linesOf(text: string): string[] {
  return text.split("\n").filter((line) => line !== "");
}
