// A user's file may run without a type checker, so each factory checks what it is given.

export function expectTexts(list: readonly string[], example: string): void {
  if (!Array.isArray(list) || list.some((item) => typeof item !== "string" || item.trim() === ""))
    throw new Error(`${example.replace(/\(.*/, "")} takes a list of texts, as in ${example}`);
}
