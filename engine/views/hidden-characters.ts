// Makes invisible characters visible. The console's script uses this too, so nothing here may need Node.

/** Controls, and the characters that reorder text, take no room or pass for a space. */
const HIDDEN = /[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]|[^\P{Zs} ]/gu;

/** For text that a person must read exactly. Nothing is dropped, and each hidden character is shown by its code. */
export function withHiddenShown(text: string): string {
  return text.replace(HIDDEN, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}

/** For prose, where only the characters that reorder what follows them are shown by their codes. */
export function withOverridesShown(text: string): string {
  return text.replace(/[\u202a-\u202e\u2066-\u2069]/g, withHiddenShown);
}
