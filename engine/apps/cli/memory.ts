// `memory create`, `list`, `put`, `get`, `remove`, `archive`, `restore` and `delete`.
import { createReadStream } from "node:fs";
import { MAX_MEMORY_FILE_BYTES } from "../../../model/permissions/memory.ts";
import { badInput, messageOf } from "../../base/errors.ts";
import { counted, oneLine } from "../../base/text.ts";
import type { MemoryFileInfo, MemoryInfo } from "../../features/memories/info.ts";
import type { Memories } from "../../features/memories/memories.ts";
import { print, printJson, printStderr } from "./output.ts";
import { type JsonFlag, withEngine } from "./sessions.ts";

export interface CreateFlags extends JsonFlag {
  description?: string;
}

export interface ListFlags extends JsonFlag {
  archived?: boolean;
}

function withMemories(act: (memories: Memories) => Promise<void>): Promise<number> {
  return withEngine(({ memories }) => act(memories).then(() => 0));
}

function showMemory(memory: Omit<MemoryInfo, "status"> & { status: string }, { json }: JsonFlag): void {
  const { id, name, status, size_bytes, description } = memory;
  if (json) printJson({ type: "memory", ...memory });
  else
    print([id, name, status, counted(size_bytes, "byte"), oneLine(description ?? "")].join("  ").trimEnd());
}

function showFile(file: MemoryFileInfo, { json }: JsonFlag): void {
  if (json) printJson({ type: "memory_file", ...file });
  else print(file.is_directory ? `${file.path}/` : `${file.path}  ${counted(file.size_bytes, "byte")}`);
}

/** Stops reading just past the size limit, so that the store refuses the file. */
async function contentFrom(file: string | undefined): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of file === undefined || file === "-" ? process.stdin : createReadStream(file)) {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > MAX_MEMORY_FILE_BYTES) break;
    }
  } catch (error) {
    throw badInput(`cannot read ${file ?? "stdin"} (${messageOf(error)}); name a file that you can read`);
  }
  return Buffer.concat(chunks);
}

export function createMemory(name: string, flags: CreateFlags): Promise<number> {
  return withMemories(async (memories) =>
    showMemory(await memories.create({ name, description: flags.description }), flags),
  );
}

export function listMemories(memory: string | undefined, flags: ListFlags): Promise<number> {
  return withMemories(async (memories) => {
    if (memory !== undefined) {
      for (const file of await memories.files(memory)) showFile(file, flags);
      return;
    }
    const all = await memories.list({ includeArchived: flags.archived });
    if (all.length === 0 && !flags.json)
      printStderr('There are no memories. "lawful memory create" makes one.');
    for (const each of all) showMemory(each, flags);
  });
}

export function putMemoryFile(
  memory: string,
  path: string,
  file: string | undefined,
  flags: JsonFlag,
): Promise<number> {
  return withMemories(async (memories) =>
    showFile(await memories.write(memory, path, await contentFrom(file)), flags),
  );
}

export function getMemoryFile(memory: string, path: string, { json }: JsonFlag): Promise<number> {
  return withMemories(async (memories) => {
    const { content, ...file } = await memories.read(memory, path);
    if (file.is_directory) throw badInput(`${file.path} is a folder; "lawful memory list" shows its files`);
    if (json) printJson({ type: "memory_file", ...file, base64: content.toString("base64") });
    // A model may have written it, so a terminal gets no control sequence from it.
    else if (process.stdout.isTTY) print(content.toString().replace(/\n$/, ""));
    else process.stdout.write(content);
  });
}

export function removeMemoryFile(memory: string, path: string, { json }: JsonFlag): Promise<number> {
  return withMemories(async (memories) => {
    await memories.remove(memory, path);
    if (json) printJson({ type: "memory_file_removed", memory, path });
  });
}

export function changeMemoryStatus(
  verb: "archive" | "restore" | "delete",
  name: string,
  flags: JsonFlag,
): Promise<number> {
  return withMemories(async (memories) => {
    const memory = await memories.get(name);
    if (verb === "delete") {
      await memories.delete(memory.id);
      showMemory({ ...memory, status: "deleted" }, flags);
    } else {
      showMemory(
        await memories.update(memory.id, { status: verb === "archive" ? "archived" : "active" }),
        flags,
      );
    }
  });
}
