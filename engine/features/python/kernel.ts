// One kernel from its start to its end: each of its lines goes through the rules, and then to whom it is for.
import { gateStep, lineVerdict, NEW_GATE } from "../../../model/python/frames.ts";
import type { Launch } from "../../adapters/process/transport.ts";
import type { DynamicTool } from "../calls/tool-source.ts";
import type { RequestPlace } from "./handler.ts";
import type { OutputRouter } from "./output-router.ts";
import { KernelProcess } from "./process.ts";
import { type Done, type KernelFrame, type Question, type Request, readLine } from "./protocol.ts";
import { Requests } from "./requests.ts";
import type { Line } from "./splitter.ts";
import { DROPPED_OUTPUT, exitInWords, faultInWords, refusalInWords } from "./words.ts";

interface Asked {
  settle(done: Done | null): void;
  onChunk: ((chunk: Buffer) => void) | undefined;
}

export class Kernel {
  readonly process: KernelProcess;
  /** As of its latest answer. */
  names: readonly string[] = [];
  /** What its restore left for a cell to import. */
  deferred: Done["deferred"];
  /** Those marked @remote. */
  readonly functions = new Map<string, DynamicTool>();
  readonly #audience: OutputRouter;
  readonly #requests: Requests;
  readonly #asked = new Map<string, Asked>();
  readonly #nestedCalls = new Set<Promise<unknown>>();
  /** The model's call behind each cell and remote call that the kernel has not answered. */
  readonly #callers = new Map<unknown, string>();
  /** A thread does not know who started it, so its requests count as this call's. */
  #defaultCaller: string;
  #runningCell: string | null = null;
  #questions = 0;
  #gate = NEW_GATE;

  constructor(
    launch: Launch,
    audience: OutputRouter,
    place: Pick<RequestPlace, "transport" | "services" | "firstCallId">,
  ) {
    this.#audience = audience;
    this.#defaultCaller = place.firstCallId;
    this.process = new KernelProcess(launch, (line) => this.#take(line));
    this.#requests = new Requests({
      ...place,
      audience,
      functions: this.functions,
      calls: this.#nestedCalls,
      signal: this.process.ending,
    });
    void this.process.ended.then(() => {
      for (const id of this.#asked.keys()) this.forget(id);
    });
  }

  get isRunning(): boolean {
    return !this.process.ending.aborted;
  }

  /** `answer` is null if the kernel ends first, or if the question is forgotten. */
  ask(question: Question, onChunk?: Asked["onChunk"]): { id: string; answer: Promise<Done | null> } {
    const id = `q${++this.#questions}`;
    if (!this.isRunning) return { id, answer: this.process.ended.then(() => null) };
    const answer = new Promise<Done | null>((settle) => this.#asked.set(id, { settle, onChunk }));
    this.process.send({ ...question, id });
    return { id, answer };
  }

  /** Asks for a cell or a remote function to be run for a call of the model's. */
  run(question: Question & { op: "cell" | "call" }, callId: string): ReturnType<Kernel["ask"]> {
    const asked = this.ask(question);
    this.#callers.set(asked.id, callId);
    if (question.op === "cell") this.#runningCell = asked.id;
    if (question.op === "cell" || !this.#callers.has(this.#runningCell)) this.#defaultCaller = callId;
    return asked;
  }

  /** Resolves once the nested calls that it has made so far have ended in the journal. */
  async nestedCallsEnded(): Promise<void> {
    await Promise.allSettled(this.#nestedCalls);
  }

  forget(id: string): void {
    this.#asked.get(id)?.settle(null);
    this.#asked.delete(id);
  }

  #take(line: Line): void {
    const { facts, frame } = readLine(line);
    const verdict = lineVerdict(facts);
    if (verdict === "drop") {
      this.#audience.warn(DROPPED_OUTPUT);
    } else if (verdict !== "gate" && verdict !== "deliver") {
      this.#audience.fault(facts);
      this.process.end(faultInWords(verdict));
    } else if (frame?.event === "request") {
      this.#admit(frame, facts.bytes);
    } else if (frame !== undefined) {
      this.#deliver(frame);
    }
  }

  #admit(request: Request, bytes: number): void {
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
    const message = refusalInWords(step.verdict);
    const status = step.reply === "duplicate" ? "duplicate" : "error";
    this.#audience.refusal(step.facts, message);
    this.process.send({ op: "reply", id, status, reason: step.verdict, message });
  }

  #deliver(frame: Exclude<KernelFrame, Request>): void {
    switch (frame.event) {
      case "stream":
        this.#audience.output(Buffer.from(frame.data, "base64"));
        break;
      case "display":
        this.#audience.image(Buffer.from(frame.data, "base64"));
        break;
      case "chunk":
        this.#asked.get(frame.id)?.onChunk?.(Buffer.from(frame.data, "base64"));
        break;
      case "done":
        this.names = frame.names ?? this.names;
        this.deferred = frame.deferred ?? this.deferred;
        this.#asked.get(frame.id)?.settle(frame);
        this.#asked.delete(frame.id);
        this.#callers.delete(frame.id);
        break;
      case "exit":
        this.process.end(exitInWords(frame.code, frame.signal));
        break;
    }
  }
}
