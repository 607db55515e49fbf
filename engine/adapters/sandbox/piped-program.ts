// A program in the sandbox with its three streams, such as the Python kernel, in the shape of a child process.
import { EventEmitter } from "node:events";
import { closeSync, constants, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import type { CommandEnd } from "../process/command.ts";
import type { PipedProcess } from "../process/transport.ts";

/** From the end of its stdin until it is killed. */
const HANG_UP_MS = 200;

type Pipes = [stdin: string, stdout: string, stderr: string];

export class PipedProgram extends EventEmitter implements PipedProcess {
  /** Its id means nothing on the host. */
  readonly pid = undefined;
  readonly stdin: Socket;
  readonly stdout: Socket;
  readonly stderr: Socket;
  exitCode: number | null = null;
  signalCode: NodeJS.Signals | null = null;

  constructor(pipes: Pipes, run: (kill: AbortSignal) => Promise<CommandEnd>) {
    super();
    const { O_RDONLY, O_WRONLY, O_NONBLOCK } = constants;
    const reading = pipes.map((file) => openSync(file, O_RDONLY | O_NONBLOCK)) as [number, number, number];
    const writing = pipes.map((file) => openSync(file, O_WRONLY | O_NONBLOCK)) as [number, number, number];
    this.stdin = new Socket({ fd: writing[0], readable: false });
    this.stdout = new Socket({ fd: reading[1], writable: false });
    this.stderr = new Socket({ fd: reading[2], writable: false });

    const kill = new AbortController();
    this.stdin.on("close", () => setTimeout(() => kill.abort(), HANG_UP_MS).unref());
    const drained = [this.stdout, this.stderr].map(
      (stream) => new Promise((resolve) => stream.on("error", () => {}).on("close", resolve)),
    );
    void run(kill.signal)
      .then(
        ({ code, signal }) => {
          [this.exitCode, this.signalCode] = [code, signal];
          this.emit("exit");
        },
        (error) => this.emit("error", error),
      )
      .then(async () => {
        // The program's ends were kept open until now, since a pipe without them counts as closed.
        for (const descriptor of [reading[0], writing[1], writing[2]]) closeSync(descriptor);
        for (const file of pipes) rmSync(file, { force: true });
        await Promise.all(drained);
        this.emit("close");
      });
  }
}
