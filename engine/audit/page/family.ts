// The page's children: a row for each, and the strand that its own events go to.
import { shortName } from "../../views/child-lines.ts";
import { inert } from "../../views/terminal.ts";
import { STATUS_TONES } from "../explain/children.ts";
import { stepsInWords } from "../explain/hand-back.ts";
import type { Moment, MomentOf } from "../explain/moments.ts";
import type { ChildRow, Lane, Place } from "./data.ts";
import type { Phrases } from "./shelves.ts";
import { Strand } from "./strand.ts";

/** The others are still in the table, the list and their parent's lane of children. */
const CHILDREN_WITH_A_LANE = 12;

interface Relative {
  /** In `Report.children`. */
  index: number;
  row: ChildRow;
  strand: Strand;
}

export class Family {
  readonly #phrases: Phrases;
  readonly #relatives = new Map<string, Relative>();

  constructor(phrases: Phrases) {
    this.#phrases = phrases;
  }

  get(id: string | undefined): Relative | undefined {
    return id === undefined ? undefined : this.#relatives.get(id);
  }

  #add(
    { child_id: id, name, model, workspace }: MomentOf<"child.spawned">["event"]["data"],
    moment: Moment,
    place: Place,
  ): void {
    const names = [this.get(moment.record.session)?.row.name, shortName(id, name && moment.text(name))];
    const row: ChildRow = {
      id,
      name: inert(names.filter(Boolean).join(" › ")),
      model: inert(model),
      workspace,
      status: { tone: "warning", text: "unfinished", place },
      tokens: 0,
      handBack: null,
      spawnedAt: place,
    };
    this.#relatives.set(id, { index: this.#relatives.size, row, strand: new Strand(this.#phrases, null) });
  }

  /** To be given the events of every journal in the tree. */
  see(moment: Moment, place: Place): void {
    const { type, data } = moment.event;
    if (type === "child.spawned" && !this.#relatives.has(data.child_id)) this.#add(data, moment, place);
    const relative = this.get("child_id" in data ? data.child_id : undefined);
    if (relative === undefined) return;
    const { row, strand } = relative;

    if (type === "child.reassigned" || type === "child.resumed") {
      strand.restartClock();
      row.status = { tone: "warning", text: "unfinished", place };
    } else if (type === "child.reported") {
      row.status = { tone: STATUS_TONES[data.status], text: data.status, place };
    } else if (type === "child.kept_aside") {
      row.handBack = { tone: "warning", text: "unfinished, kept aside", place };
    } else if (type === "child.merged") {
      const tone = data.error ? "bad" : data.steps.includes("conflict") ? "warning" : "good";
      row.handBack = {
        tone,
        text: `${data.error ? "not complete: " : ""}${stepsInWords(data.steps)}`,
        place,
      };
    }
  }

  get strands(): Strand[] {
    return [...this.#relatives.values()].map(({ strand }) => strand);
  }

  rows(): ChildRow[] {
    return [...this.#relatives.values()].map(({ row, strand }) => {
      const counts = strand.spending.charges.flatMap(({ tokens }) => Object.values(tokens));
      return { ...row, tokens: counts.reduce((sum, count) => sum + count, 0) };
    });
  }

  /** All that a child did goes on one lane. */
  lanes(): Lane[] {
    return [...this.#relatives.values()].slice(0, CHILDREN_WITH_A_LANE).map(({ row, strand }) => {
      const spans = strand.lanes.all().flatMap((lane) => lane.spans);
      return { name: `↳ ${row.name}`, spans: spans.toSorted((one, other) => one.from - other.from) };
    });
  }
}
