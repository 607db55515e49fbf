import { command, policy, remember } from "lawful/laws";

export const tested = policy({
  says: "tests, then push",
  deny: command("git push"),
  unless: remember({
    says: "the tests have passed, with no change since",
    watches: { test: command("npm test") },
    start: false,
    step: (tested, event) => {
      if (event.type === "changed") return false;
      return event.type === "ended" ? event.success : tested;
    },
    holds: (tested) => tested,
  }),
});
