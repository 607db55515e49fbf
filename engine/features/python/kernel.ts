// One kernel process. Each line that it writes is checked by the rules, and then routed to its recipient.
import { gateStep, lineVerdict, NEW_GATE } from "../../../model/python/frames.ts";
import type { Launch } from "../../adapters/process/transport.ts";
import type { DynamicTool } from "../calls/tool-source.ts";
import type { RequestDeps } from "./handler.ts";
import type { RawLine } from "./line-splitter.ts";
import { DROPPED_OUTPUT, describeExit, describeFault, describeRefusal } from "./messages.ts";
import type { OutputRouter } from "./output-router.ts";
import { KernelProcess } from "./process.ts";
import {
  type KernelAnswer,
  type KernelCommand,
  type KernelFrame,
  type KernelRequest,
  parseLine,
} from "./protocol.ts";
import { RequestDispatcher } from "./requests.ts";

interface PendingCommand {
  settle(done: KernelAnswer | null): void;
  onChunk: ((chunk: Buffer) => void) | undefined;
}

export class Kernel {
  readonly process: KernelProcess;
  /** The names that it has defined, as of its latest answer. */
  names: readonly string[] = [];
  /** What its restore left for a cell to import. */
  deferred: KernelAnswer["deferred"];
  /** The functions marked @remote. */
  readonly functions = new Map<string, DynamicTool>();
  readonly #router: OutputRouter;
  readonly #requests: RequestDispatcher;
  readonly #pending = new Map<string, PendingCommand>();
  readonly #nestedCalls = new Set<Promise<unknown>>();
  /** The model's call behind each cell and remote call that the kernel has not answered. */
  readonly #callers = new Map<unknown, string>();
  /** A thread does not know which call started it, so its requests are attributed to this one. */
  #defaultCaller: string;
  #runningCell: string | null = null;
  #commandCount = 0;
  #gate = NEW_GATE;

  constructor(
    launch: Launch,
    router: OutputRouter,
    deps: Pick<RequestDeps, "transport" | "services" | "firstCallId">,
  ) {
    this.#router = router;
    this.#defaultCaller = deps.firstCallId;
    this.process = new KernelProcess(launch, (line) => this.#onLine(line));
    this.#requests = new RequestDispatcher({
      ...deps,
      router,
      functions: this.functions,
      calls: this.#nestedCalls,
      signal: this.process.ending,
    });
    void this.process.ended.then(() => {
      for (const id of this.#pending.keys()) this.forget(id);
    });
  }

  get isRunning(): boolean {
    return !this.process.ending.aborted;
  }

  /** `answer` is null if the kernel ends first, or if the command is forgotten. */
  ask(
    command: KernelCommand,
    onChunk?: PendingCommand["onChunk"],
  ): { id: string; answer: Promise<KernelAnswer | null> } {
    const id = `q${++this.#commandCount}`;
    if (!this.isRunning) return { id, answer: this.process.ended.then(() => null) };
    const answer = new Promise<KernelAnswer | null>((settle) => this.#pending.set(id, { settle, onChunk }));
    this.process.send({ ...command, id });
    return { id, answer };
  }

  /** Runs a cell or a remote function on behalf of one of the model's calls. */
  run(command: KernelCommand & { op: "cell" | "call" }, callId: string): ReturnType<Kernel["ask"]> {
    const sent = this.ask(command);
    this.#callers.set(sent.id, callId);
    if (command.op === "cell") this.#runningCell = sent.id;
    if (command.op === "cell" || !this.#callers.has(this.#runningCell)) this.#defaultCaller = callId;
    return sent;
  }

  /** Resolves once the nested calls that it has made so far have ended in the journal. */
  async nestedCallsEnded(): Promise<void> {
    await Promise.allSettled(this.#nestedCalls);
  }

  /** Stops waiting for a command's answer. */
  forget(id: string): void {
    this.#pending.get(id)?.settle(null);
    this.#pending.delete(id);
  }

  #onLine(line: RawLine): void {
    const { facts, frame } = parseLine(line);
    const verdict = lineVerdict(facts);
    if (verdict === "drop") {
      this.#router.warn(DROPPED_OUTPUT);
    } else if (verdict !== "gate" && verdict !== "deliver") {
      this.#router.fault(facts);
      this.process.end(describeFault(verdict));
    } else if (frame?.event === "request") {
      this.#admit(frame, facts.bytes);
    } else if (frame !== undefined) {
      this.#deliver(frame);
    }
  }

  #admit(request: KernelRequest, bytes: number): void {
    const { id } = request;
    const step = gateStep(this.#gate, { id, bytes, type: this.#requests.typeOf(request) });
    this.#gate = step.state;
    if (step.verdict === "accepted") {
      const parent = this.#callers.get(request.caller) ?? this.#defaultCaller;
      void this.#requests.serve(request, parent, (reply, onWritten) =>
        this.process.send({ op: "reply", id, ...reply }, onWritten),
      );
      return;
    }
    const message = describeRefusal(step.verdict);
    const status = step.reply === "duplicate" ? "duplicate" : "error";
    this.#router.refusal(step.facts, message);
    this.process.send({ op: "reply", id, status, reason: step.verdict, message });
  }

  #deliver(frame: Exclude<KernelFrame, KernelRequest>): void {
    switch (frame.event) {
      case "stream":
        this.#router.output(Buffer.from(frame.data, "base64"));
        break;
      case "display":
        this.#router.image(Buffer.from(frame.data, "base64"));
        break;
      case "chunk":
        this.#pending.get(frame.id)?.onChunk?.(Buffer.from(frame.data, "base64"));
        break;
      case "done":
        this.names = frame.names ?? this.names;
        this.deferred = frame.deferred ?? this.deferred;
        this.#pending.get(frame.id)?.settle(frame);
        this.#pending.delete(frame.id);
        this.#callers.delete(frame.id);
        break;
      case "exit":
        this.process.end(describeExit(frame.code, frame.signal));
        break;
    }
  }
}
