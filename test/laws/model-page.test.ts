import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import * as model from "../../model/index.ts";
import { ROOT } from "../support/project.ts";

const page = readFileSync(path.join(ROOT, "docs/reference/model.md"), "utf8");
const rows = [...page.matchAll(/^\| \[`(\w+)`\]\((\S+)\) \| (.*) \|$/gm)];

test("the page of lawful/model lists exactly what it exports", () => {
  expect(rows.map(([, name]) => name).sort()).toEqual(Object.keys(model).sort());
});

test("it links each export to its file, and gives each function's parameters", async () => {
  for (const [, name, link, text] of rows) {
    const value = (await import(path.join(ROOT, "docs/reference", link)))[name];
    expect(value, name).toBe(Reflect.get(model, name));
    const parameters = /^`\((.*?)\)`/.exec(text)?.[1].split(",");
    expect(parameters?.length, name).toBe(typeof value === "function" ? value.length : undefined);
  }
});
