import * as z from "zod";
import { NO_OWN_TRUNCATION } from "../../../model/output/truncation.ts";
import { counted } from "../../base/text.ts";
import { specOf, type Tool, validated } from "../../core/tool.ts";
import type { FileServices } from "./context.ts";
import { writeWholeFile } from "./edit/change.ts";
import { reportChange } from "./resolve.ts";

const Input = z.object({ path: z.string().min(1), content: z.string() });

const DESCRIPTION =
  "Create a file, with its folders, or replace all of its content, keeping its encoding and line ends. " +
  "Refused if the file changed since you saw it.";

export const writeFile: Tool<FileServices> = {
  spec: specOf("write_file", DESCRIPTION, Input),
  traits: {
    name: "write_file",
    replay: "unsafe",
    readOnly: false,
    detaches: false,
    truncation: NO_OWN_TRUNCATION,
  },

  async run(input, context) {
    const { path, content } = await validated(Input, input);
    const { file, hash, bytes, kept } = await writeWholeFile(path, content, context);
    reportChange(file, hash, context);
    const keeping = kept.length === 0 ? "" : `, keeping its ${kept.join(" and ")}`;
    context.output(`Wrote ${counted(bytes, "byte")} to ${path}${keeping}. Hash: ${hash}`);
    return null;
  },
};
