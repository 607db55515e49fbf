// The manual's links and paths lead somewhere, and its excerpts are the source's.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { Settings } from "../../engine/base/settings/schema.ts";
import { ROOT } from "../support/project.ts";

const read = (file: string) => fs.readFileSync(path.join(ROOT, file), "utf8");
const exists = (file: string) => fs.existsSync(path.join(ROOT, file));
const INDEX = "docs/README.md";
/** In prose and in code blocks. Of a pattern such as `model/*.ts`, it takes the folder. */
const SOURCE_PATH =
  /(?<![\w./~-])(?:engine|model|laws|proofs|bridge|test|docs|\.tools|\.ci)\/(?:[\w./-]*[\w/])?/g;
const PLACEHOLDER = /\b(FOLDER|NAME)\b/;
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
  const broken = [...PAGES, "CHANGELOG.md"]
    .flatMap(linksOf)
    .filter(({ target, anchor }) => !exists(target) || (anchor && !anchorsOf(target).includes(anchor)));
  expect(broken).toEqual([]);
});

test("every path of the repository that a page names exists", () => {
  const named = PAGES.flatMap((page) =>
    [...read(page).matchAll(SOURCE_PATH)].map(([file]) => ({ page, file })),
  );
  expect(named.length).toBeGreaterThan(20);
  expect(named.filter(({ file }) => !PLACEHOLDER.test(file) && !exists(file))).toEqual([]);
});

test("the index links to every page", () => {
  const linked = ["README.md", INDEX, ...linksOf(INDEX).map(({ target }) => target)];
  expect(PAGES.filter((page) => !linked.includes(page))).toEqual([]);
});

test("the worked rule is shown as it is in the source", () => {
  const excerpts = [
    ...read("docs/internals/adding-a-rule.md").matchAll(/^```\w*\n(?:\/\/|#) (\S+)\n(.*?)^```/gms),
  ];
  expect(excerpts).toHaveLength(4);
  for (const [, file = "", excerpt] of excerpts) expect(read(file)).toContain(excerpt);
});

test.each([
  ["guides/headless.md", "ci/fix.sh"],
  ["guides/github-action.md", "ci/workflow.yml"],
  ["guides/headless.md", "ci/check.sh"],
  ["guides/audit.md", "audit/no-edits.ts"],
  ["guides/adding-a-law.md", "laws/first-try.ts"],
  ["guides/adding-a-law.md", "laws/traces.ts"],
  ["guides/library.md", "library/main.ts"],
  ["guides/library.md", "library/tools.ts"],
  ["reference/subagents.md", "blueprints/reviewer.ts"],
])("%s shows %s as it is", (page, example) => {
  expect(read(`docs/${page}`)).toContain(read(`docs/examples/${example}`));
});

test("the page of settings names every setting", () => {
  const page = read("docs/reference/settings.md");
  expect(Object.keys(Settings.shape).filter((key) => !page.includes(`\`${key}\``))).toEqual([]);
});
