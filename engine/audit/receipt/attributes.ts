// What .gitattributes files say of a file's stored form: its line endings, and whether Git LFS holds it.
import { Minimatch } from "minimatch";
import { toText } from "../../adapters/disk/snapshot.ts";

/** A key that is present and undefined undoes an earlier line. */
type Attributes = Partial<Record<"text" | "eol" | "filter", string | boolean | undefined>>;

export interface AttributeRule {
  folder: string;
  pattern: Minimatch;
  attributes: Attributes;
}

const GLOB = { dot: true, nonegate: true, nocomment: true, nobrace: true, noext: true };

function attributeIn(word: string): [string, string | boolean | undefined] {
  if (word === "binary") return ["text", false];
  const [, sign, name = "", value = true] = /^([-!]?)([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
  return [name, sign === "" ? value : sign === "-" ? false : undefined];
}

/** `folder` is where the file lies, in bytes, ending in "/" unless it is the top. */
export function attributeRules(folder: string, file: Buffer): AttributeRule[] {
  return new TextDecoder()
    .decode(file)
    .split("\n")
    .flatMap((line) => {
      const [, quoted, plain, rest = ""] = /^\s*(?:"([^"]*)"|([^#\s]\S*))\s+(.*)$/s.exec(line) ?? [];
      const glob = quoted ?? plain;
      if (glob === undefined || glob.startsWith("[attr]")) return [];
      const pattern = new Minimatch(glob.includes("/") ? glob.replace(/^\//, "") : `**/${glob}`, GLOB);
      return { folder, pattern, attributes: Object.fromEntries(rest.trim().split(/\s+/).map(attributeIn)) };
    });
}

/** `rules` are those of the folders above the path, the outermost first. */
export function storedFormOf(
  rules: readonly AttributeRule[],
  path: string,
): "lfs" | "text" | "auto" | "exact" {
  const found: Attributes = {};
  for (const { folder, pattern, attributes } of rules)
    if (pattern.match(toText(path.slice(folder.length)))) Object.assign(found, attributes);
  if (found.filter === "lfs") return "lfs";
  if (found.text === "auto") return "auto";
  return (found.text ?? typeof found.eol === "string") === true ? "text" : "exact";
}
