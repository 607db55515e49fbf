// Finds elements in a parsed page.
import { HTMLElement } from "node-html-parser";

export const tagOf = (element: HTMLElement) => element.rawTagName?.toLowerCase() ?? "";

export function childrenOf(element: HTMLElement, ...names: string[]): HTMLElement[] {
  const elements = element.childNodes.filter((node) => node instanceof HTMLElement);
  return elements.filter((child) => names.includes(tagOf(child)));
}

/** The parser's own search takes time quadratic in the number of siblings. */
export function descendantsOf(element: HTMLElement, ...names: string[]): HTMLElement[] {
  return element.childNodes.flatMap((child) => {
    if (!(child instanceof HTMLElement)) return [];
    return [...(names.includes(tagOf(child)) ? [child] : []), ...descendantsOf(child, ...names)];
  });
}
