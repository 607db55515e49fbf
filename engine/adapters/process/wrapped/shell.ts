// Runs a session's commands under a transport, each through a wrapper of its own with a supervisor inside.
import { randomBytes } from "node:crypto";
import { type Command, type CommandEnd, NON_INTERACTIVE_ENV, UNNAMED_PROCESS } from "../command.ts";
import type { ShellOptions } from "../transport.ts";
import { guard, unguard } from "../watchdog.ts";
import { ReportSplitter } from "./reports.ts";
import { SUPERVISOR_SHELL, supervisorScript } from "./supervisor.ts";
import { WrapperProcess } from "./wrapper-process.ts";

const MAX_LEFTOVERS = 10_000;
const TERM = "TERM\n";

/** What the supervisor has reported so far. */
class SupervisorStatus {
  readonly end: CommandEnd = { code: null, signal: null, leftovers: [] };
  phase: "connecting" | "running" | "ended" | "done" = "connecting";
  #onChange = (): void => {};

  take(report: string): void {
    const [kind, value, ...words] = report.split(" ");
    if (kind === "ready") this.phase = "running";
    if (kind === "exited") this.end.code = Number(value);
    if (kind === "killed") this.end.signal = value as NodeJS.Signals;
    if (kind === "exited" || kind === "killed") this.phase = "ended";
    if (kind === "left" && this.end.leftovers.length < MAX_LEFTOVERS)
      this.end.leftovers.push({ pid: Number(value), commandLine: words.join(" ") || UNNAMED_PROCESS });
    if (kind === "done") this.phase = "done";
    this.#onChange();
  }

  /** Whether it reaches `phase` before one of `ends` settles. */
  reaches(phase: "running" | "done", ...ends: Promise<unknown>[]): Promise<boolean> {
    return new Promise((resolve) => {
      this.#onChange = () => this.phase === phase && resolve(true);
      this.#onChange();
      void Promise.race(ends).then(() => resolve(false));
    });
  }
}

/** Resolves when `signal` aborts. `finished` removes the listener. */
function aborted(signal: AbortSignal, finished: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(), { signal: finished }));
}

export class WrappedShell {
  readonly #options: ShellOptions;
  /** The wrappers that have outlived their commands. */
  readonly #detached = new Set<WrapperProcess>();

  constructor(options: ShellOptions) {
    this.#options = options;
  }

  async run({ text, onOutput, stop, force }: Command): Promise<CommandEnd> {
    const { transport, folder } = this.#options;
    const progress = new SupervisorStatus();
    const splitter = new ReportSplitter(
      (bytes) => progress.phase === "running" && onOutput(bytes),
      (report) => progress.take(report),
    );
    const launch = transport.launch(SUPERVISOR_SHELL, NON_INTERACTIVE_ENV);
    const wrapper = await WrapperProcess.start(launch, folder, (bytes) => splitter.add(bytes));
    const finished = new AbortController();
    const [stopped, forced] = [aborted(stop, finished.signal), aborted(force, finished.signal)];
    try {
      // Until the far side listens, the end of stdin may not end the wrapper. After that, killing the
      // wrapper could take the supervisor with it before that has ended the command.
      await guard(wrapper.pid);
      const mark = `LAWFUL_COMMAND_${randomBytes(6).toString("hex")}`;
      wrapper.send(supervisorScript(splitter.tag, mark));
      const isReady = await progress.reaches("running", wrapper.exited, stopped, forced);
      unguard(wrapper.pid);
      if (stop.aborted || force.aborted) {
        wrapper.kill();
        return progress.end;
      }
      if (!isReady) {
        const exitSummary = await wrapper.exitSummary();
        throw new Error(
          `Nothing was run: the transport failed (${exitSummary}). If it keeps failing, tell the user.`,
        );
      }

      wrapper.send(`${text}\0`);
      void stopped.then(() => wrapper.send(TERM));
      const hungUp = forced.then(() => wrapper.hangUp());
      if (await progress.reaches("done", wrapper.exited, hungUp)) return progress.end;
      if (progress.phase === "ended") return progress.end;
      if (force.aborted) return { ...progress.end, signal: "SIGKILL" };
      const exitSummary = await wrapper.exitSummary();
      throw new Error(
        `The transport was lost while the command ran (${exitSummary}). Check what it did before you run it again.`,
      );
    } catch (error) {
      unguard(wrapper.pid);
      wrapper.kill();
      throw error;
    } finally {
      finished.abort();
      this.#detach(wrapper);
    }
  }

  #detach(wrapper: WrapperProcess): void {
    wrapper.detach();
    this.#detached.add(wrapper);
    void wrapper.exited.then(() => this.#detached.delete(wrapper));
  }

  async endLeftovers(force: AbortSignal): Promise<void> {
    const wrappers = [...this.#detached];
    const finished = new AbortController();
    const forced = aborted(force, finished.signal);
    for (const wrapper of wrappers) wrapper.send(TERM);
    await Promise.all(wrappers.map((wrapper) => wrapper.ended(forced)));
    finished.abort();
  }
}
