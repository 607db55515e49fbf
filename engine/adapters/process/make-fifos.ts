// Creates named pipes, which Node cannot do itself.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { privateMode } from "../../../model/hosting/access.ts";
import { systemFirstPath } from "./system-path.ts";

export async function makeFifos(folder: string, names: readonly string[]): Promise<void> {
  const child = spawn("mkfifo", ["-m", privateMode("file").toString(8), ...names], {
    cwd: folder,
    env: { PATH: systemFirstPath() },
    stdio: ["ignore", "ignore", "pipe"],
    // In the engine's process group, a hang-up that the engine ignores would kill it and fail the command.
    detached: true,
  });
  let errors = "";
  child.stderr?.on("data", (chunk: Buffer) => (errors += chunk));
  const [code, signal] = await once(child, "close");
  if (code !== 0) throw new Error(`mkfifo ended with ${code ?? signal}: ${errors.trim()}`);
}
