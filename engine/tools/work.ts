// One running call or job: it runs the tool, and takes its reports through the tool-call stepper.
import { albumStep, EMPTY_ALBUM } from "../../model/image.ts";
import type { Barrier, Gatekeeping } from "../../model/session/facts.ts";
import { callOpen, callStep, NO_PROGRESS, type Progress } from "../../model/tool-call.ts";
import { NO_USAGE, Usage } from "../../model/usage.ts";
import type { OutputFacts } from "../../model/window.ts";
import { messageOf } from "../errors.ts";
import { Artifact } from "../process/artifact.ts";
import { Capture } from "../process/capture.ts";
import { errorLinesOf } from "../process/error-lines.ts";
import { KeyMask } from "../process/key-mask.ts";
import { clip } from "../text.ts";
import { Refusal, type Tool, type ToolImage, type WorkContext, type Workplace } from "./tool.ts";

/** Later warnings are only counted. */
const MAX_WARNINGS = 1000;
const MAX_REFUSED_FRAMES = 100;
const MAX_MESSAGE_LENGTH = 4096;
const MAX_DETAILS_BYTES = 1024 * 1024;

/** All that the work has reported so far. */
export interface WorkReport {
  output: OutputFacts;
  text: string;
  artifact: { path: string; bytes: number } | null;
  warningCount: number;
  warnings: readonly string[];
  /** JSON. */
  details: string | null;
  usage: Usage | null;
  images: readonly ToolImage[];
  frames?: Gatekeeping | undefined;
  collected: readonly string[];
  /** Reads the artifact, so it is asked only for a report that is journaled. */
  errorLines(): string | null;
}

export type WorkEnding =
  { kind: "returned"; exitCode: number | null } | { kind: "threw"; error: string; barrier?: Barrier };

/** One accepted report. `output` must be copied to be kept. */
export type Change = { output: Uint8Array } | { warning: string } | { details: string } | { usage: Usage };

export interface WorkOrder {
  tool: Pick<Tool, "run" | "killWaitMs"> | undefined;
  input: unknown;
  earlierAttempts: number;
  artifactPath: string;
  artifactMaxBytes: number;
  /** Overwritten in the output before it is cut, saved or shown. */
  keys: readonly string[];
  place: Workplace & Pick<WorkContext, "callId" | "limits">;
  onChange(change: Change): void;
  onEnd(ending: WorkEnding): void;
}

export class Work {
  readonly #order: WorkOrder;
  readonly #artifact: Artifact;
  readonly #capture: Capture;
  readonly #mask: KeyMask;
  readonly #stop = new AbortController();
  readonly #force = new AbortController();
  readonly #warnings: string[] = [];
  readonly #images: ToolImage[] = [];
  readonly #collected = new Set<string>();
  #album = EMPTY_ALBUM;
  #frames: Gatekeeping | undefined;
  #call;
  #details: string | null = null;
  #usage: Usage | null = null;
  #abandonment: NodeJS.Timeout | undefined;

  constructor(order: WorkOrder) {
    this.#order = order;
    this.#call = callOpen(order.earlierAttempts).state;
    this.#mask = new KeyMask(order.keys);
    this.#artifact = new Artifact(order.artifactPath, order.artifactMaxBytes);
    this.#capture = new Capture(order.place.limits, (bytes) => this.#artifact.add(bytes));
  }

  async run(): Promise<void> {
    const { tool, input, place } = this.#order;
    try {
      if (tool === undefined) throw new Error("This tool is not available in this run. Use the others.");
      const context = {
        ...place,
        ...this.#reporters(),
        signal: this.#stop.signal,
        force: this.#force.signal,
      };
      this.#end({ kind: "returned", exitCode: await tool.run(input, context) });
    } catch (error) {
      const refusal = error instanceof Refusal && { barrier: error.barrier };
      const message = place.mounts?.inOwnTerms(messageOf(error)) ?? messageOf(error);
      this.#end({ kind: "threw", error: clip(message, MAX_MESSAGE_LENGTH), ...refusal });
    }
  }

  #accepts(progress: Partial<Progress>): boolean {
    const { state, reply } = callStep(this.#call, {
      kind: "report",
      progress: { ...NO_PROGRESS, ...progress },
    });
    this.#call = state;
    return reply === "keep";
  }

  #keep(output: Uint8Array): void {
    if (output.length === 0) return;
    this.#capture.add(output);
    this.#order.onChange({ output });
  }

  #reporters(): Omit<WorkContext, keyof WorkOrder["place"] | "signal" | "force"> {
    const { onChange } = this.#order;
    return {
      output: (chunk) => {
        const output = chunk instanceof Uint8Array ? chunk : Buffer.from(String(chunk));
        if (!this.#accepts({ bytes: output.length })) return false;
        this.#keep(this.#mask.pass(output));
        return true;
      },
      diagnostic: (message) => {
        if (!this.#accepts({ warnings: 1 })) return false;
        if (this.#warnings.length === MAX_WARNINGS) return true;
        const warning = clip(String(message), MAX_MESSAGE_LENGTH);
        this.#warnings.push(warning);
        onChange({ warning });
        return true;
      },
      details: (value) => {
        if (!this.#accepts({})) return false;
        const details = JSON.stringify(value) ?? "null";
        if (Buffer.byteLength(details) > MAX_DETAILS_BYTES) throw new Error("details are over 1 MiB of JSON");
        this.#details = details;
        onChange({ details });
        return true;
      },
      image: (image) => {
        const { state, shown } = albumStep(this.#album, image);
        if (!shown || !this.#accepts({})) return false;
        this.#album = state;
        this.#images.push(image);
        return true;
      },
      turnedBack: (facts) => {
        if (!this.#accepts({})) return false;
        this.#frames ??= { count: 0, refused: [], fault: null };
        if ("event" in facts) this.#frames.fault = facts;
        else if (++this.#frames.count <= MAX_REFUSED_FRAMES) this.#frames.refused.push(facts);
        return true;
      },
      collected: (job) => {
        if (!this.#accepts({})) return false;
        this.#collected.add(job);
        return true;
      },
      usage: (spent) => {
        if (!this.#accepts({})) return false;
        const given = Object.entries(spent).filter(([, tokens]) => tokens !== undefined);
        const usage = Usage.safeParse({ ...NO_USAGE, ...Object.fromEntries(given) }).data;
        if (usage === undefined)
          throw new Error(`usage takes whole numbers of ${Object.keys(NO_USAGE).join(", ")}`);
        this.#accepts({ usage });
        this.#usage = this.#call.progress.usage;
        onChange({ usage: this.#usage });
        return true;
      },
    };
  }

  #end(ending: WorkEnding): void {
    const event = {
      kind: "end",
      threw: ending.kind === "threw",
      aborted: this.#stop.signal.aborted,
    } as const;
    const { state, reply } = callStep(this.#call, event);
    this.#call = state;
    if (reply !== "settle") return;
    clearTimeout(this.#abandonment);
    this.#keep(this.#mask.rest());
    this.#artifact.close();
    this.#order.onEnd(ending);
  }

  report(): WorkReport {
    const look = this.#capture.look();
    const { facts, kept } = look;
    const { limits } = this.#order.place;
    const artifact = this.#artifact.saved;
    return {
      output: facts,
      text: kept.toString(),
      artifact,
      warningCount: this.#call.progress.warnings,
      warnings: this.#warnings,
      details: this.#details,
      usage: this.#usage,
      images: this.#images,
      frames: this.#frames && structuredClone(this.#frames),
      collected: [...this.#collected],
      errorLines: () => artifact && errorLinesOf({ ...look, limits, artifact }),
    };
  }

  stop(): void {
    this.#stop.abort();
  }

  /** Code in this process cannot be killed, so a tool that still does not end is left behind. */
  kill(): void {
    this.#stop.abort();
    this.#force.abort();
    if (this.#call.settled) return;
    const ending = { kind: "threw", error: "It did not stop when asked, and was left behind." } as const;
    this.#abandonment ??= setTimeout(() => this.#end(ending), this.#order.tool?.killWaitMs ?? 0);
  }
}
