// The flags that choose among the stored sessions.
import type { Command } from "commander";
import type { SessionFilter } from "../../session/listing.ts";
import { millisecondsIn } from "./age.ts";

export interface FilterFlags {
  status?: string;
  since?: string;
  cwd?: string;
  model?: string;
}

export function withFilterFlags(command: Command): Command {
  return command
    .option("--status <statuses>", "only sessions with one of these, such as failed,limit")
    .option("--since <age>", "only sessions that were active within this time, such as 7d")
    .option("--cwd <directory>", "only sessions that work there or below")
    .option("--model <text>", "only sessions whose model's name holds this");
}

export function filterOf({ status, since, cwd, model }: FilterFlags): SessionFilter {
  const age = since === undefined ? undefined : millisecondsIn("--since", since);
  return {
    status: status?.split(",").map((each) => each.trim()),
    since: age === undefined ? undefined : new Date(Math.max(Date.now() - age, 0)),
    cwd,
    model,
  };
}
