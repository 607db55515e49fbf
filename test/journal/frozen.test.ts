// Journals that a release wrote. Every later release must open, replay and resume them, so the files in
// test/frozen/ are never changed or made again: a new format gets a new folder.
import { hash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { FORMAT_VERSION } from "../../engine/journal/record.ts";
import { SCHEMA_VERSION } from "../../engine/journal/sqlite-open.ts";
import { withDatabase } from "../support/journal.ts";
import { project, ROOT } from "../support/project.ts";
import { billing, say, together } from "../support/strict-provider.ts";

const FROZEN = {
  "format-1/journal.db": "1258e41004c38830dc58e77f5abb2b9048c848ff0da8fa203132e83945a87f1a",
  "format-1/anthropic.jsonl": "57298eb9b53395c2e399c551d1992f6a281283671f836f6316f80acfc55e5f55",
  "format-1/responses.jsonl": "328f0f12026c3cd417edd2eba08654cd23178a45ee793f916807930e624b9018",
  "format-1/chat.jsonl": "e33768c0839d4b468ed7f93b1a574dc8676350bdba85b5276a36373bc68ff5e9",
  "tables-2/journal.db": "64d7f0eb9219c09df411a59fe053482bbfcaf4e3f9a9eb2d4b832d20f8d2deec",
  "tables-2/long.jsonl": "91f58cddcf5dd2617e08fb25e58c97f68125549c36c28b2dc9fe467dd309d8e6",
};

const frozen = (name: string) => path.join(ROOT, "test/frozen", name);

test("the frozen journals are untouched, and there is one of today's format", () => {
  for (const [name, sha256] of Object.entries(FROZEN))
    expect(hash("sha256", fs.readFileSync(frozen(name))), name).toBe(sha256);
  expect(FROZEN).toHaveProperty([`format-${FORMAT_VERSION}/journal.db`]);
});

/** Each session had thinking, a cut output, a retry, a job and a rewind, and was killed during a command. */
describe.each(["anthropic", "responses", "chat"])("format 1, over the %s wire format", (name) => {
  function expectSound({ ok, findings, requests, requests_rebuilt }, unfinished = 0) {
    expect(ok).toBe(true);
    expect(requests_rebuilt).toBe(requests - unfinished);
    // While the rules' version stands, today's rules must decide exactly as those did.
    expect(findings.filter(({ kind }) => kind !== "rules_changed")).toEqual([]);
  }

  test("the database replays, and the session and its fork resume", async () => {
    const p = await project([say("resumed"), say("forked")]);
    p.write(path.join(p.home, "journal.db"), fs.readFileSync(frozen("format-1/journal.db")));

    const resumed = (await p.lawful("resume", name, "--json")).exits(0);
    expect(resumed.data("tool.completed")).toMatchObject([{ status: "interrupted" }]);
    expect(p.provider.requests[0].raw).toContain("First answer: café.");
    expect(p.provider.requests[0].raw).not.toContain("An answer that is rewound.");
    expect((await p.lawful("resume", `${name}-fork`, "--json")).exits(0).last.answer).toBe("forked");

    expectSound((await p.lawful("replay", name, "--json")).last);
    // The fork branches off a record that had started a request, whose end it never saw.
    expectSound((await p.lawful("replay", `${name}-fork`, "--json")).last, 1);
  });

  test("the export replays and imports", async () => {
    const p = await project();
    const file = frozen(`format-1/${name}.jsonl`);
    const audit = (await p.lawful("replay", file, "--json")).exits(0).last;
    expectSound(audit);
    expect(audit).toMatchObject({ records: 20, events: 45, requests: 9 });
    (await p.lawful("import", file)).exits(0);
  });
});

/** The session has a budget in tokens, was compacted by a summary, and stopped at its limit of rounds. */
test("a home of tables 2 and rules 2 exports as it did, is raised to tables 3, resumes and replays", async () => {
  const usage = billing({ input_tokens: 8000, output_tokens: 10 });
  const p = await project(() => together(say("resumed"), usage));
  p.write(path.join(p.home, "journal.db"), fs.readFileSync(frozen("tables-2/journal.db")));
  const version = () => withDatabase(p.home, (db) => db.pragma("user_version", { simple: true }));
  expect(version()).toBe(2);

  const exported = (await p.lawful("export", "long")).exits(0).stdout;
  expect(exported).toBe(fs.readFileSync(frozen("tables-2/long.jsonl"), "utf8"));
  expect(version()).toBe(SCHEMA_VERSION);

  const resumed = (await p.lawful("resume", "long", "--json")).exits(0);
  expect(resumed.last.answer).toBe("resumed");
  expect(p.provider.requests[0].raw).toContain("THE GIST of the first pages.");
  expect(resumed.data("budget.debited")[0].entries).toMatchObject([{ balance: 1_000_000 - 42_826 - 8010 }]);

  const audit = (await p.lawful("replay", "long", "--json")).exits(0).last;
  expect(audit).toMatchObject({ ok: true, findings: [], requests: 8, requests_rebuilt: 8 });
});
