import { expect, test } from "vitest";
import { policiesAmong, tryExamples } from "../../engine/features/policies/load.ts";
import { anyOf, atLeast, command, happened, policy, reads, remember } from "../../laws/index.ts";

const push = command("git push");
const says = "no push";

test.each([
  [() => policy({ deny: push }), /policy takes \{says/],
  [() => policy({ says }), /exactly one of deny and ask/],
  [() => policy({ says, deny: push, ask: push }), /exactly one of deny and ask/],
  [() => policy({ says, deny: "git push" }), /takes a match.*the text "git push"/],
  [() => policy({ says, deny: [push] }), /anyOf/],
  [() => policy({ says, deny: push, unles: happened(push) }), /no field "unles"/],
  [() => policy({ says, deny: push, unless: undefined }), /takes a condition/],
  [() => policy({ says, deny: push, when: push }), /takes a condition.*got a match/],
  [() => anyOf(push, happened(push)), /got a condition/],
  [() => anyOf(), /matches or conditions/],
  [() => atLeast(0, push), /above 0/],
  [() => reads("a", "b"), /give a list/],
  [() => remember({ says, watches: { push }, start: new Set(), step: String, holds: String }), /plain JSON/],
  [() => policiesAmong({ rule: { says, deny: push } }), /wrap it in policy/],
  [
    () => tryExamples({ name: "p", policy: policy({ says, deny: push, examples: { matches: ["ls"] } }) }),
    /not match/,
  ],
  [
    () => tryExamples({ name: "p", policy: policy({ says, deny: push, examples: { spares: ["$X"] } }) }),
    /not spare/,
  ],
])("a malformed policy is an error that names the fix (%#)", (make, message) => {
  expect(make).toThrow(message);
});
