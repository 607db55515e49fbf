// What must hold for the sessions that test/frozen/freeze.ts stored, on either store.
import { expect, test } from "vitest";
import { releasedHome } from "../support/frozen.ts";
import type { PostgresServer } from "../support/postgres.ts";
import { billing, call, say, together } from "../support/strict-provider.ts";

export function expectSound(audit) {
  expect(audit).toMatchObject({ ok: true, findings: [] });
  for (const child of audit.children ?? []) expect(child.ok).toBe(true);
}

export function expectRebuilt(audit) {
  expectSound(audit);
  for (const { requests, requests_rebuilt } of [audit, ...(audit.children ?? [])])
    expect(requests_rebuilt).toBe(requests);
}

async function replays(home, name: string) {
  expectRebuilt((await home.lawful("replay", name, "--json")).exits(0).last);
}

export function testWireFormats(formats: string[], server?: PostgresServer) {
  test.each(formats)("a session over %s goes on after its crash, and so does its fork", async (name) => {
    const home = await releasedHome([say("resumed"), say("forked")], server);

    const resumed = (await home.lawful("resume", name, "--json")).exits(0);
    expect(resumed.data("tool.completed")).toMatchObject([{ status: "interrupted" }]);
    expect(resumed.last.answer).toBe("resumed");
    expect(home.provider.requests[0].raw).toContain("First answer: café.");
    expect(home.provider.requests[0].raw).toContain("the job is done");
    expect(home.provider.requests[0].raw).not.toContain("An answer that is rewound.");
    expect((await home.lawful("resume", `${name}-fork`, "More.", "--json")).exits(0).last.answer).toBe(
      "forked",
    );

    await replays(home, name);
    await replays(home, `${name}-fork`);
  });
}

export function testFeatures(server?: PostgresServer) {
  test("a compacted session keeps its summary and its budgets", async () => {
    const home = await releasedHome([together(say("resumed"), billing({ input_tokens: 8000 }))], server);
    const debits = (await home.lawful("show", "long", "--json")).exits(0).data("budget.debited");
    const balances = ({ entries }) => entries.map(({ balance }) => balance);

    const resumed = (await home.lawful("resume", "long", "--json")).exits(0);
    expect(home.provider.requests.at(-1)?.raw).toContain("THE GIST of the first pages.");
    const [before, after] = [balances(debits.at(-1)), balances(resumed.data("budget.debited")[0])];
    expect(after).toHaveLength(3);
    expect(after.filter((balance, at) => before[at] - balance === 8010)).toHaveLength(2);
    await replays(home, "long");
  });

  test("Python's names and the memories come back", async () => {
    const reads = ["/memory/notes/plan.md", "/memory/user/taste.md"].map((path) =>
      call("read_file", { path }),
    );
    const cell = call("python", { code: "json.dumps([double(kept['answer'])])" });
    const home = await releasedHome([together(cell, ...reads), say("resumed")], server);

    (await home.lawful("resume", "notebook", "More.", "--json")).exits(0);
    expect(home.provider.requests[1].results.slice(-3)).toEqual([
      expect.stringContaining("[84]"),
      expect.stringContaining("Remember the plan."),
      expect.stringContaining("Likes tea."),
    ]);
    await replays(home, "notebook");
  });

  test("a subagent that the crash cut off finishes, and hands its work back", async () => {
    const home = await releasedHome(() => say("resumed"), server);

    const { children } = (await home.lawful("resume", "parent", "--json")).exits(0).last;
    expect(children).toContainEqual(expect.objectContaining({ name: "slow", status: "answered" }));
    expect(home.read("half.md")).toBe("half.md was written\n");
    await replays(home, "parent");
  });
}
