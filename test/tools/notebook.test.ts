import { expect, test } from "vitest";
import { afterCalls } from "../support/commands.ts";
import { call } from "../support/strict-provider.ts";

const plot = {
  output_type: "display_data",
  data: { "image/png": "iVBO".repeat(10_000), "text/plain": ["<Figure>"] },
};
const log = { output_type: "stream", text: Array.from({ length: 500 }, (_, at) => `epoch ${at}\n`) };
const error = { output_type: "error", ename: "E", evalue: "", traceback: ["\x1b[31mKeyError\x1b[0m: 'x'"] };
const code = (source: string | string[], ...outputs: object[]) => ({ cell_type: "code", source, outputs });
const notebook = (...cells: object[]) => `${JSON.stringify({ cells, metadata: {}, nbformat: 4 }, null, 1)}\n`;
const read = (path: string, more = {}) => call("read_file", { path, ...more });
const edit = (old_text: string, new_text: string, more = {}) =>
  call("edit_file", { path: "a.ipynb", old_text, new_text, ...more });

test("a notebook is read as its cells, with a note for each plot", async () => {
  const cells = [
    { cell_type: "markdown", source: "# Sales" },
    code(["a = 1\n", "a"], plot, plot, log),
    code("b", plot, error),
  ];
  const files = { "a.ipynb": `\uFEFF${notebook(...cells)}`, "broken.ipynb": "{<<<<" };
  const { told } = await afterCalls(
    [read("a.ipynb"), read("a.ipynb", { raw: true, limit: 2 }), read("broken.ipynb")],
    { files },
  );
  expect(told[0]).toMatch(
    /markdown\]\n3\|# Sales\n4\|\[Cell 2: code\]\n5\|a = 1\n.*epoch 0.*left out.*epoch 499.*KeyError: 'x'/s,
  );
  expect(told[0]?.match(/plot or image \(image\/png\)/g)).toHaveLength(3);
  expect(told[0]).not.toContain("iVBO");
  expect(told.slice(1)).toEqual([
    expect.stringContaining('2| "cells": ['),
    expect.stringContaining("1|{<<<<"),
  ]);
});

test("an edit matches a cell as it was shown, and no change leaves the notebook invalid", async () => {
  const it = await afterCalls(
    [
      edit('a = "x"\nshow(a)', 'a = "y\\n"\n\nshow(a)'),
      edit("show", "plot"),
      edit("show", "plot", { replace_all: true }),
      edit('"nbformat": 4', '"nbformat": 4,'),
      call("write_file", { path: "a.ipynb", content: "[Cell 1: code]\na = 1\n" }),
    ],
    { files: { "a.ipynb": notebook(code(['a = "x"\n', "show(a)"], plot), code("show(b)")) } },
  );
  expect(it.told).toEqual(
    ["from cell 1", "2 times, first in cells 1, 2", "Made 2", "valid notebook", "valid notebook"].map(
      (words) => expect.stringContaining(words),
    ),
  );
  expect(it.read("a.ipynb")).toBe(notebook(code(['a = "y\\n"\n', "\n", "plot(a)"], plot), code("plot(b)")));
});
