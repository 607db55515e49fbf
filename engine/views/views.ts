// The views of an open session, kept up to date with its journal.
import type { ChainLink } from "../core/chain.ts";
import type { CommittedEvent } from "../core/record.ts";
import { type FilesSeen, NO_FILES_SEEN, stepFilesSeen } from "./files-seen.ts";
import { defineFold, inBatches } from "./fold.ts";
import { conversationAt, type Lineage, lineageAfter } from "./lineage.ts";
import { PromptBuilder } from "./prompt/prompt.ts";
import { type LatestTurn, NO_TURN, stepLatestTurn } from "./result.ts";
import { NO_SUBAGENTS, type SubagentIndex, stepSubagents } from "./subagent-index.ts";

/** What a rewind undoes. */
interface ConversationView {
  readonly latestTurn: LatestTurn;
  readonly files: FilesSeen;
}

const NEW_CONVERSATION: ConversationView = { latestTurn: NO_TURN, files: NO_FILES_SEEN };

const foldConversation = defineFold<ConversationView>((view, event) => {
  stepLatestTurn(view.latestTurn, event);
  stepFilesSeen(view.files, event);
});

/** What a rewind leaves alone: the subagents still exist, and the kernel keeps its variables. */
interface SessionView {
  readonly subagents: SubagentIndex;
  /** How many Python cells have started. */
  readonly cells: number;
  /** Whether a crash interrupted work that has not been resumed or rewound since. */
  readonly wasInterrupted: boolean;
}

const INTERRUPTED_AFTER: Partial<Record<CommittedEvent["type"], boolean>> = {
  "turn.interrupted": true,
  "child.interrupted": true,
  "turn.started": false,
  "turn.resumed": false,
  "child.resumed": false,
  "session.rewound": false,
  "session.forked": false,
};

const foldSession = defineFold<SessionView>((view, event) => {
  stepSubagents(view.subagents, event);
  if (event.type === "tool.started" && event.data.tool_call.name === "python") view.cells += 1;
  const wasInterrupted = INTERRUPTED_AFTER[event.type];
  if (wasInterrupted !== undefined) view.wasInterrupted = wasInterrupted;
});

type Rewindable = Pick<Views, "prompt" | "conversation">;

/** Holds the latest value of each view. Only the prompt is changed in place, as it is an append-only buffer. */
export class Views {
  lineage: Lineage = [];
  session: SessionView = { subagents: NO_SUBAGENTS, cells: 0, wasInterrupted: false };
  conversation = NEW_CONVERSATION;
  prompt = new PromptBuilder();
  #afterRewind: Rewindable | null = null;

  readonly apply = (events: readonly CommittedEvent[]): void => {
    for (const event of events) this.lineage = lineageAfter(this.lineage, event, event.sequence);
    this.session = foldSession(this.session, events);

    const rewoundAt = this.#afterRewind ? events.findIndex(({ type }) => type === "session.rewound") : -1;
    if (rewoundAt >= 0) Object.assign(this, this.#afterRewind);
    applyTo(this, rewoundAt > 0 ? events.slice(rewoundAt) : events);
  };

  /** The conversation as it stood at `sequence`, under the setup that the session has now. */
  async #readConversation(links: AsyncIterable<ChainLink>, sequence: number): Promise<Rewindable> {
    const views = { prompt: new PromptBuilder(), conversation: NEW_CONVERSATION };
    // A conversation that was rewound to its very start lacks the event that created the session.
    views.prompt.setUp(this.prompt.setup);
    for await (const events of inBatches(conversationAt(links, this.lineage, sequence)))
      applyTo(views, events);
    views.prompt.setUp(this.prompt.setup);
    return views;
  }

  /** Call this before a rewind is submitted, so that the views can switch as soon as it is committed. */
  async prepareRewind(links: AsyncIterable<ChainLink>, to: number): Promise<void> {
    this.#afterRewind = await this.#readConversation(links, to);
  }

  /** Call this after a stored journal has been applied, to leave out what its rewinds and forks cut. */
  async applyCuts(links: AsyncIterable<ChainLink>, head: number): Promise<void> {
    if (this.lineage.length > 0) Object.assign(this, await this.#readConversation(links, head));
  }
}

function applyTo(views: Rewindable, events: readonly CommittedEvent[]): void {
  for (const event of events) views.prompt.see(event);
  views.conversation = foldConversation(views.conversation, events);
}
