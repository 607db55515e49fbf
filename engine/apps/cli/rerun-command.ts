// The `rerun` command and its flags.
import { type Command, Option } from "commander";
import type { RerunFlags } from "./rerun.ts";

function repeatable(flags: string, description: string): Option {
  return new Option(flags, `${description}; can be repeated`).argParser((value, earlier: string[] = []) => [
    ...earlier,
    value,
  ]);
}

export function addRerunCommand(
  command: (name: string, description: string) => Command,
  finish: (exitCode: number) => void,
): void {
  command("rerun", "play a session's replies against the real tools, and report the first call that differs")
    .argument("<session>", "an id, a unique start of one, or a name; or an exported file")
    .requiredOption("--cwd <directory>", "where to work; an empty one is filled from the first checkpoint")
    .option("--strict", "also compare each call's output")
    .option("--live", "allow the network, web_fetch, MCP servers and your tools; it can repeat a push")
    .addOption(repeatable("--laws <file>", "enforce its policies, in place of recorded ones of their names"))
    .addOption(repeatable("--set <key=value>", "a setting, in place of the recorded one"))
    .option("--name <name>", "a name to find the new session by")
    .action(async (session: string, flags: RerunFlags) =>
      finish(await (await import("./rerun.ts")).rerunCommand(session, flags)),
    );
}
