// Reads the budgets over a session for its rules, and prices what it spends.
import type { Bill } from "../../model/budget.ts";
import type { Funds } from "../../model/session/long-run-facts.ts";
import type { Usage } from "../../model/usage.ts";
import type { Store } from "../journal/store.ts";
import type { Settings } from "../settings/schema.ts";

export interface TreasuryParts {
  /** The root of the session's tree, whose budgets all its sessions share. */
  rootId: string;
  store: Store;
  settings: Settings;
  /** Every model that the session may call. */
  models: readonly string[];
  now(): Date;
}

export class Treasury {
  readonly parts: TreasuryParts;

  constructor(parts: TreasuryParts) {
    this.parts = parts;
  }

  /** As the store has them now, or undefined if no budget applies. The loop asks before each decision. */
  async funds(): Promise<Funds | undefined> {
    return undefined;
  }

  /** Undefined unless the last `funds` found a budget. */
  billOf(_model: string, _usage: Usage): Bill | undefined {
    return undefined;
  }
}
