// `lawful laws` and `replay --laws` on files of policies.
import { expect, test } from "vitest";
import { readFacts } from "../../engine/features/policies/call-facts.ts";
import { allOf, anyOf, atLeast, command, happened, not, passed, policy } from "../../laws/index.ts";
import { TEXT } from "../../laws/session/worlds/state.ts";
import { compile } from "../../model/policies/compile.ts";
import { memoryAfter, type PastEvent, type PolicyMemory } from "../../model/policies/memory.ts";
import { userCodeOf } from "../../model/policies/remembered.ts";
import { judge, Outcome } from "../../model/policies/verdict.ts";
import { comparePolicies } from "../../proofs/checker/policies/index.ts";
import { bash } from "../support/commands.ts";
import { frozen } from "../support/frozen.ts";
import { project, set } from "../support/project.ts";
import { call, say } from "../support/strict-provider.ts";

const fileOf = (source: string) =>
  `import { atLeast, command, happened, passed, policy, reads, sessionLaw, tool, writes } from "lawful/laws";\n${source}`;
const verdictsOf = (lines: { name: string; verdict: string }[]) =>
  lines.map(({ name, verdict }) => `${name} ${verdict}`);

test("the twelve ready-made policies pass together", async () => {
  const { lawful } = await project([], {
    "house.ts": `import { command } from "lawful/laws";
      import { atMost, networkOnlyTo, pushOnlyTested } from "lawful/policies";
      export * from "lawful/policies";
      export const hosts = networkOnlyTo(["github.com"]);
      export const tested = pushOnlyTested("npm test");
      export const few = atMost(1000000, command("gh pr comment"));`,
  });
  const { lines } = (await lawful("laws", "house.ts", "--json")).exits(0);
  expect(lines).toHaveLength(12);
  expect(lines.find(({ name }) => name === "few")).toMatchObject({
    verdict: "bounded",
    bound: expect.stringContaining("lowered"),
  });
});

test("a file's session laws are checked with its policies in force", async () => {
  const law = (
    name: string,
    tool: string,
  ) => `export const ${name} = sessionLaw({ says: "", holds: (_, { type, data }) =>
    type !== "tool.started" || data.tool_call.name !== "${tool}" });`;
  const denies = 'export const no_writes = policy({ says: "no writes", deny: tool("write_file") });';
  const { lawful } = await project([], {
    "house.ts": fileOf(denies + law("never_writes", "write_file") + law("never_reads", "read_file")),
  });
  const { lines } = (await lawful("laws", "house.ts", "--quick", "--json")).exits(1);
  expect(verdictsOf(lines)).toEqual([
    "no_writes exhaustive",
    "never_writes exhaustive",
    "never_reads refuted",
  ]);
});

test("a wrong example stops the check, as it stops a run", async () => {
  const { lawful } = await project([], {
    "house.ts": fileOf(
      'export const it = policy({ says: "x", deny: command("ls"), examples: { spares: ["ls"] } });',
    ),
  });
  expect((await lawful("laws", "house.ts")).exits(2).stderr).toContain("does not spare");
});

test("compare misses no widening that real commands show", () => {
  let seed = 7;
  const pick = <Item>(items: Item[]): Item => {
    seed = (seed * 48_271) % 2_147_483_647;
    return items[seed % items.length];
  };
  const atom = () =>
    command(pick<string | string[]>(["git push", "git push -f", "git", "make", ["make", "git push"]]));
  const match = () => pick([atom, atom, () => anyOf(atom(), atom()), () => allOf(atom(), not(atom()))])();
  const condition = () =>
    pick([() => happened(atom()), () => atLeast(2, atom()), () => passed(command("make"))])();
  const extra = () => pick([() => ({}), () => ({ when: condition() }), () => ({ unless: condition() })])();
  const one = () => ({
    name: "it",
    policy: policy({ says: "x", [pick(["deny", "deny", "ask"])]: match(), ...extra() } as never),
  });
  const commands = [
    "git push",
    "git push -f",
    "git log",
    "make",
    "make -j",
    "make; git push",
    "make; make",
    "git $A",
    "$A",
    "ls",
  ];

  const seen = new Set<string>();
  for (let round = 0; round < 150; round++) {
    const [old, next] = [one(), [one(), one(), one()]];
    const [{ verdict }] = comparePolicies(next, [old]);
    seen.add(verdict);
    if (verdict !== "exhaustive") continue;
    const compiled = compile([old, ...next], () => TEXT);
    const context = { rules: compiled.rules, code: userCodeOf({}), directory: "" };
    const place = { directory: "/project", home: "/home", disk: {} };
    const calls = commands.map((text) => {
      return {
        id: "call",
        text,
        facts: readFacts(
          compiled,
          { name: "bash", arguments: JSON.stringify({ command: text }) },
          place,
          () => TEXT,
        ),
      };
    });
    const memories = new Map<string, PolicyMemory>([["{}", {}]]);
    for (const memory of memories.values()) {
      const steps: PastEvent[][] = [[{ type: "changed", by: null }]];
      for (const it of calls) {
        const ranks = judge(context, memory, it).judgements.map(({ policy, outcome }) => ({
          isOld: policy === compiled.rules.policies[0],
          rank: Outcome.options.indexOf(outcome),
        }));
        const [was, is] = [true, false].map((isOld) =>
          Math.max(0, ...ranks.filter((each) => each.isOld === isOld).map(({ rank }) => rank)),
        );
        expect(is, `${it.text} in round ${round}`).toBeGreaterThanOrEqual(was);
        if (is < 2)
          steps.push(
            ...[true, false].map((success): PastEvent[] => [
              { type: "started", ...it },
              { type: "ended", ...it, success },
            ]),
          );
      }
      for (const events of steps) {
        const after = events.reduce((sofar, event) => memoryAfter(context, sofar, event), memory);
        if (!memories.has(JSON.stringify(after))) memories.set(JSON.stringify(after), after);
      }
    }
  }
  expect([...seen].sort()).toEqual(["exhaustive", "refuted"]);
});

const HOUSE = fileOf(`
  export const tested = policy({ says: "test first", deny: command("touch pushed"), unless: passed(command("true")) });
  export const stay = policy({ says: "leave it", deny: writes("kept/**") });
  export const once = policy({ says: "once", deny: command("date"), when: atLeast(1, command("date")) });`);

async function audited(replies: Parameters<typeof project>[0], ...flags: string[]) {
  const it = await project(replies, { "../house.ts": HOUSE, "kept/a": "1" });
  await it.run(...flags);
  const { last, code } = await it.lawful("replay", "main", "--laws", "../house.ts", "--json");
  return { ...it, audit: last, code };
}

test("an audit names the law, the call and the facts, in a session and in its export", async () => {
  const steps = ["true", "echo 2 > kept/a", "touch pushed", "true", "touch pushed"];
  const { audit, lawful, write } = await audited([...steps.map(bash), say("done")]);
  expect(audit.findings.map(({ message }) => message)).toEqual([
    'stay (leave it) is broken: the write to kept/a matches writes("kept/**")',
    expect.stringMatching(
      /^tested .* bash "touch pushed" matches .* passed\(command\("true"\)\) does not hold \(at event \d+: a file was changed\)$/,
    ),
  ]);
  write("../run.jsonl", (await lawful("export", "main")).exits(0).stdout);
  expect(
    (await lawful("replay", "../run.jsonl", "--laws", "../house.ts", "--json")).exits(1).last.findings,
  ).toEqual(audit.findings);
});

test("a run under the policies passes their audit", async () => {
  const steps = ["touch pushed", "date", "date", "echo 2 > kept/a", "true", "touch pushed"];
  const { audit } = await audited([...steps.map(bash), say("done")], "--laws", "../house.ts");
  expect(audit).toMatchObject({ verdict: "passed", findings: [] });
});

test("what the journal cannot tell is no success", async () => {
  const { audit, code } = await audited(
    [...["true", "ls", "touch pushed"].map(bash), say("done")],
    ...set({ checkpoints: false }),
  );
  expect([code, audit.verdict, audit.undetermined[0].law]).toEqual([1, "undetermined", "tested"]);
});

test("a subagent's calls count with its parent's", async () => {
  const parent = [
    bash("date"),
    call("spawn_agent", { prompt: "THE-PART" }),
    call("agents", { action: "collect" }),
  ];
  const child = [bash("date")];
  const { audit } = await audited(
    (request) => (request.userTexts[0].includes("THE-PART") ? child : parent).shift() ?? say("done"),
  );
  expect(audit.findings).toMatchObject([{ law: "once", child_id: audit.children[0].session_id }]);
});

test("a journal of the release is audited, with its subagents", async () => {
  const { lawful } = await project([], {
    "house.ts": fileOf(`export const no_reports = policy({ says: "x", deny: writes("report.md") });
      export const no_push = policy({ says: "x", deny: command("git push") });`),
  });
  const { findings } = (await lawful("replay", frozen("parent.jsonl"), "--laws", "house.ts", "--json")).exits(
    1,
  ).last;
  expect(new Set(findings.map(({ law }) => law))).toEqual(new Set(["no_reports"]));
  expect(findings[0].child_id).toBeDefined();
  expect(
    (await lawful("replay", frozen("parent.redacted.jsonl"), "--laws", "house.ts")).exits(2).stderr,
  ).toContain("redacted");
});
