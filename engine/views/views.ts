// The folds that an open session keeps up to date.
import type { ChainLink } from "../core/chain.ts";
import type { CommittedEvent } from "../core/record.ts";
import { FilesSeen } from "./files-seen.ts";
import { conversationAt, Lineage } from "./lineage.ts";
import { PromptBuilder } from "./prompt/prompt.ts";
import { LatestTurn } from "./result.ts";
import { SubagentIndex } from "./subagent-index.ts";

/** The folds that a rewind takes back. */
type Rewindable = Pick<Views, "prompt" | "latestTurn" | "files">;

function tell({ prompt, latestTurn, files }: Rewindable, event: CommittedEvent): void {
  prompt.see(event);
  latestTurn.see(event);
  files.see(event);
}

const CUTS: Partial<Record<CommittedEvent["type"], boolean>> = {
  "turn.interrupted": true,
  "child.interrupted": true,
  "turn.started": false,
  "turn.resumed": false,
  "child.resumed": false,
  "session.rewound": false,
  "session.forked": false,
};

export class Views {
  readonly lineage = new Lineage();
  readonly childIndex = new SubagentIndex();
  prompt = new PromptBuilder();
  latestTurn = new LatestTurn();
  files = new FilesSeen();
  /** The cells that have started. A rewind takes none back, as the kernel keeps its names. */
  cells = 0;
  /** Whether a crash has cut work short, and nobody has since gone on with it or taken it back. */
  wasCut = false;
  #afterRewind: Rewindable | null = null;

  readonly see = (event: CommittedEvent): void => {
    if (event.type === "session.rewound") Object.assign(this, this.#afterRewind);
    if (event.type === "tool.started" && event.data.tool_call.name === "python") this.cells += 1;
    this.lineage.see(event, event.sequence);
    this.wasCut = CUTS[event.type] ?? this.wasCut;
    this.childIndex.see(event);
    tell(this, event);
  };

  /** The conversation as it stood at `sequence`, under the setup that the session has now. */
  async #foldedTo(links: AsyncIterable<ChainLink>, sequence: number): Promise<Rewindable> {
    const folds = { prompt: new PromptBuilder(), latestTurn: new LatestTurn(), files: new FilesSeen() };
    // A conversation that was taken back to its very start does not hold the session's creation.
    folds.prompt.setUp(this.prompt.setup);
    for await (const event of conversationAt(links, this.lineage, sequence)) tell(folds, event);
    folds.prompt.setUp(this.prompt.setup);
    return folds;
  }

  /** Reads ahead of a rewind, so that the views can change in the instant that it is committed. */
  async prepareRewind(links: AsyncIterable<ChainLink>, to: number): Promise<void> {
    this.#afterRewind = await this.#foldedTo(links, to);
  }

  /** After seeing a whole stored journal, leaves out what its rewinds cut. */
  async applyCuts(links: AsyncIterable<ChainLink>, head: number): Promise<void> {
    if (this.lineage.hasCuts) Object.assign(this, await this.#foldedTo(links, head));
  }
}
