// Writes a parsed page as Markdown for a model to read, so nothing is escaped or padded for a renderer.
import { HTMLElement, type Node, parse } from "node-html-parser";
import { oneLine } from "../../base/text.ts";
import { around, block, fenceFor, inlineCode, joined } from "./spacing.ts";
import { childrenOf, descendantsOf, tagOf } from "./tree.ts";

/** Below this, elements give only their text. It bounds how often nested lists and quotes are indented. */
const MAX_DEPTH = 100;
const MAX_LINK_LENGTH = 2000;

const tags = (names: string) => new Set(names.split(" "));
const DROPPED = tags("template svg iframe canvas title select datalist");
const BLOCKS = tags(
  "address article aside body caption center dd details dialog div dl dt fieldset figcaption figure " +
    "footer form header legend li main nav p section summary td th tr",
);
const MARKS = new Map(Object.entries({ b: "**", strong: "**", i: "_", em: "_", s: "~~", del: "~~" }));

interface Place {
  base: URL;
  depth: number;
}

const deeper = (place: Place): Place => ({ ...place, depth: place.depth + 1 });

/** Some highlighters put each line in a div. */
function codeIn(node: Node): string {
  if (!(node instanceof HTMLElement)) return node.text;
  const code = node.childNodes.map(codeIn).join("");
  return ["br", "div"].includes(tagOf(node)) && !code.endsWith("\n") ? `${code}\n` : code;
}

function codeBlock(pre: HTMLElement): string {
  const classes = [pre, ...childrenOf(pre, "code")].map((element) => element.getAttribute("class"));
  const language = /\blang(?:uage)?-([\w+#-]+)/.exec(classes.join(" "))?.[1] ?? "";
  const code = codeIn(pre)
    .replace(/^\r?\n/, "")
    .trimEnd();
  const fence = fenceFor(code, 3);
  return code === "" ? "" : block(`${fence}${language}\n${code}\n${fence}`);
}

/** Null for what leads nowhere else: a place on this page, a script, inline data. */
function linkTarget(reference: string | undefined, base: URL): string | null {
  if (!reference || reference.startsWith("#") || !URL.canParse(reference, base.href)) return null;
  const { href, protocol } = new URL(reference, base);
  if (!["http:", "https:", "mailto:"].includes(protocol) || href.length > MAX_LINK_LENGTH) return null;
  return href.replaceAll("(", "%28").replaceAll(")", "%29");
}

function list(element: HTMLElement, place: Place): string {
  let number = Number.parseInt(element.getAttribute("start") ?? "", 10) || 1;
  const items = element.childNodes.map((child) => {
    const text = written(child, deeper(place)).trim();
    if (text === "") return "";
    const isItem = child instanceof HTMLElement && tagOf(child) === "li";
    const bullet = () => (tagOf(element) === "ol" ? `${number++}. ` : "- ");
    const marker = isItem ? bullet() : "  ";
    return `${marker}${text.replace(/\n(?=.)/g, `\n${" ".repeat(marker.length)}`)}\n`;
  });
  const isNested = element.parentNode !== null && tagOf(element.parentNode) === "li";
  return isNested ? `\n${items.join("")}` : block(items.join(""));
}

/** A table that lays out a page, or whose rows are broken, is read as running text. */
function table(element: HTMLElement, place: Place): string {
  const sections = [element, ...childrenOf(element, "thead", "tbody", "tfoot")];
  const rows = sections
    .flatMap((section) => childrenOf(section, "tr"))
    .map((row) => childrenOf(row, "td", "th"));
  const holdsOnlyItsCells = descendantsOf(element, "td", "th", "pre").length === rows.flat().length;
  if (!holdsOnlyItsCells || rows.every((cells) => cells.length < 2)) return block(inside(element, place));

  const cellOf = (cell: HTMLElement) => oneLine(inside(cell, deeper(place))).replaceAll("|", "\\|");
  const [header, ...rest] = rows.map((cells) => `| ${cells.map(cellOf).join(" | ")} |`);
  const rule = `|${"---|".repeat(rows.reduce((most, cells) => Math.max(most, cells.length), 0))}`;
  const captions = childrenOf(element, "caption").map((caption) => written(caption, deeper(place)));
  return joined([...captions, block([header, rule, ...rest].join("\n"))]);
}

function inside(element: HTMLElement, place: Place): string {
  return joined(element.childNodes.map((child) => written(child, deeper(place))));
}

function written(node: Node, place: Place): string {
  if (!(node instanceof HTMLElement)) return node.text.replace(/\s+/g, " ");
  const tag = tagOf(node);
  if (DROPPED.has(tag)) return "";
  if (place.depth > MAX_DEPTH) return ` ${oneLine(node.text)} `;

  switch (tag) {
    case "br":
      return "\n";
    case "hr":
      return block("---");
    case "pre":
      return codeBlock(node);
    case "code":
      return around(node.text.replace(/\s+/g, " "), inlineCode);
    case "ul":
    case "ol":
      return list(node, place);
    case "table":
      return table(node, place);
    case "blockquote":
      return block(around(inside(node, place), (quote) => quote.replace(/^/gm, "> ")));
    case "img": {
      const source = linkTarget(node.getAttribute("src"), place.base);
      const description = oneLine(node.getAttribute("alt") ?? "");
      return source === null ? description : `![${description}](${source})`;
    }
    case "a": {
      const target = linkTarget(node.getAttribute("href"), place.base);
      const text = inside(node, place);
      return target === null ? text : around(text, (label) => `[${oneLine(label)}](${target})`);
    }
  }

  const text = inside(node, place);
  const mark = MARKS.get(tag);
  if (mark !== undefined) return around(text, (inner) => `${mark}${inner}${mark}`);
  if (/^h[1-6]$/.test(tag))
    return block(around(text, (title) => `${"#".repeat(Number(tag[1]))} ${oneLine(title)}`));
  return BLOCKS.has(tag) ? block(text) : text;
}

/** `html` holds no scripts, styles or comments. */
export function markdownOf(html: string, url: URL): string {
  // A parse that the time limit stopped leaves its position in the parser. This one clears it.
  parse("");
  const root = parse(html, { lowerCaseTagName: true, fixNestedATags: true, blockTextElements: {} });
  const base = new URL(linkTarget(descendantsOf(root, "base")[0]?.getAttribute("href"), url) ?? url);
  const title = oneLine(descendantsOf(root, "title")[0]?.text ?? "");
  return joined([title && block(`Title: ${title}`), inside(root, { base, depth: 0 })]).trim();
}
