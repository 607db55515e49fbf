// Compares the versions that a journal's records claim with those that this release knows.
import { type KnownVersions, versionMayFollow, versionSupport } from "../../model/audit/audit.ts";
import { OLDEST_RULES_KEPT, RULES_VERSION } from "../../model/session/decide.ts";
import { RENDERER_VERSION } from "../adapters/providers/renderer.ts";
import type { ChainLink } from "../core/chain.ts";
import type { Findings } from "./findings.ts";

/** No release wrote a lower one. */
export const FIRST_RELEASED_RULES = 3;

export const KNOWN_RULES: KnownVersions = {
  first: FIRST_RELEASED_RULES,
  oldestDerived: OLDEST_RULES_KEPT,
  newest: RULES_VERSION,
};

export class VersionCheck {
  notDerived = 0;
  readonly #known: KnownVersions;
  readonly #found: Findings;
  #rules = 0;
  #renderer = 0;

  constructor(known: KnownVersions, found: Findings) {
    this.#known = known;
    this.#found = found;
  }

  /** Whether the record can be derived again. A run of records with one unknown version gets one finding. */
  see({ record: { rules, input }, after }: ChainLink): boolean {
    const place = { sequence: after.sequence + 1, rule: "audit" };
    const support = versionSupport(this.#known, rules);
    if (!versionMayFollow(this.#rules, rules)) {
      const message = `the record claims rules ${rules} after one of rules ${this.#rules}, and versions never go down`;
      this.#found.add({
        ...place,
        kind: "diverged",
        message,
        path: "rules",
        recorded: rules,
        derived: this.#rules,
      });
    }
    if (support === "unknown" && rules !== this.#rules) {
      const advice =
        rules > this.#known.newest
          ? "this release does not know; upgrade lawful to audit it"
          : "no release has had";
      const message = `the record claims rules ${rules}, which ${advice}`;
      this.#found.add({ ...place, kind: "unknown_version", message, path: "rules", recorded: rules });
    }
    if ("request" in input && input.request) this.#seeRenderer(place, input.request.renderer);
    this.#rules = rules;
    if (support !== "derived") this.notDerived += 1;
    if (support !== "derived") this.#found.skip("records");
    return support === "derived";
  }

  #seeRenderer(place: { sequence: number; rule: string }, renderer: number): void {
    if (renderer > RENDERER_VERSION && renderer !== this.#renderer) {
      const message = `the request was written by renderer ${renderer}, which this release lacks; upgrade lawful to rebuild it`;
      const values = { path: "input.request.renderer", recorded: renderer };
      this.#found.add({ ...place, kind: "unknown_version", message, ...values });
    }
    this.#renderer = renderer;
  }
}
