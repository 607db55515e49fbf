import { expect, test } from "vitest";
import { atLeast, command, happened, passed, policy, reads, remember, tool } from "../../laws/index.ts";
import { library, tool as plainTool } from "../support/library.ts";
import { project, set, until } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";
import { fixture } from "../tools/mcp/support.ts";

const bash = (command: string) => call("bash", { command });
const statuses = (calls: { status: string }[]) => calls.map(({ status }) => status);
const lawsFile = (source: string) =>
  `import { atLeast, command, policy, tool } from "lawful/laws";\n${source}`;
const CLEAN = { ok: true, findings: [] };
const tested = policy({ says: "test first", deny: command("uname"), unless: passed(command("true")) });

test("a client's tool and an MCP tool behind dyn are refused before anyone is asked to run them", async () => {
  const p = await library([
    together(call("ask"), call("dyn", { name: "s/echo", arguments: {} })),
    say("done"),
  ]);
  const session = await p.create({
    clientTools: [{ name: "ask", description: "", parameters: { type: "object" } }],
    settings: { mcpServers: { s: fixture("plain") } },
    laws: {
      client: policy({ says: "no", deny: tool("ask") }),
      mcp: policy({ says: "no", deny: tool("s/*") }),
    },
  });
  await session.run("go");
  expect(p.data("tool.completed").map(({ law }) => law)).toEqual(["client", "mcp"]);
  expect([...p.data("tool.started"), ...p.data("tool.call_requested")]).toEqual([]);
});

test("a nested call is refused after an edit that its cell has just made", async () => {
  const push = 'try: bash("/bin/uname")\nexcept Exception: pass';
  const code = ['bash("true")', push, 'open("a", "w").close()', push].join("\n");
  const p = await library([call("python", { code }), say("done")]);
  await (await p.create({ laws: { tested } })).run("go");
  expect(statuses(p.data("tool.completed"))).toEqual(["finished", "finished", "refused", "finished"]);
  expect(await p.audit()).toMatchObject(CLEAN);
});

test("a program that no shim sees cannot follow an edit in its own command", async () => {
  const p = await library([...["true", "touch a; /bin/uname", "cd . && /bin/uname"].map(bash), say("done")]);
  await (await p.create({ laws: { tested } })).run("go");
  expect(statuses(p.data("tool.completed"))).toEqual(["finished", "refused", "finished"]);
  expect(p.results()[1]).toContain("may change files first");
  expect(await p.audit()).toMatchObject(CLEAN);
});

test("what a background process edits during the tests is not taken for their own doing", async () => {
  const editor = "(until [ -e ../go ]; do sleep 0.02; done; touch a ../done) >/dev/null 2>&1 &";
  const p = await library([...[editor, "sh t.sh", "uname"].map(bash), say("done")]);
  p.write("t.sh", "touch ../go; until [ -e ../done ]; do sleep 0.02; done");
  const laws = [policy({ says: "test", deny: command("uname"), unless: passed(command("sh t.sh")) })];
  await (await p.create({ laws })).run("go");
  expect(statuses(p.data("tool.completed"))).toEqual(["finished", "finished", "refused"]);
  expect(await p.audit()).toMatchObject(CLEAN);
});

test("a remembered condition sees a person's change before the verdict", async () => {
  const p = await library((_, number) => {
    if (p.data("tool.completed").length === 1) p.write("edited", "by hand");
    return p.data("tool.completed").length < 2 ? call("deploy") : say(`${number}`);
  });
  const changed = remember({
    says: "a file has changed",
    watches: { deploy: tool("deploy") },
    start: false,
    step: (was, event) => was || event.type === "changed",
    holds: (was) => was,
  });
  const laws = [policy({ says: "unchanged", deny: tool("deploy"), when: changed })];
  await (await p.create({ tools: [plainTool("deploy", () => "ok")], laws })).run("go");
  expect(statuses(p.data("tool.completed"))).toEqual(["finished", "refused"]);
  expect(await p.audit()).toMatchObject(CLEAN);
});

test("a policy that is added later counts the earlier calls, and the model is told of it", async () => {
  const [before, after] = [["cat data", "id"].map(bash), ["uname", "id", "id"].map(bash)];
  const p = await library([together(...before), say("done"), together(...after), say("done")]);
  const session = await p.create();
  await session.run("go");
  await session.close();
  const laws = {
    no_leak: policy({ says: "no leak", deny: command("uname"), when: happened(reads("data")) }),
    twice: policy({ says: "twice", deny: command("id"), when: atLeast(2, command("id")) }),
  };
  await (await p.engine.openSession("main", { laws })).run("more");
  expect(statuses(p.data("tool.completed")).slice(2)).toEqual(["refused", "finished", "refused"]);
  expect(p.requests[2]?.raw).toMatch(/added policies.*no_leak: no leak/);
  expect(await p.audit()).toMatchObject(CLEAN);
});

test("a script's program cannot use the approval of another that the command showed", async () => {
  const p = await library([bash("sh other.sh; touch a*; touch shown"), say("done")]);
  p.write("other.sh", "/bin/mkdir ab; mkdir other");
  const laws = [policy({ says: "ask", ask: command(["touch", "mkdir"]) })];
  await (await p.create({ laws, onApproval: () => ({ approved: true }) })).run("go");
  expect(p.data("program.judged").map(({ step }) => step)).toEqual(["refuse", "use", "use"]);
  expect([p.exists("other"), p.exists("shown")]).toEqual([false, true]);
  expect(await p.audit()).toMatchObject(CLEAN);
});

test("a job does not run again after a crash if a policy now refuses it", async () => {
  const p = await project([call("survey"), say("Waiting."), say("Done."), say("Done.")], {
    "../house.ts": lawsFile('export const no = policy({ says: "no", deny: tool("survey") });'),
    "../tools.ts": `import { defineTool } from "lawful"; import { z } from "zod";
      export const survey = defineTool({
        name: "survey", description: "", input: z.object({}), replay: "safe", execute: () => new Promise(() => {}),
      });`,
  });
  const run = p.begin(...set({ extensions: [p.at("../tools.ts")], toolBlockingBudgetMs: 100 }));
  await until("the turn waits", () => run.seen.stdout.includes("turn.waiting"));
  run.child.kill("SIGKILL");
  await run.done;
  const resumed = (await p.resume("--laws", "../house.ts")).exits(0);
  expect([resumed.data("job.restarted").length, resumed.data("job.ended").length]).toEqual([0, 1]);
  await p.replaysClean();
});

test("an audit judges the programs that scripts started, and says when the run did not look for them", async () => {
  const p = await project([bash("sh s.sh"), say("done")], {
    "s.sh": "uname; id",
    "../ran.ts": lawsFile(
      'export const few = policy({ says: "few", deny: command("uname"), when: atLeast(5, command("uname")) });',
    ),
    "../uname.ts": lawsFile('export const no_uname = policy({ says: "no", deny: command("uname") });'),
    "../id.ts": lawsFile('export const no_id = policy({ says: "no", deny: command("id") });'),
  });
  (await p.run("--laws", "../ran.ts")).exits(0);
  const audit = (file: string) => p.lawful("replay", "main", "--json", "--laws", file);
  expect((await audit("../uname.ts")).exits(1).last.findings).toMatchObject([{ law: "no_uname" }]);
  expect((await audit("../id.ts")).stdout).toContain('"scripts"');
  expect((await audit("../ran.ts")).exits(0).stdout).not.toContain('"scripts"');
});
