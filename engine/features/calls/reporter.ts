// What one call or job has reported. Each report goes through the tool-call stepper, which may refuse it.

import { type CallProgress, callOpen, callStep, NO_PROGRESS } from "../../../model/calls/tool-call.ts";
import { NO_USAGE, Usage } from "../../../model/common/usage.ts";
import { type ImageSize, imageStep, NO_IMAGES } from "../../../model/output/image.ts";
import type { OutputFacts } from "../../../model/output/window.ts";
import type { RefusalFacts, RejectedFrames } from "../../../model/session/schema/facts.ts";
import { Artifact } from "../../adapters/process/artifact.ts";
import { withBinaryDescribed } from "../../adapters/process/binary.ts";
import { Capture } from "../../adapters/process/capture.ts";
import { errorLinesOf } from "../../adapters/process/error-lines.ts";
import { RedrawCollapser } from "../../adapters/process/redraws.ts";
import { messageOf } from "../../base/errors.ts";
import { type MaskedStream, Masker } from "../../base/secrets/masker.ts";
import { clip } from "../../base/text.ts";
import type { FolderInstructions, Tool, ToolEnvironment, ToolImage, WorkContext } from "../../core/tool.ts";

/** Later warnings are only counted. */
const MAX_WARNINGS = 1000;
const MAX_REFUSED_FRAMES = 100;
export const MAX_MESSAGE_LENGTH = 4096;
const MAX_DETAILS_BYTES = 1024 * 1024;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][\d.e+-]*/g;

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
  /** Asked when the report is journaled, since it depends on what the conversation then holds. */
  instructions?(): readonly FolderInstructions[];
  frames?: RejectedFrames | undefined;
  collected: readonly string[];
  /** Reads the artifact, so it is asked only for a report that is journaled. */
  errorLines(): string | null;
}

/** One accepted report. `output` must be copied to be kept. */
export type ProgressChange =
  { output: Uint8Array } | { warning: string } | { details: string } | { usage: Usage };

export class WorkReporter {
  readonly #options: WorkOptions;
  readonly #artifact: Artifact;
  readonly #capture: Capture;
  readonly #mask: MaskedStream;
  readonly #folder: RedrawCollapser | null;
  /** How many secrets were known when the work began. */
  readonly #knownSecrets: number;
  readonly #warnings: string[] = [];
  /** Null for one that is still being made, or could not be. */
  readonly #images: (ToolImage | null)[] = [];
  readonly #collected = new Set<string>();
  #imageTotals = NO_IMAGES;
  #imagesMade: Promise<void> | null = null;
  #frames: RejectedFrames | undefined;
  #call;
  #details: string | null = null;
  #usage: Usage | null = null;

  constructor(options: WorkOptions) {
    this.#options = options;
    this.#call = callOpen(options.earlierAttempts).state;
    this.#mask = (options.isFromModel ? new Masker() : options.context.secrets).stream();
    this.#knownSecrets = options.context.secrets.masker.size;
    this.#artifact = new Artifact(options.artifactPath, options.artifactMaxBytes);
    this.#capture = new Capture(options.context.limits, (bytes) => this.#artifact.add(bytes));
    const prints = options.tool?.printsToTerminal;
    this.#folder = prints ? new RedrawCollapser((bytes) => this.#capture.add(bytes), prints === true) : null;
  }

  get isSettled(): boolean {
    return this.#call.settled;
  }

  /** Null if no image had to be waited for. It never rejects. */
  get imagesMade(): Promise<void> | null {
    return this.#imagesMade;
  }

  #hasRoomFor(image: ImageSize): boolean {
    const { state, shown } = imageStep(this.#imageTotals, image);
    if (!shown || !this.#accepts({})) return false;
    this.#imageTotals = state;
    return true;
  }

  async #makeImage(place: number, make: () => Promise<ToolImage>): Promise<void> {
    // One at a time, which bounds the memory that decoding takes.
    await this.#imagesMade;
    try {
      if (!this.isSettled) this.#images[place] = await make();
    } catch (error) {
      this.reporters().diagnostic(
        `Image ${place + 1} could not be scaled, and is not shown: ${messageOf(error)}`,
      );
    }
  }

  #accepts(progress: Partial<CallProgress>): boolean {
    const { state, reply } = callStep(this.#call, {
      kind: "report",
      progress: { ...NO_PROGRESS, ...progress },
    });
    this.#call = state;
    return reply === "keep";
  }

  #keep(output: Uint8Array): void {
    if (output.length === 0) return;
    (this.#folder ?? this.#capture).add(output);
    this.#options.onChange({ output });
  }

  #masked(text: string): string {
    const { secrets } = this.#options.context;
    secrets.refreshIfCheap();
    return secrets.hide(text);
  }

  /** Each string is masked before JSON escapes it, and then the keys. */
  #maskedJson(value: unknown): string {
    const { hide } = this.#options.context.secrets;
    const json = JSON.stringify(value, (_, part: unknown) => (typeof part === "string" ? hide(part) : part));
    // A secret that is a number becomes a string, so that the JSON stays whole.
    const quoted = (token: string): string =>
      token[0] === '"' || hide(token) === token ? token : `"${token}"`;
    return this.#masked(json?.replace(STRING_OR_NUMBER, quoted) ?? "null");
  }

  reporters(): Omit<WorkContext, keyof WorkOptions["context"] | "signal" | "force" | "waitExpired"> {
    const { onChange } = this.#options;
    return {
      output: (chunk) => {
        const output = chunk instanceof Uint8Array ? chunk : Buffer.from(String(chunk));
        if (!this.#accepts({ bytes: output.length })) return false;
        if (output.length > 0) this.#keep(this.#mask.pass(output));
        return true;
      },
      diagnostic: (message) => {
        if (!this.#accepts({ warnings: 1 })) return false;
        if (this.#warnings.length === MAX_WARNINGS) return true;
        const warning = clip(this.#masked(String(message)), MAX_MESSAGE_LENGTH);
        this.#warnings.push(warning);
        onChange({ warning });
        return true;
      },
      details: (value) => {
        if (!this.#accepts({})) return false;
        const details = this.#maskedJson(value);
        if (Buffer.byteLength(details) > MAX_DETAILS_BYTES) throw new Error("details are over 1 MiB of JSON");
        this.#details = details;
        onChange({ details });
        return true;
      },
      image: (image) => {
        if (!this.#hasRoomFor(image)) return false;
        this.#images.push(image);
        return true;
      },
      laterImage: (maxBytes, make) => {
        if (!this.#hasRoomFor({ bytes: maxBytes, width: 1, height: 1 })) return false;
        this.#imagesMade = this.#makeImage(this.#images.push(null) - 1, make);
        return true;
      },
      frameRejected: (facts) => {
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

  /** False if the work had already ended. */
  settle(how: { threw: boolean; aborted: boolean }): boolean {
    const { state, reply } = callStep(this.#call, { kind: "end", ...how });
    this.#call = state;
    if (reply !== "settle") return false;
    const { secrets } = this.#options.context;
    if (this.#options.tool?.printsToTerminal === true) secrets.refreshed();
    this.#keep(this.#mask.rest());
    this.#folder?.end();
    // The work may have printed a value before it wrote that to a .env file.
    if (secrets.masker.size > this.#knownSecrets)
      this.#artifact.rewrite((block) => secrets.masker.overwrite(block));
    this.#artifact.close();
    return true;
  }

  soFar(): WorkReport {
    this.#folder?.flush();
    const snapshot = this.#capture.snapshot();
    const { facts, kept } = snapshot;
    const { limits } = this.#options.context;
    const artifact = this.#artifact.saved;
    const shown = kept.toString();
    const text = withBinaryDescribed(shown, facts.bytes);
    return {
      output: facts,
      text,
      artifact,
      warningCount: this.#call.progress.warnings,
      warnings: this.#warnings,
      details: this.#details,
      usage: this.#usage,
      images: this.#images.filter((image) => image !== null),
      frames: this.#frames && structuredClone(this.#frames),
      collected: [...this.#collected],
      errorLines: () => (artifact && text === shown ? errorLinesOf({ ...snapshot, limits, artifact }) : null),
    };
  }
}

export type WorkEnding =
  { kind: "returned"; exitCode: number | null } | { kind: "threw"; error: string; barrier?: RefusalFacts };

export interface WorkOptions {
  tool: Pick<Tool, "run" | "killWaitMs" | "printsToTerminal"> | undefined;
  input: unknown;
  earlierAttempts: number;
  artifactPath: string;
  artifactMaxBytes: number;
  /** A subagent's report is kept as its model wrote it, since code may write it to a file. */
  isFromModel?: boolean;
  context: ToolEnvironment & Pick<WorkContext, "callId" | "limits">;
  onChange(change: ProgressChange): void;
  onEnd(ending: WorkEnding): void;
}
