// Converts a page to Markdown with turndown. A model reads the result, so nothing is escaped or padded for a renderer.
import TurndownService, { type DomElement } from "turndown";
import { oneLine } from "../../base/text.ts";

const MAX_LINK_LENGTH = 2000;
const DROPPED = ["template", "svg", "iframe", "canvas", "select", "datalist"];
/** turndown treats these as inline elements. */
const MORE_BLOCKS = ["caption", "details", "dialog", "legend", "summary"];

const block = (text: string) => `\n\n${text}\n\n`;

/** Some highlighters put each line in a div. */
function codeText(node: DomElement): string {
  if (node.nodeName === "#text") return node.textContent;
  const code = Array.from(node.childNodes, codeText).join("");
  return ["BR", "DIV"].includes(node.nodeName) && !code.endsWith("\n") ? `${code}\n` : code;
}

function codeBlock(pre: DomElement): string {
  const classes = [pre, pre.firstElementChild].map((element) => element?.getAttribute("class"));
  const language = /\blang(?:uage)?-([\w+#-]+)/.exec(classes.join(" "))?.[1] ?? "";
  const code = codeText(pre).trimEnd();
  const longestRun = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longestRun + 1);
  return block(`${fence}${language}\n${code}\n${fence}`);
}

/** Null for a link that is of no use to a model: an anchor on this page, a script, inline data. */
function linkTarget(reference: string | null, base: string): string | null {
  if (!reference || reference.startsWith("#") || !URL.canParse(reference, base)) return null;
  const { href, protocol } = new URL(reference, base);
  if (!["http:", "https:", "mailto:"].includes(protocol) || href.length > MAX_LINK_LENGTH) return null;
  return href.replaceAll("(", "%28").replaceAll(")", "%29");
}

/** turndown's own rule pads each marker, and searches the whole list for each item's number. */
function addListRules(service: TurndownService): void {
  const lastNumbers = new Map<DomElement, number>();
  const markerIn = (list: DomElement): string => {
    if (list.nodeName !== "OL") return "- ";
    const last = lastNumbers.get(list);
    const number = last === undefined ? Number.parseInt(list.getAttribute("start") ?? "", 10) || 1 : last + 1;
    lastNumbers.set(list, number);
    return `${number}. `;
  };
  service.addRule("list", {
    filter: ["ul", "ol"],
    replacement: (items, { parentNode }) =>
      parentNode.nodeName === "LI" ? `\n${items.trim()}\n` : block(items),
  });
  service.addRule("listItem", {
    filter: "li",
    replacement(content, item) {
      const marker = markerIn(item.parentNode);
      return `\n${marker}${content.trim().replace(/\n(?=.)/g, `\n${" ".repeat(marker.length)}`)}\n`;
    },
  });
}

/** turndown's GFM plugin throws on an empty table, leaves one without a header as HTML, and does not escape "|". */
function addTableRules(service: TurndownService): void {
  const cellTexts = new Map<DomElement, string>();
  service.addRule("cell", {
    filter: ["td", "th"],
    replacement(content, cell) {
      cellTexts.set(cell, content);
      return block(content);
    },
  });
  service.addRule("table", {
    filter: "table",
    replacement(content, table) {
      const rows = Array.from(table.getElementsByTagName("tr"), (row) => Array.from(row.children));
      const width = rows.reduce((most, cells) => Math.max(most, cells.length), 0);
      // A table that only lays out the page is written as paragraphs.
      if (width < 2 || table.querySelector("table, pre")) return block(content);

      const textOf = (cell: DomElement) => oneLine(cellTexts.get(cell) ?? "").replaceAll("|", "\\|");
      const [header, ...body] = rows.map((cells) => `| ${cells.map(textOf).join(" | ")} |`);
      const caption = oneLine(table.querySelector("caption")?.textContent ?? "");
      return block(`${caption}\n\n${[header, `|${"---|".repeat(width)}`, ...body].join("\n")}`);
    },
  });
}

function addLinkRules(service: TurndownService, url: URL): void {
  let base: string | null = null;
  const targetOf = (element: DomElement, attribute: string) =>
    linkTarget(element.getAttribute(attribute), base ?? url.href);
  service.addRule("base", {
    filter: "base",
    replacement(_, element) {
      base ??= targetOf(element, "href");
      return "";
    },
  });
  service.addRule("link", {
    filter: "a",
    replacement(content, link) {
      const [label, target] = [oneLine(content), targetOf(link, "href")];
      return label === "" || target === null ? content : `[${label}](${target})`;
    },
  });
  service.addRule("image", {
    filter: "img",
    replacement(_, image) {
      const [description, source] = [oneLine(image.getAttribute("alt") ?? ""), targetOf(image, "src")];
      return source === null ? description : `![${description}](${source})`;
    },
  });
}

/** `html` holds no scripts, styles or comments. */
export function htmlToMarkdown(html: string, url: URL): string {
  const service = new TurndownService({ hr: "---", br: "" });
  service.escape = (text) => text;
  service.remove(DROPPED);
  let title: string | undefined;
  service.addRule("title", {
    filter: "title",
    replacement(text, { nodeName }) {
      // An SVG's <title> has a lower-case name.
      if (nodeName === "TITLE") title ??= `Title: ${oneLine(text)}`;
      return "";
    },
  });
  service.addRule("heading", {
    filter: ["h1", "h2", "h3", "h4", "h5", "h6"],
    replacement: (text, { nodeName }) => block(`${"#".repeat(Number(nodeName[1]))} ${oneLine(text)}`),
  });
  service.addRule("block", { filter: MORE_BLOCKS, replacement: block });
  service.addRule("deleted", { filter: ["s", "del"], replacement: (text) => `~~${text}~~` });
  service.addRule("codeBlock", { filter: "pre", replacement: (_, pre) => codeBlock(pre) });
  addListRules(service);
  addTableRules(service);
  addLinkRules(service, url);
  // The parser would keep the content of <noscript> as raw HTML. Without the <wbr>, a <frameset> would replace
  // the element that turndown wraps the page in.
  const body = service.turndown(`<wbr>${html.replace(/<\/?noscript\b[^<>]*>/gi, "")}`);
  return `${title ?? ""}\n\n${body.trim()}`.trim();
}
