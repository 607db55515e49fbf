// What shims and checkpoints would report under the rig's policies about programs and writes.
import type { Observation } from "../../engine/core/observation.ts";
import { atLeast, policy } from "../../laws/policy.ts";
import { command, writes } from "../../model/policies/atoms.ts";

export const EFFECT_POLICIES = {
  cap: policy({ says: "once", deny: command("post"), when: atLeast(1, command("post")) }),
  stay: policy({ says: "stay", deny: writes("test") }),
};

const DIGEST = "1".repeat(64);

export interface PolicyEffect {
  kind: "effect";
  what: "program" | "checkpoint" | "write" | "handled";
}

export function observeEffect({ what }: PolicyEffect): Observation {
  return (put) => {
    const tree = { digest: DIGEST, files: 1 };
    switch (what) {
      case "program":
        return {
          type: "program",
          argv: put('["post"]'),
          cwd: put("/"),
          call: null,
          facts: { yes: ["m0"] },
          named: ["m0"],
        };
      case "checkpoint":
        return { type: "checkpoint", checkpoint: { ...tree, from: null, changes: [] } };
      case "write": {
        const changes = [{ path: put("test"), change: "modified" as const }];
        const written = [{ facts: { yes: ["m1"] }, files: [{ from: 0, to: 1 }] }];
        return {
          type: "checkpoint",
          checkpoint: { ...tree, from: DIGEST, changes, written, background: true },
        };
      }
      case "handled":
        return { type: "writes_handled", note: put("It stays."), failures: 0 };
    }
  };
}
