// The markers that record which sessions a server has loaded, so that the next one can continue them.

import type { Clock } from "../../base/clock.ts";
import type { Store } from "../../core/store.ts";
import type { LoadMarker } from "./control.ts";

export class LoadMarkers {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #socket: string | null;

  constructor(store: Store, clock: Clock, socket: string | null) {
    this.#store = store;
    this.#clock = clock;
    this.#socket = socket;
  }

  async get(id: string): Promise<LoadMarker | undefined> {
    return (await this.#store.documents.get<LoadMarker>("lodging", id))?.body;
  }

  async all(): Promise<string[]> {
    return (await this.#store.documents.list<LoadMarker>("lodging")).map(({ id }) => id);
  }

  /** False if the marker was already the same. */
  async put(id: string, problem?: string): Promise<boolean> {
    const earlier = await this.get(id);
    if (earlier?.socket === this.#socket && earlier.problem === problem) return false;
    const body: LoadMarker = { socket: this.#socket, ...(problem !== undefined && { problem }) };
    await this.#store.documents.put("lodging", { id, name: null, body }, this.#clock.wall());
    return true;
  }

  /** As `put`, unless the session has been deleted or unloaded meanwhile. */
  async putProblem(id: string, problem: string): Promise<boolean> {
    return (await this.get(id)) !== undefined && this.put(id, problem);
  }

  remove(id: string): Promise<void> {
    return this.#store.documents.remove("lodging", id);
  }

  /** The marker comes first, since opening may start a turn. `open` is told whether there was one already. */
  async whileOpening<Opened>(id: string, open: (wasLeft: boolean) => Promise<Opened>): Promise<Opened> {
    const wasLeft = (await this.get(id)) !== undefined;
    if (!wasLeft && !(await this.#store.isOwned(id))) await this.put(id);
    try {
      return await open(wasLeft);
    } catch (error) {
      // Another server may have opened the session meanwhile, and the marker is then that server's.
      if (!wasLeft && !(await this.#store.isOwned(id))) await this.remove(id);
      throw error;
    }
  }
}
