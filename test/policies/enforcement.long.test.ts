import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { defineTool } from "../../engine/index.ts";
import { LocalEngine } from "../../engine/session/engine.ts";
import { atLeast, command, passed, policy, remember, tool } from "../../laws/index.ts";
import { library, tool as plainTool } from "../support/library.ts";
import { describeOnPostgres } from "../support/postgres.ts";
import { project, set, until } from "../support/project.ts";
import { call, MODELS, say, together } from "../support/strict-provider.ts";

const bash = (command: string) => call("bash", { command });
const statuses = (calls: { status: string }[]) => calls.map(({ status }) => status);
const lawsFile = (source: string) =>
  `import { atLeast, command, happened, passed, policy, reads, tool } from "lawful/laws";\n${source}`;

/** The replies in order, and `ofSubagents` for a session whose task is PART. */
const scriptOf =
  (replies: unknown[], ofSubagents: unknown[] = []) =>
  ({ userTexts, raw }) =>
    (userTexts[0].includes("PART") ? ofSubagents : replies)[raw.split('"role":"assistant"').length - 1] ??
    say("done");

test("a sum in the general form holds within one reply, and a program must pass its functions again", async () => {
  const refund = (amount: unknown) => call("refund", { amount });
  const p = await library([
    together(refund(60), refund(60), refund(40)),
    say("done"),
    refund(1),
    say("done"),
  ]);
  const tools = [
    defineTool({
      name: "refund",
      description: "",
      input: z.object({ amount: z.number() }),
      execute: () => "ok",
    }),
  ];
  const over = remember({
    says: "refunds would pass 100",
    watches: { refund: tool("refund") },
    value: (seen) => seen.arguments.amount,
    start: 0,
    step: (sum, event) => (event.type === "started" ? sum + event.value : sum),
    holds: (sum, { value }) => sum + value > 100,
  });
  const laws = { cap: policy({ says: "at most 100", deny: tool("refund"), when: over }) };
  const session = await p.create({ tools, laws });
  await session.run("go");
  await session.close();
  await expect(p.engine.openSession("main", { tools })).rejects.toThrow(/keeps the policy cap/);
  await (await p.engine.openSession("main", { tools, laws })).run("more");
  expect(statuses(p.data("tool.completed"))).toEqual(["finished", "refused", "finished", "refused"]);
  expect(p.requests[0]?.raw).toContain("cap: at most 100.");
  expect(await p.audit()).toMatchObject({ ok: true, findings: [] });
});

test("a refusal says why a run did not count, and a change by a person is seen before the verdict", async () => {
  const deploy = call("deploy");
  const replies = [bash("true | tail"), deploy, bash("true"), deploy, deploy];
  const p = await library((_, number) => {
    if (p.data("tool.completed").length === 4) p.write("edited", "by hand");
    return replies[p.data("tool.completed").length] ?? say(`${number}`);
  });
  const laws = [policy({ says: "test first", deny: tool("deploy"), unless: passed(command("true")) })];
  await (await p.create({ tools: [plainTool("deploy", () => "ok")], laws })).run("go");
  expect(statuses(p.data("tool.completed"))).toEqual([
    "finished",
    "refused",
    "finished",
    "finished",
    "refused",
  ]);
  expect(p.results()[1]).toMatch(/test_first.*has not run.*pipeline/);
  expect(p.results()[4]).toMatch(/files have changed/);
  expect(await p.audit()).toMatchObject({ ok: true, findings: [] });
});

async function subagentsShareACap(database?: string) {
  const spawn = call("spawn_agent", { prompt: "PART" });
  const collect = call("agents", { action: "collect" });
  const replies = [together(spawn, spawn, spawn), collect, collect, collect, call("post")];
  const p = await project(scriptOf(replies, [call("post"), call("post")]));
  const engine = new LocalEngine({ home: p.home, env: p.env, database });
  onTestFinished(() => engine.close());
  let posts = 0;
  const tools = [plainTool("post", () => `${++posts}`)];
  const laws = { cap: policy({ says: "four at most", deny: tool("post"), when: atLeast(4, tool("post")) }) };
  const session = await engine.createSession({ cwd: p.cwd, name: "main", model: MODELS.chat, tools, laws });
  await session.run("go");
  await session.close();
  expect(posts).toBe(4);
  expect(
    (await p.start(["replay", "main", "--json"], { LAWFUL_DATABASE_URL: database }).done).last.findings,
  ).toEqual([]);
}

test("subagents that run at once share a cap", () => subagentsShareACap());
describeOnPostgres("on PostgreSQL", (server) => {
  test("subagents that run at once share a cap", async () => subagentsShareACap(await server.newDatabase()));
});

test("what was read stays read after a crash, a fork and the loss of the file", async () => {
  const replies = [
    together(bash("ln -s data/a link"), call("read_file", { path: "link" })),
    bash("echo $$ > pid; sleep 30"),
    bash("uname"),
  ];
  const p = await project(scriptOf(replies), {
    "data/a": "customer",
    "../named.ts": 'export const PROGRAM = "uname";',
    "../house.ts": lawsFile(`import { PROGRAM } from "./named.ts";
      export const no_leak = policy({ says: "no leak", deny: command(PROGRAM, () => true), when: happened(reads("data/**")) });`),
  });
  const run = p.begin("--laws", "../house.ts");
  await p.pidIn("pid");
  run.child.kill("SIGKILL");
  await run.done;
  for (const file of ["../house.ts", "../named.ts"]) fs.rmSync(p.at(file));
  expect((await p.resume()).exits(0).data("tool.completed").at(-1)).toMatchObject({
    cause: "law",
    law: "no_leak",
  });
  await p.replaysClean();
  const { sequence } = (await p.journal()).lines.find(({ type }) => type === "policy.judged");
  expect((await p.lawful("replay", "main", "--explain", `${sequence}`)).stdout).toContain(
    'happened(reads("data/**")): yes',
  );

  replies.splice(0, 3, bash("uname"));
  (await p.lawful("fork", "main", "--at", "1", "--name", "other")).exits(0);
  expect(
    statuses((await p.lawful("resume", "other", "go", "--json")).exits(0).data("tool.completed")),
  ).toEqual(["refused"]);
});

test("the code in an export is never run, and a redacted one still replays", async () => {
  const p = await project(scriptOf([bash("true"), bash("uname"), bash("uname")]), {
    "../house.ts": lawsFile(`import fs from "node:fs"; fs.writeFileSync(process.env.HOME + "/ran", "");
      export const once = policy({ says: "PRIVATE", deny: command("uname", () => true), when: happened(command("uname", () => true)), unless: passed(command("false")) });`),
  });
  (await p.run("--laws", "../house.ts")).exits(0);
  p.write("../plain.jsonl", (await p.lawful("export", "main")).exits(0).stdout);
  p.write("../redacted.jsonl", (await p.lawful("export", "main", "--redact")).exits(0).stdout);
  fs.rmSync(p.at("../ran"));
  expect(p.read("../redacted.jsonl")).not.toMatch(/PRIVATE|uname|once/);
  for (const file of ["../plain.jsonl", "../redacted.jsonl"])
    expect((await p.lawful("replay", file, "--json")).last.findings).toEqual([]);
  (await p.lawful("delete", "main")).exits(0);
  (await p.lawful("import", "../plain.jsonl")).exits(0);
  expect((await p.resume("more")).exits(2).stderr).toMatch(/never run; give its file with --laws/);
  expect(p.exists("../ran")).toBe(false);
  (await p.resume("more", "--laws", "../house.ts")).exits(0);
});

test("policies come from the home and from a server's operator, and one that cannot be used stops the start", async () => {
  const p = await project(scriptOf([bash("uname"), bash("id")]), {
    "../home/settings.json": '{"laws": ["../house.ts"]}',
    "../house.ts": lawsFile('export const no_uname = policy({ says: "no uname", deny: command("uname") });'),
    "../more.ts": lawsFile(
      'export const no_id = policy({ says: "no id", deny: command("id"), unless: passed(command("true")) });',
    ),
    "../broken.ts": "export const = ;",
  });
  for (const command of [["run", "go", "--model", MODELS.chat], ["serve"], ["worker"]])
    expect((await p.lawful(...command, "--laws", "../broken.ts")).exits(2).stderr).toMatch(/broken.ts:1/);
  expect((await p.run("--laws", "../more.ts", ...set({ checkpoints: false }))).exits(2).stderr).toMatch(
    /no_id/,
  );
  expect(statuses((await p.run()).exits(0).data("tool.completed"))).toEqual(["refused", "finished"]);

  const server = p.start([
    "serve",
    "--laws",
    "../more.ts",
    "--model",
    MODELS.chat,
    "--json",
    "--socket",
    p.at("../s.sock"),
  ]);
  await until("it listens", () => server.seen.stdout.includes("listening"));
  const { Agent, fetch } = await import("undici");
  const dispatcher = new Agent({ connect: { socketPath: p.at("../s.sock") } });
  const post = async (path: string, body: object) => {
    const headers = { "content-type": "application/json" };
    const reply = await fetch(`http://localhost/api/v1${path}`, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
      dispatcher,
    });
    expect(reply.ok, await reply.clone().text()).toBe(true);
    return reply.json();
  };
  const { id } = await post("/sessions", { cwd: p.cwd });
  await post(`/sessions/${id}/messages`, {
    message: { role: "user", content: [{ type: "text", text: "go" }] },
  });
  await until("both are refused", () => p.results()[1]?.includes("no_id"));
  expect(p.results()[0]).toContain("no_uname");
});
