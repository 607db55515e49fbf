// The page's subagents: a table row for each, and the view of its own journal.

import { sanitizeForTerminal } from "../../views/terminal.ts";
import { shortName } from "../../views/transcript/subagent-lines.ts";
import type { EventContext, EventContextOf } from "../explain/event-context.ts";
import { describeMergeSteps } from "../explain/merge.ts";
import { STATUS_TONES } from "../explain/subagents.ts";
import type { EntryNumber, Lane, SubagentRow } from "./data.ts";
import type { JournalView } from "./journal-view.ts";

/** The others are still in the table, the list and their parent's lane of subagents. */
const MAX_SUBAGENT_LANES = 12;

interface SubagentEntry {
  /** In `ReportData.children`. */
  index: number;
  row: SubagentRow;
  journal: JournalView;
  /** The subagent whose copy of the directory it works in, if any. */
  copy: string | null;
}

export class SubagentTable {
  readonly #newView: () => JournalView;
  readonly #subagents = new Map<string, SubagentEntry>();

  constructor(newView: () => JournalView) {
    this.#newView = newView;
  }

  get(id: string | undefined): SubagentEntry | undefined {
    return id === undefined ? undefined : this.#subagents.get(id);
  }

  copyOf(id: string | undefined): string | null {
    return this.get(id)?.copy ?? null;
  }

  #add(
    { child_id: id, name, model, workspace }: EventContextOf<"child.spawned">["event"]["data"],
    context: EventContext,
    place: EntryNumber,
  ): void {
    const names = [this.get(context.record.session)?.row.name, shortName(id, name && context.text(name))];
    const row: SubagentRow = {
      id,
      name: sanitizeForTerminal(names.filter(Boolean).join(" › ")),
      model: sanitizeForTerminal(model),
      workspace,
      status: { tone: "warning", text: "unfinished", place },
      tokens: 0,
      handBack: null,
      spawnedAt: place,
    };
    this.#subagents.set(id, {
      index: this.#subagents.size,
      row,
      journal: this.#newView(),
      copy: workspace === "isolated" ? id : this.copyOf(context.record.session),
    });
  }

  /** To be given the events of every journal in the tree. */
  see(context: EventContext, place: EntryNumber): void {
    const { type, data } = context.event;
    if (type === "child.spawned" && !this.#subagents.has(data.child_id)) this.#add(data, context, place);
    const subagent = this.get("child_id" in data ? data.child_id : undefined);
    if (subagent === undefined) return;
    const { row, journal } = subagent;

    if (type === "child.reassigned" || type === "child.resumed") {
      journal.restartClock();
      row.status = { tone: "warning", text: "unfinished", place };
    } else if (type === "child.reported") {
      row.status = { tone: STATUS_TONES[data.status], text: data.status, place };
    } else if (type === "child.kept_aside") {
      row.handBack = { tone: "warning", text: "unfinished, kept aside", place };
    } else if (type === "child.merged") {
      const tone = data.error ? "bad" : data.steps.includes("conflict") ? "warning" : "good";
      row.handBack = {
        tone,
        text: `${data.error ? "not complete: " : ""}${describeMergeSteps(data.steps)}`,
        place,
      };
    }
  }

  get journals(): JournalView[] {
    return [...this.#subagents.values()].map(({ journal }) => journal);
  }

  rows(): SubagentRow[] {
    return [...this.#subagents.values()].map(({ row, journal }) => {
      const spenders = [...journal.spending.spenders.values()];
      return { ...row, tokens: spenders.reduce((sum, { tokens }) => sum + tokens, 0) };
    });
  }

  /** All that a subagent did goes on one lane. */
  lanes(): Lane[] {
    return [...this.#subagents.values()].slice(0, MAX_SUBAGENT_LANES).map(({ row, journal }) => {
      const spans = journal.lanes.all().flatMap((lane) => lane.spans);
      return { name: `↳ ${row.name}`, spans: spans.toSorted((one, other) => one.from - other.from) };
    });
  }
}
