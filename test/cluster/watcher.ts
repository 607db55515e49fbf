// A client that follows one session to the end of its turn, on whichever server is up.
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import type { Fleet } from "./fleet.ts";

export class Watcher {
  readonly id: string;
  /** Of the journaled events, as they came. */
  readonly sequences: number[] = [];
  /** The event that ended the turn. */
  ending: string | undefined;
  connections = 0;
  interruptedCalls = 0;
  #lastId: string | undefined;

  constructor(fleet: Fleet, id: string) {
    this.id = id;
    void this.#follow(fleet);
  }

  #see(json: string): void {
    const { id, type, sequence, data } = JSON.parse(json);
    if (sequence === undefined) return;
    this.sequences.push(sequence);
    this.#lastId = id;
    if (type === "tool.completed" && data.status === "interrupted") this.interruptedCalls += 1;
    if (/^turn\.(completed|failed|limited|cancelled)$/.test(type)) this.ending = type;
  }

  async #read(fleet: Fleet): Promise<void> {
    const since = this.#lastId === undefined ? "" : `?since_id=${this.#lastId}`;
    const { body } = await fleet.ask(`/sessions/${this.id}/sse${since}`);
    this.connections += 1;
    const parser = createParser({ onEvent: ({ data }) => this.#see(data) });
    for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) {
      parser.feed(text);
      if (this.ending !== undefined) return;
    }
  }

  async #follow(fleet: Fleet): Promise<void> {
    while (this.ending === undefined && fleet.living.length > 0)
      await this.#read(fleet).catch(() => sleep(100));
  }
}

/** A new session in `cwd`, watched and not yet sent anything. */
export async function watchNew(fleet: Fleet, cwd: string): Promise<Watcher> {
  const { id } = (await (await fleet.ask("/sessions", { cwd })).json()) as { id: string };
  return new Watcher(fleet, id);
}

export async function sendTask(fleet: Fleet, { id }: Watcher): Promise<void> {
  const message = { content: [{ type: "text", text: "the task" }] };
  await (await fleet.ask(`/sessions/${id}/messages`, { message })).text();
}
