// The part of turndown that markdown.ts uses. The published types need the browser's DOM library.
declare module "turndown" {
  export interface DomElement {
    nodeName: string;
    textContent: string;
    parentNode: DomElement;
    childNodes: ArrayLike<DomElement>;
    children: ArrayLike<DomElement>;
    firstElementChild: DomElement | null;
    getAttribute(name: string): string | null;
    getElementsByTagName(name: string): ArrayLike<DomElement>;
    querySelector(selector: string): DomElement | undefined;
  }

  interface Rule {
    filter: string | string[];
    /** `content` is the Markdown of the element's children. */
    replacement(content: string, element: DomElement): string;
  }

  export default class TurndownService {
    constructor(options: { hr: string; br: string });
    escape: (text: string) => string;
    addRule(name: string, rule: Rule): this;
    remove(tags: string[]): this;
    turndown(html: string): string;
  }
}
