// A home with the memory "docs", and a model that makes whatever calls a test hands it.
import type { Session, Settings } from "../../engine/index.ts";
import { library } from "../support/library.ts";
import { type Answer, call, say, together } from "../support/strict-provider.ts";

export const read = (path: string) => call("read_file", { path });
export const write = (path: string, content: string) => call("write_file", { path, content });
export const edit = (path: string, old_text: string, new_text: string) =>
  call("edit_file", { path, old_text, new_text });

export const WRITABLE: Settings = { memories: [{ memory: "docs", access: "read_write" }] };

export async function withDocs() {
  const replies: Answer[] = [];
  const it = await library(() => replies.shift() ?? say("Done."));
  const { memories } = it.engine;
  const docs = await memories.create({ name: "docs" });
  await memories.write("docs", "guide/a.md", "alpha\nbeta\n");

  /** What the model reads of each call. */
  async function told(session: Session, ...calls: Answer[]) {
    replies.push(together(...calls));
    await session.run("the task");
    return it.results().slice(-calls.length);
  }
  const stored = async (path: string, memory = "docs") =>
    (await memories.read(memory, path)).content.toString();
  return { ...it, memories, docs, replies, told, stored };
}
