// The definitions of `mcp`, `mcp login` and `mcp logout`.
import type { Command } from "commander";
import type { RunFlags } from "./run.ts";

/** `mcp` has the flags of a run. `subcommand` adds a command to it, with `--set` and `--mcp-config`. */
export function addMcpCommands(
  mcp: Command,
  subcommand: (name: string, description: string) => Command,
  finish: (exitCode: number) => void,
): void {
  mcp
    .option("--cwd <directory>", "where to work (default: the current directory)")
    .action(async (flags: RunFlags) => finish(await (await import("./mcp.ts")).mcpCommand(flags)));

  // Where both have a flag of one name, commander gives its value to `mcp`.
  const SERVER = "its name in mcpServers";
  subcommand("login", "sign in to a remote MCP server, in a browser")
    .argument("<server>", SERVER)
    .option("--scope <scopes>", "the scopes to ask for, separated by spaces")
    .option("--no-browser", "only print the address to open")
    .action(async (server: string, _flags: unknown, self: Command) =>
      finish(await (await import("./mcp-login.ts")).loginCommand(server, self.optsWithGlobals())),
    );

  subcommand("logout", "remove a remote MCP server's tokens from the home")
    .argument("<server>", SERVER)
    .action(async (server: string, _flags: unknown, self: Command) =>
      finish(await (await import("./mcp-login.ts")).logoutCommand(server, self.optsWithGlobals())),
    );
}
