import { hash } from "node:crypto";
import * as fs from "node:fs/promises";
import { dirname } from "node:path";
import * as z from "zod";
import { NO_OWN_TRUNCATION } from "../../model/truncation.ts";
import { counted } from "../text.ts";
import { findFile, reportChange } from "./files.ts";
import { specOf, type Tool, validated } from "./tool.ts";

const Input = z.object({ path: z.string().min(1), content: z.string() });

export const writeFile: Tool = {
  spec: specOf("write_file", "Create a file, with its folders, or replace all of its content.", Input),
  traits: {
    name: "write_file",
    replay: "unsafe",
    readOnly: false,
    detaches: false,
    truncation: NO_OWN_TRUNCATION,
  },

  async run(input, context) {
    const { path, content } = await validated(Input, input);
    const file = findFile("write", path, context);
    await fs.mkdir(dirname(file.real), { recursive: true });
    await fs.writeFile(file.real, content);
    reportChange(file, `sha256:${hash("sha256", content)}`, context);
    context.output(`Wrote ${counted(Buffer.byteLength(content), "byte")} to ${path}.`);
    return null;
  },
};
