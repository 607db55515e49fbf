// The manual's links lead somewhere, and its excerpts are the source's.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/project.ts";

const read = (file: string) => fs.readFileSync(path.join(ROOT, file), "utf8");
const proseOf = (page: string) => read(page).replace(/^```.*?^```/gms, "");
const PAGES = [
  "README.md",
  ...fs.readdirSync(path.join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`),
].filter((file) => file.endsWith(".md"));

function anchorsOf(page: string): string[] {
  return [...proseOf(page).matchAll(/^#+ (.+)$/gm)].map(([, title = ""]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

function linksOf(page: string) {
  return [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, file, anchor]) => ({
    page,
    target: file ? path.join(path.dirname(page), file) : page,
    anchor,
  }));
}

test("every link leads to a file, and to a heading in it", () => {
  const broken = PAGES.flatMap(linksOf).filter(
    ({ target, anchor }) =>
      !fs.existsSync(path.join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test("the README links to every page", () => {
  const linked = ["README.md", ...linksOf("README.md").map(({ target }) => target)];
  expect(PAGES.filter((page) => !linked.includes(page))).toEqual([]);
});

test("the worked rule is shown as it is in the source", () => {
  const excerpts = [
    ...read("docs/internals/adding-a-rule.md").matchAll(/^```\w*\n(?:\/\/|#) (\S+)\n(.*?)^```/gms),
  ];
  expect(excerpts).toHaveLength(4);
  for (const [, file = "", excerpt] of excerpts) expect(read(file)).toContain(excerpt);
});

test("the CI script is shown as it is", () => {
  expect(read("docs/guides/headless.md")).toContain(read("docs/examples/ci/fix.sh"));
});
