import { statSync } from "node:fs";
import { match } from "ts-pattern";
import { type CwdFound, cwdVerdict } from "../../model/hosting/access.ts";

function inspect(cwd: string | undefined): CwdFound {
  if (!cwd) return "unnamed";
  try {
    return statSync(cwd).isDirectory() ? "directory" : "not_directory";
  } catch {
    return "missing";
  }
}

/** Why work cannot be done in `cwd`, or null if it can. */
export function directoryProblem(cwd: string | undefined): string | null {
  return match(cwdVerdict(inspect(cwd)))
    .with("open", () => null)
    .with("needs_name", () => "a session needs a working directory")
    .with("gone", () => `the working directory ${cwd} does not exist`)
    .with("not_directory", () => `the working directory ${cwd} is not a directory`)
    .exhaustive();
}
