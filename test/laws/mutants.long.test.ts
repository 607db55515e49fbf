// Faults in the routing between the rules must break a law.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { checkSessions } from "../../proofs/checker/index.ts";
import { bundleMutants } from "../../proofs/mutants/session/bundle.ts";
import { EQUIVALENT_IN_SESSION } from "../../proofs/mutants/session/equivalent.ts";
import { hunt } from "../../proofs/mutants/session/hunt.ts";
import { REQUIRED_PERCENT } from "../../proofs/mutants/tally.ts";
import { ROOT } from "../support/project.ts";

test.each([
  {
    fault: "a rewind that stops no jobs",
    file: "routes/rewind.ts",
    from: "stopOrphans(decision, past.committedThrough);",
    to: "",
    law: ["routes/rewind.ts", "rewind_stops_the_jobs_that_it_undoes"],
    world: "rewind_jobs",
    lastInput: "rewind",
  },
  {
    fault: "a policy of which only the last layer counts",
    file: "routes/refusals.ts",
    from: "(config.rules.policy ?? []).map(",
    to: "(config.rules.policy ?? []).slice(-1).map(",
    law: ["calls.ts", "refused_call_never_starts"],
    world: "policy",
    lastInput: "reply",
  },
  {
    fault: "a close that leaves commands running",
    file: "decide.ts",
    from: 'for (const id of liveJobs(decision.state)) stopJob(decision, id, "close");',
    to: "",
    law: ["routes/jobs.ts", "close_leaves_nothing_running"],
    world: "commands",
    lastInput: "close",
  },
])("$fault breaks a law", async ({ file, from, to, law: [lawFile, name], world, lastInput }) => {
  const changed = path.join(ROOT, "model/session", file);
  const text = fs.readFileSync(changed, "utf8");
  expect(text).toContain(from);
  const { outcomes } = await checkSessions({
    root: ROOT,
    // With a second law that has no memory, the two are searched as one.
    laws: [
      { file: path.join(ROOT, "laws/session", lawFile), name },
      { file: path.join(ROOT, "laws/session/routes/records.ts"), name: "new_session_has_done_nothing" },
    ],
    replaced: new Map([[changed, text.replace(from, to)]]),
    worlds: [world],
  });
  expect(outcomes).toMatchObject([{ verdict: "refuted", reason: "it is false" }, { verdict: "exhaustive" }]);
  expect(outcomes[0].counterexample?.steps.at(-1)?.input).toBe(lastInput);
});

const SEED = 1;

/** By its name, so that a change elsewhere in the code leaves a mutant in the sample or out of it. */
const isSampled = (id: string): boolean => createHash("sha256").update(`${SEED} ${id}`).digest()[0] < 20;

test("a sample of the session's mutants break a law, but for those that are listed as equivalent", {
  timeout: 600_000,
}, async () => {
  const bundle = await bundleMutants(ROOT);
  expect(bundle.mutants.map(({ id }) => id)).toEqual(
    expect.arrayContaining(Object.keys(EQUIVALENT_IN_SESSION)),
  );

  const sample = bundle.mutants.filter(({ id }) => isSampled(id));
  const caught = hunt(bundle, sample, { mostStates: 300 });
  const listed = sample.filter(({ id }) => id in EQUIVALENT_IN_SESSION);
  expect(listed.length).toBeGreaterThan(0);
  expect(listed.filter((mutant) => caught.has(mutant))).toEqual([]);

  const others = sample.filter((mutant) => !listed.includes(mutant));
  const missed = others.filter((mutant) => !caught.has(mutant)).map(({ id }) => id);
  expect(others.length).toBeGreaterThan(150);
  expect((100 * caught.size) / others.length, missed.join("\n")).toBeGreaterThanOrEqual(REQUIRED_PERCENT);
});
