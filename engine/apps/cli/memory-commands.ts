// The commands under `memory`, and their flags.
import type { Command } from "commander";
import type { CreateFlags, ListFlags } from "./memory.ts";
import type { JsonFlag } from "./sessions.ts";

const MEMORY = "an id, a name, agent:NAME or user:NAME";
const PATH = "a path within the memory";

/** `command` adds one under `memory`. */
export function addMemoryCommands(
  command: (name: string, description: string) => Command,
  finish: (exitCode: number) => void,
): void {
  const load = () => import("./memory.ts");

  command("create", "create an empty memory")
    .argument("<name>", "a name to find it by")
    .option("--description <text>", "what it is for")
    .action(async (name: string, flags: CreateFlags) =>
      finish(await (await load()).createMemory(name, flags)),
    );

  command("list", "list the memories, oldest first, or the files of one")
    .argument("[memory]", MEMORY)
    .option("--archived", "include the archived ones")
    .action(async (name: string | undefined, flags: ListFlags) =>
      finish(await (await load()).listMemories(name, flags)),
    );

  command("put", "create or replace a file")
    .argument("<memory>", MEMORY)
    .argument("<path>", PATH)
    .argument("[file]", "where its content is; by default stdin")
    .action(async (name: string, path: string, file: string | undefined, flags: JsonFlag) =>
      finish(await (await load()).putMemoryFile(name, path, file, flags)),
    );

  for (const [verb, action, description] of [
    ["get", "getMemoryFile", "write a file's content to stdout"],
    ["remove", "removeMemoryFile", "remove a file, or a folder with all that it holds"],
  ] as const) {
    command(verb, description)
      .argument("<memory>", MEMORY)
      .argument("<path>", PATH)
      .action(async (name: string, path: string, flags: JsonFlag) =>
        finish(await (await load())[action](name, path, flags)),
      );
  }

  for (const [verb, description] of [
    ["archive", "close a memory to everyone, and keep its files"],
    ["restore", "open an archived memory again"],
    ["delete", "remove a memory and its files for good"],
  ] as const) {
    command(verb, description)
      .argument("<memory>", MEMORY)
      .action(async (name: string, flags: JsonFlag) =>
        finish(await (await load()).changeMemoryStatus(verb, name, flags)),
      );
  }
}
