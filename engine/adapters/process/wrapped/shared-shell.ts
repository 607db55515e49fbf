// Runs a session's commands in one long-lived wrapper on this machine, so that they share /tmp and localhost.
import { closeSync, existsSync, rmSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { makePrivateFolder, shimsFolder } from "../../../base/home.ts";
import { packageUrl } from "../../../base/package.ts";
import { resolveRealPath } from "../../../base/real-path.ts";
import { SandboxConnection } from "../../sandbox/connection.ts";
import { PipePool } from "../../sandbox/pipes.ts";
import type { Command, CommandEnd } from "../command.ts";
import { readFifo } from "../output-pipe.ts";
import type { ShellOptions } from "../transport.ts";

export class SharedShell {
  readonly #options: ShellOptions;
  #shared: { connection: SandboxConnection; pipes: PipePool } | undefined;
  #running = 0;
  /** The wrapper ends once its leftovers have, and no command runs. */
  #isEnding = false;

  constructor(options: ShellOptions) {
    this.#options = options;
  }

  get #control(): string {
    return path.join(resolveRealPath(this.#options.folder), "pipes");
  }

  #start(): { connection: SandboxConnection; pipes: PipePool } {
    const control = this.#control;
    rmSync(control, { recursive: true, force: true });
    makePrivateFolder(control);
    const helper = [process.execPath, fileURLToPath(packageUrl("dist/sandbox-helper.cjs"))] as const;
    const shims = [shimsFolder(resolveRealPath(this.#options.folder))].filter(existsSync);
    const { argv, cwd, env } = this.#options.transport.launch([...helper], {}, [
      ...helper,
      control,
      ...shims,
    ]);
    const [program, ...args] = argv;
    const setup = { restrictions: null, cwd: resolveRealPath(cwd), env, folders: [], links: [], proxy: null };
    const flags = ["--info-fd", "3", ...(env.PATH ? ["--setenv", "PATH", env.PATH] : [])];
    const connection = new SandboxConnection([program, ...flags, ...args], true, () => setup);
    return { connection, pipes: new PipePool(control) };
  }

  async run({ text, prelude, onOutput, stop, force }: Command): Promise<CommandEnd> {
    if (this.#shared === undefined || this.#shared.connection.hasEnded) this.#shared = this.#start();
    const { connection, pipes } = this.#shared;
    this.#isEnding = false;
    this.#running += 1;
    try {
      const [, output] = await Promise.all([connection.ready, pipes.take()]);
      if (stop.aborted) return { code: null, signal: null, leftovers: [] };
      const pipe = readFifo(output, onOutput);
      try {
        return await connection.request({ type: "run", text, prelude, output }, stop, force);
      } finally {
        pipe.finish();
        closeSync(pipe.writeEnd);
        rmSync(output, { force: true });
      }
    } finally {
      this.#running -= 1;
      await this.#endIfUnused();
    }
  }

  async #endIfUnused(): Promise<void> {
    if (!this.#isEnding || this.#running > 0 || this.#shared === undefined) return;
    const { connection } = this.#shared;
    this.#shared = undefined;
    rmSync(this.#control, { recursive: true, force: true });
    await connection.end();
  }

  async endLeftovers(force: AbortSignal): Promise<void> {
    // A wrapper that is lost has no leftovers.
    await this.#shared?.connection.request({ type: "end_leftovers" }, null, force).catch(() => {});
    this.#isEnding = true;
    await this.#endIfUnused();
  }
}
