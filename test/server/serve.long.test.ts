import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { isAlive, project, set, until } from "../support/project.ts";
import { call, MODELS, say } from "../support/strict-provider.ts";
import { API_KEY, HELD, serving } from "./process.ts";

test("a bad flag, setting, model or key ends it with 2 before it listens", async () => {
  const scratch = await project();
  const cases: [string[], RegExp, NodeJS.ProcessEnv?][] = [
    [["--port", "65536"], /0 to 65535/],
    [["--max-rate", "0"], /--max-rate/],
    [["--set", "maxRound=3"], /maxRounds/],
    [["--set", 'extensions=["missing.ts"]'], /missing\.ts/],
    [["--model", "nobody/x"], /nobody/],
    [["--model", MODELS.anthropic], /ANTHROPIC_API_KEY/, { ANTHROPIC_API_KEY: "" }],
    [["--port", "0"], /LAWFUL_API_KEY/],
    [["--port", new URL(scratch.env.OPENAI_BASE_URL).port], /EADDRINUSE/, { LAWFUL_API_KEY: API_KEY }],
  ];
  for (const [flags, complaint, env] of cases) {
    const ended = (
      await scratch.start(["serve", "--json", "--model", MODELS.chat, ...flags], env).done
    ).exits(2);
    expect([ended.stdout, ended.stderr]).toEqual(["", expect.stringMatching(complaint)]);
  }
  const files = fs.readdirSync(scratch.root, { recursive: true, encoding: "utf8" });
  expect(files.filter((name) => name.endsWith(".sock"))).toEqual([]);
});

test("it names where it listens, and a second server on its socket is refused", async () => {
  const scratch = await project();
  const server = await serving(scratch);
  expect(server.seen.lines).toEqual([
    { type: "listening", socket: expect.stringMatching(/\/lawful-\d+\/\w+\.sock$/) },
  ]);
  expect((await scratch.lawful("serve")).exits(2).stderr).toMatch(/already/);
  expect((await server.api("GET", "/health")).status).toBe(200);
  server.child.kill("SIGINT");
  (await server.done).exits(0);
  expect(fs.existsSync(server.socket)).toBe(false);
});

test("all that a home gets is private whatever the umask, and the user's files keep it", async () => {
  const writing = call("write_file", { path: "mine", content: "x" });
  const script = [
    call("bash", { command: "seq 100000" }),
    call("query_history", { query: "task" }),
    writing,
    say("done"),
  ];
  const scratch = await project(script);
  const umask = process.umask(0);
  try {
    fs.mkdirSync(path.join(scratch.home, "sessions"), { recursive: true });
    const server = await serving(scratch);
    const id = await server.begin();
    await server.reaches(id, "turn.completed");
    expect((await server.api("POST", "/sessions", {})).status).toBe(201);
    (await scratch.lawful("fork", id, "--at", "8")).exits(0);
    scratch.write("export.jsonl", (await scratch.lawful("export", id, "--artifacts")).exits(0).stdout);
    const other = path.join(scratch.root, "other/home");
    (await scratch.start(["import", "export.jsonl"], { LAWFUL_HOME: other }).done).exits(0);

    for (const home of [scratch.home, other]) {
      const names = ["", ...fs.readdirSync(home, { recursive: true, encoding: "utf8" })];
      expect(names).toContainEqual(expect.stringMatching(/artifacts\/./));
      const isOpen = (stats: fs.Stats) => (stats.mode & 0o777) !== (stats.isDirectory() ? 0o700 : 0o600);
      expect(names.filter((name) => isOpen(fs.lstatSync(path.join(home, name))))).toEqual([]);
    }
    expect(fs.statSync(scratch.at("mine")).mode & 0o777).toBe(0o666);
  } finally {
    process.umask(umask);
  }
});

test("a folder for all users is no home, and keeps its mode", async () => {
  const scratch = await project();
  fs.mkdirSync(scratch.home);
  fs.chmodSync(scratch.home, 0o1777);
  expect((await scratch.lawful("serve")).exits(2).stderr).toMatch(/LAWFUL_HOME/);
  expect(fs.statSync(scratch.home).mode & 0o7777).toBe(0o1777);
});

test("SIGTERM lets a running command end, and the next server continues from its result", async () => {
  const scratch = await project(({ results }) => (results.length === 0 ? HELD : say("done")));
  const first = await serving(scratch);
  const id = await first.begin();
  await scratch.pidIn("pid");
  first.child.kill("SIGTERM");
  await until("it is stopping", () => first.seen.stderr.includes("stopping"));
  expect((await first.send(id, "too late")).status).toBe(503);
  scratch.write("go", "");
  (await first.done).exits(0);

  const second = await serving(scratch);
  await second.reaches(id, "turn.completed");
  expect(await second.events(id, "tool.completed")).toMatchObject([
    { status: "finished", text: "released\n" },
  ]);
  expect(await second.events(id, "turn.cancelled")).toEqual([]);
  expect(scratch.read("n")).toBe("x\n");
});

test.for([
  { how: "--stop-ms has passed", flags: ["--stop-ms", "100"], isImpatient: false, code: 0 },
  { how: "a second signal comes", flags: [], isImpatient: true, code: 143 },
])("it waits no longer once $how", async ({ flags, isImpatient, code }) => {
  const scratch = await project([HELD, say("done")]);
  const first = await serving(scratch, ...flags);
  const id = await first.begin();
  const pid = await scratch.pidIn("pid");
  first.child.kill("SIGTERM");
  await until("it is stopping", () => first.seen.stderr.includes("stopping"));
  if (isImpatient) first.child.kill("SIGTERM");
  (await first.done).exits(code);
  await until("the command has ended", () => !isAlive(pid));

  const second = await serving(scratch);
  await second.reaches(id, "turn.completed");
  expect(await second.events(id, "tool.completed")).toMatchObject([{ status: "interrupted" }]);
});

const CARELESS = `
  import { defineTool } from "lawful";
  import { existsSync } from "node:fs";
  import { z } from "zod";
  export const careless = defineTool({ name: "careless", description: "Fails later.", input: z.object({}), execute() {
    const timer = setInterval(() => {
      if (!existsSync(new URL("go", import.meta.url))) return;
      clearInterval(timer);
      void Promise.reject(new Error("rejected late"));
      throw new Error("thrown late");
    }, 10);
    return "ok";
  } });`;

test("a stray error of one session's tool does not end the server", async () => {
  const scratch = await project([call("careless"), say("done")], { "tools.mjs": CARELESS });
  const server = await serving(scratch, ...set({ extensions: ["tools.mjs"] }));
  await server.reaches(await server.begin(), "turn.completed");
  // An error during the call would fail that call, and not reach the log.
  scratch.write("go", "");
  await until("both are logged", () =>
    ["thrown late", "rejected late"].every((it) => server.seen.stderr.includes(it)),
  );
  expect((await server.api("GET", "/health")).status).toBe(200);
});
