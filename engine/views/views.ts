// The folds that an open session keeps up to date.
import type { Link } from "../journal/read.ts";
import type { Happening } from "../journal/record.ts";
import { FilesSeen } from "./files-seen.ts";
import { conversationAt, Lineage } from "./lineage.ts";
import { Prompt } from "./prompt.ts";
import { LatestTurn } from "./result.ts";
import { Roster } from "./roster.ts";

/** The folds that a rewind takes back. */
type Rewindable = Pick<Views, "prompt" | "latestTurn" | "files">;

function tell({ prompt, latestTurn, files }: Rewindable, happening: Happening): void {
  prompt.see(happening);
  latestTurn.see(happening);
  files.see(happening);
}

const CUTS: Partial<Record<Happening["type"], boolean>> = {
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
  readonly roster = new Roster();
  prompt = new Prompt();
  latestTurn = new LatestTurn();
  files = new FilesSeen();
  /** The cells that have started. A rewind takes none back, as the kernel keeps its names. */
  cells = 0;
  /** Whether a crash has cut work short, and nobody has since gone on with it or taken it back. */
  wasCut = false;
  #afterRewind: Rewindable | null = null;

  readonly see = (happening: Happening): void => {
    if (happening.type === "session.rewound") Object.assign(this, this.#afterRewind);
    if (happening.type === "tool.started" && happening.data.tool_call.name === "python") this.cells += 1;
    this.lineage.see(happening, happening.sequence);
    this.wasCut = CUTS[happening.type] ?? this.wasCut;
    this.roster.see(happening);
    tell(this, happening);
  };

  /** The conversation as it stood at `sequence`, under the setup that the session has now. */
  async #foldedTo(links: AsyncIterable<Link>, sequence: number): Promise<Rewindable> {
    const folds = { prompt: new Prompt(), latestTurn: new LatestTurn(), files: new FilesSeen() };
    // A conversation that was taken back to its very start does not hold the session's creation.
    folds.prompt.setUp(this.prompt.setup);
    for await (const happening of conversationAt(links, this.lineage, sequence)) tell(folds, happening);
    folds.prompt.setUp(this.prompt.setup);
    return folds;
  }

  /** Reads ahead of a rewind, so that the views can change in the instant that it is committed. */
  async prepareRewind(links: AsyncIterable<Link>, to: number): Promise<void> {
    this.#afterRewind = await this.#foldedTo(links, to);
  }

  /** After seeing a whole stored journal, leaves out what its rewinds cut. */
  async applyCuts(links: AsyncIterable<Link>, head: number): Promise<void> {
    if (this.lineage.hasCuts) Object.assign(this, await this.#foldedTo(links, head));
  }
}
