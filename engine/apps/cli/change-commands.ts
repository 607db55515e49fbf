// The commands about a session's changes to files, and their flags.
import type { Command } from "commander";
import type { DiffFlags, UndoFlags } from "./changes.ts";
import type { JsonFlag } from "./sessions.ts";

const SESSION = "an id, a unique start of one, or a name";

export function addChangeCommands(
  command: (name: string, description: string) => Command,
  finish: (exitCode: number) => void,
): void {
  const load = () => import("./changes.ts");

  command("diff", "print what a session changed in its files, as a patch that git apply takes")
    .argument("<session>", `${SESSION}; or a file from export --changes`)
    .option("--from <sequence>", "only the changes after this event")
    .option("--to <sequence>", "only the changes up to this event")
    .action(async (session: string, flags: DiffFlags) =>
      finish(await (await load()).diffCommand(session, flags)),
    );

  command("blame", "print the call that wrote each line of a file")
    .argument("<session>", `${SESSION}; or a file from export --changes`)
    .argument("<path>", "from the session's directory, or absolute")
    .action(async (session: string, path: string, flags: JsonFlag) =>
      finish(await (await load()).blameCommand(session, path, flags)),
    );

  command("undo", "take back a session's changes to files; the conversation stays")
    .argument("<session>", SESSION)
    .option("--to <sequence>", "keep the changes up to this event (default: none)")
    .option("--force", "also replace what someone else has changed since; that can be undone too")
    .action(async (session: string, flags: UndoFlags) =>
      finish(await (await load()).undoCommand(session, flags)),
    );
}
