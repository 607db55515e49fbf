// The mistakes that `lawful laws` finds in policies, and what --compare says of a change.
import { expect, test } from "vitest";
import {
  allOf,
  anyOf,
  atLeast,
  command,
  happened,
  not,
  passed,
  policy,
  reads,
  remember,
  tool,
  writes,
} from "../../laws/index.ts";
import type { Policy } from "../../model/policies/definition.ts";
import { comparePolicies, policyChecker } from "../../proofs/checker/policies/index.ts";

type Parts = Record<string, object>;
const named = (file: Parts) =>
  Object.entries(file).map(([name, parts]) => ({
    name,
    policy: policy({ says: name, ...parts } as never) as Policy,
  }));

/** The verdict on the file's first policy. */
function checked(file: Parts) {
  const policies = named(file);
  return policyChecker(policies)(policies[0]);
}
const compared = (next: Parts, old: Parts) => comparePolicies(named(next), named(old))[0];
const historyOf = ({ counterexample }: { counterexample?: object }) =>
  (counterexample as { history: string[] }).history;

const [PUSH, FORCE, TEST] = ["git push", "git push --force", "npm test"].map((it) => command(it));

test("the obvious rule about tests is shown its race", () => {
  const unless = remember({
    says: "tested",
    watches: { TEST },
    start: false,
    step: (tested, event) => (event.type === "started" ? tested : event.type === "ended" && event.success),
    holds: (tested) => tested,
  });
  expect(historyOf(checked({ it: { deny: PUSH, unless } }))).toEqual([
    'Call 1 starts, and continues as a job. It matches command("npm test").',
    "A file is edited.",
    "Call 1 succeeds.",
    'Call 2 is allowed. It matches command("git push").',
  ]);
});

test("a cap that counts calls as they end is passed by calls in flight", () => {
  const when = remember({
    says: "one",
    watches: { PUSH },
    start: false,
    step: (done, event) => done || event.type === "ended",
    holds: (done) => done,
  });
  expect(historyOf(checked({ it: { deny: PUSH, when } }))[1]).toMatch(/^Call 2 is allowed/);
});

test.each<[string, Parts, string, RegExp]>([
  ["matches nothing", { it: { deny: allOf(FORCE, not(PUSH)) } }, "vacuous", /no call matches/],
  ["needs two tools at once", { it: { deny: allOf(tool("a"), tool("b")) } }, "vacuous", /no call matches/],
  [
    "waits for what is denied",
    { it: { deny: TEST, when: happened(FORCE) }, other: { deny: PUSH } },
    "vacuous",
    /with other in force/,
  ],
  [
    "counts past a large cap",
    { it: { deny: TEST, when: atLeast(2001, PUSH) }, cap: { deny: PUSH, when: atLeast(2000, PUSH) } },
    "vacuous",
    /with cap in force/,
  ],
  [
    "needs what is denied",
    { it: { deny: PUSH, unless: passed(TEST) }, other: { deny: command(["npm", "yarn"]) } },
    "refuted",
    /can never start, with other/,
  ],
  ["needs itself", { it: { deny: PUSH, unless: happened(PUSH) } }, "refuted", /its own conditions/],
  ["asks about what is denied", { it: { ask: FORCE }, other: { deny: PUSH } }, "refuted", /can never start/],
  [
    "needs what is capped",
    { it: { deny: PUSH, unless: passed(TEST) }, cap: { deny: TEST, when: atLeast(1, TEST) } },
    "refuted",
    /then refused by cap/,
  ],
  [
    "lists no values",
    {
      it: {
        deny: PUSH,
        when: remember({
          says: "x",
          watches: { PUSH },
          value: () => 1,
          start: 0,
          step: () => 0,
          holds: () => true,
        }),
      },
    },
    "unknown",
    /add values/,
  ],
])("a policy that %s does not pass", (_, file, verdict, reason) => {
  expect(checked(file)).toMatchObject({ verdict, reason: expect.stringMatching(reason) });
});

const refund = (limit: number) => ({ it: { ask: tool("refund", ({ amount }) => amount > limit) } });
const cap = (count: number) => ({ it: { deny: PUSH, when: atLeast(count, PUSH) } });

test.each<[string, Parts, Parts, string]>([
  ["a wider pattern", { it: { deny: PUSH } }, { it: { deny: FORCE } }, "exhaustive"],
  ["a narrower pattern", { it: { deny: FORCE } }, { it: { deny: PUSH } }, "refuted"],
  ["a wider glob", { it: { deny: writes("test/**") } }, { it: { deny: writes("test/a/**") } }, "exhaustive"],
  ["reads for writes", { it: { deny: reads("a") } }, { it: { deny: writes("a") } }, "refuted"],
  [
    "a list that is split",
    { a: { deny: PUSH }, b: { deny: TEST } },
    { it: { deny: command(["git push", "npm test"]) } },
    "exhaustive",
  ],
  ["a part left out", { it: { deny: PUSH } }, { it: { deny: anyOf(PUSH, TEST) } }, "refuted"],
  ["ask to deny", { it: { deny: PUSH } }, { it: { ask: PUSH } }, "exhaustive"],
  ["deny to ask", { it: { ask: PUSH } }, { it: { deny: PUSH } }, "refuted"],
  ["ask to nothing", {}, { it: { ask: PUSH } }, "refuted"],
  [
    "passed to happened",
    { it: { deny: PUSH, unless: happened(TEST) } },
    { it: { deny: PUSH, unless: passed(TEST) } },
    "refuted",
  ],
  [
    "an exception that another policy closes",
    { it: { deny: PUSH, unless: passed(TEST) }, b: { deny: TEST } },
    { it: { deny: PUSH } },
    "exhaustive",
  ],
  ["a lower cap", cap(1e9), cap(1e9 + 1), "exhaustive"],
  ["the same test", refund(100), refund(100), "exhaustive"],
  ["a test with another limit outside it", refund(200), refund(100), "unknown"],
  ["a test that is dropped for the whole tool", { it: { ask: tool("refund") } }, refund(100), "exhaustive"],
])("compare: %s", (_, next, old, verdict) => {
  expect(compared(next, old).verdict).toBe(verdict);
});

test("a large cap that is raised is shown in two lines", () => {
  expect(historyOf(compared(cap(1e9 + 1), cap(1e9)))).toEqual([
    'Calls 1 to 1000000000 run. Each matches command("git push").',
    'Call 1000000001 is now allowed, and was refused. It matches command("git push").',
  ]);
});
