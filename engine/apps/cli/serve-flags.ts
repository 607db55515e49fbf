// The flags of `serve`, `worker` and `ui`.
import { type Command, InvalidArgumentError } from "commander";
import { DEFAULT_LIMITS, type ServerLimits } from "../server/limits.ts";

export interface ServeFlags extends ServerLimits {
  socket?: string;
  port?: number;
  host?: string;
  allowHost?: string[];
  model?: string;
  systemPrompt?: string;
  set?: string[];
  laws?: string[];
  mcpConfig?: string[];
  json?: boolean;
}

export type WorkerFlags = Pick<ServeFlags, "idleMs" | "stopMs" | "maxSessions" | "laws" | "json">;

export type UiFlags = Pick<ServeFlags, "port" | "host" | "allowHost" | "json">;

/** A longer timer would fire at once. */
const LONGEST_MS = 2 ** 31 - 1;

function between(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}`);
  };
}

const count = between(1, 1_000_000);

const add = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function withHostFlags(command: Command): Command {
  return command
    .option("--host <address>", "the address of that port (default: 127.0.0.1)")
    .option(
      "--allow-host <name>",
      "a host name that the console answers to, as behind a proxy; can be repeated",
      add,
    );
}

export function withUiFlags(command: Command): Command {
  return withHostFlags(
    command.option("--port <n>", "where to listen (default: a free port)", between(0, 65_535)),
  );
}

export function withLawsFlag(command: Command): Command {
  return command.option("--laws <file>", "enforce the policies that this file exports; can be repeated", add);
}

export function withSystemPromptFlag(command: Command): Command {
  return command.option(
    "--system-prompt <text>",
    "replace the built-in guidance; AGENTS.md and skills still follow it",
  );
}

export function withWorkerFlags(command: Command): Command {
  const { idleMs, stopMs, maxSessions } = DEFAULT_LIMITS;
  return withLawsFlag(command)
    .option("--idle-ms <ms>", "unload a session that has been idle this long", between(0, LONGEST_MS), idleMs)
    .option("--stop-ms <ms>", "after a signal, how long commands have to end", between(0, LONGEST_MS), stopMs)
    .option("--max-sessions <n>", "sessions loaded at once", count, maxSessions);
}

export function withServeFlags(command: Command): Command {
  withSystemPromptFlag(command);
  const { requestMs, maxConnections, maxBodyBytes, maxRate } = DEFAULT_LIMITS;
  withWorkerFlags(command)
    .option("--socket <path>", "where to listen (default: one for this home, in $TMPDIR/lawful-UID/)")
    .option(
      "--port <n>",
      "also listen on TCP, for callers with LAWFUL_API_KEY; 0 picks a port",
      between(0, 65_535),
    );
  return withHostFlags(command)
    .option("--request-ms <ms>", "how long a request may take to arrive", between(100, LONGEST_MS), requestMs)
    .option(
      "--max-connections <n>",
      "open connections, on the socket and the port each",
      count,
      maxConnections,
    )
    .option("--max-body-bytes <n>", "the largest request body", between(1, 2 ** 28), maxBodyBytes)
    .option("--max-rate <n>", "requests a second", count, maxRate);
}
