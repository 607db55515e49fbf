// biome-ignore-all lint/suspicious/noTemplateCurlyInString: commands name variables this way
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { isolated, requestsOf, scriptByTask } from "../subagents/support.ts";
import { bash } from "../support/commands.ts";
import { library, tool } from "../support/library.ts";
import { project, set } from "../support/project.ts";
import { call, KEY, MODELS, say, together } from "../support/strict-provider.ts";
import { dyn, fixture } from "../tools/mcp/support.ts";

const MASKED_KEY = "[key hidden]".padEnd(KEY.length, "*");

function filesHolding(home: string, text: string) {
  // Checkpoints hold the project's own files as they are.
  const files = fs
    .readdirSync(home, { recursive: true, encoding: "utf8" })
    .filter((name) => !name.startsWith("checkpoints/"))
    .map((name) => path.join(home, name));
  return files.filter(
    (file) => fs.statSync(file).isFile() && !file.endsWith("lock") && fs.readFileSync(file).includes(text),
  );
}

test("no provider, journal, artifact or event gets a value from a variable or a .env file", async () => {
  const leaky = tool("leaky", ({ diagnostic, details }) => {
    diagnostic(`${"x".repeat(4085)}MADE-UP-root-1`);
    details({ coloured: "MADE\x1b[0m-UP-root-1", pin: 1234567890123456 });
    throw new Error(`${"x".repeat(4085)}MADE-UP-root-1`);
  });
  const it = await library([
    together(
      bash("env; cat .env apps/web/.env.local; grep --color=always MADE .env"),
      bash('. ./.env; echo "${#API_KEY} ${#PASSED_TOKEN} ${#GITHUB_TOKEN} $PASSED_TOKEN"'),
      bash("mkdir new; echo A_SECRET=MADE$(echo -UP-later-4) > new/.env; cat new/.env"),
      bash("v=MADE$(echo -UP-last-5); echo $v; seq 5000; echo B_SECRET=$v >> .env"),
      call("read_file", { path: "node_modules/a/.env" }),
      call("grep_files", { pattern: "KEY|TOKEN" }),
      call("leaky", {}),
    ),
    say("Done."),
  ]);
  Object.assign(it.env, { GITHUB_TOKEN: "MADE-UP-variable", PASSED_TOKEN: "MADE-UP-passed" });
  it.write(
    ".env",
    "PORT=8123\nAPI_KEY=MADE-UP-root-1\n# OLD_KEY=MADE-UP-old-2\nPIN_PASS=1234567890123456\nA_PASS=a#MADE-UP\n",
  );
  it.write(
    "apps/web/.env.local",
    '\uFEFFexport WEB_TOKEN="MADE-UP-nested-3" # note\r\nDB=pg://a:MADE-UP-url@h/d\r\n',
  );
  it.write("node_modules/a/.env", "TOKEN=MADE-UP-named-6");
  it.write("AGENTS.md", "Use MADE-UP-nested-3.");
  const session = await it.create({ tools: [leaky], settings: { passEnv: ["PASSED_TOKEN"] } });
  expect(session.withheldVariables).toEqual(["GITHUB_TOKEN"]);
  await it.engine.send("main", "left MADE-UP-nested-3");
  await session.run("use MADE-UP-root-1");
  // A live event cannot be taken back once a later line of its command has made a value a secret.
  const events = it.events.filter((event) => !JSON.stringify(event).includes('"output":"MADE-UP-last-5'));
  expect(
    (JSON.stringify(events) + it.requests.at(-1)?.raw).match(/.{0,60}(MADE-UP|1234567890123456).{0,20}/g),
  ).toBeNull();
  expect(it.results()[0]).toContain("PORT=8123");
  expect(it.results()[1]).toBe("14 14 0 [key hidden]**\n");

  await session.bash("echo MADE-UP-root-1 > typed");
  expect(it.read("typed")).toBe("MADE-UP-root-1\n");
  expect(await it.audit()).toMatchObject({ ok: true, findings: [] });
  await it.engine.close();
  expect(filesHolding(it.home, "MADE-UP")).toEqual([]);
});

test("what a model wrote runs as written, and passes to and from a subagent as written", async () => {
  const code = `spawn("read\\n" + open(".env").read())\nopen("c", "w").write(agents.collect("write")[0].answer)`;
  const it = await library(
    scriptByTask({
      go: [
        together(
          call("write_file", { path: "a", content: KEY }),
          bash(`printf %s ${KEY} > b`),
          call("spawn_agent", { prompt: `write\n${KEY}`, name: "write" }),
          call("python", { code }),
        ),
        say(`I used ${KEY}.`),
      ],
      write: [say(KEY)],
      read: [say("Done.")],
    }),
  );
  it.write(".env", "TOKEN=MADE-UP-from-code");
  const { answer } = await (await it.create()).run("go");
  expect([...["a", "b", "c"].map(it.read), answer]).toEqual([KEY, KEY, KEY, `I used ${KEY}.`]);
  expect(requestsOf(it.requests, "write")[0].raw).toContain(KEY);
  expect(requestsOf(it.requests, "read")[0].raw).toContain("TOKEN=[key hidden]");
});

test("an isolated subagent has its parent's secrets, and the tests' log is masked", async () => {
  const it = await library(
    scriptByTask({
      go: [together(isolated("look"), bash("touch changed")), say("Done.")],
      look: [
        together(bash("env; cat notes"), call("write_file", { path: "notes", content: "[key hidden]" })),
        say("Seen."),
      ],
    }),
  );
  Object.assign(it.env, { NPM_TOKEN: "MADE-UP-variable", GIT_DIR: it.at("absent") });
  for (const [name, text] of Object.entries({
    ".gitignore": ".env",
    ".env": "TOKEN=MADE-UP-0",
    notes: "MADE-UP-0",
  }))
    it.write(name, text);
  const session = await it.create({ settings: { verify: "cat .env; env; echo MADE-UP-0 > verified" } });
  await session.run("go");
  await session.close();
  expect(requestsOf(it.requests, "look").at(-1)?.raw).not.toMatch(/MADE-UP|NPM_TOKEN|GIT_DIR/);
  expect([it.read("notes"), it.read("verified")]).toEqual(["MADE-UP-0", "MADE-UP-0\n"]);
  await expect(it.engine.openSession("main")).rejects.toThrow(/verify held a secret.*give it again/);
  await it.engine.openSession("main", { settings: { verify: "true" } });
  await it.engine.close();
  // The subagent's copy holds the project's own files.
  expect(filesHolding(it.home, "MADE-UP").filter((file) => !file.includes("/workspaces/"))).toEqual([]);
});

test.each([false, true])(
  "a mask is neither written nor run (the project holds its words: %s)",
  async (holdsWords) => {
    const it = await library([
      together(
        call("read_file", { path: ".env" }),
        call("write_file", { path: ".env", content: `KEY=${MASKED_KEY}\nMORE=1\n` }),
        call("write_file", { path: ".env", content: "KEY=[key hidden]\nMORE=1\n" }),
        call("write_file", { path: "copy", content: MASKED_KEY }),
        call("edit_file", { path: ".env", old_text: "A=1", new_text: `A=${MASKED_KEY}` }),
        bash(`echo '${MASKED_KEY}' > copy`),
        call("python", { code: `open("copy", "w").write("${MASKED_KEY}")` }),
        call("edit_file", { path: ".env", old_text: `KEY=${MASKED_KEY}`, new_text: "" }),
        call("saves", { text: MASKED_KEY }),
        call("dyn", { name: "files/write", arguments: { text: MASKED_KEY } }),
        call("edit_file", { path: ".env", old_text: "A=1", new_text: "A=2" }),
        call("write_file", { path: "words", content: "It shows [key hidden]." }),
        bash("echo '[key hidden]'"),
      ),
      say("Done."),
    ]);
    it.write(".env", `KEY=${KEY}\nA=1\n`);
    if (holdsWords) it.write("docs/manual.md", "A key is replaced by `[key hidden]`.");
    await (
      await it.create({ tools: [tool("saves", () => "", { input: z.object({ text: z.string() }) })] })
    ).run("go");
    for (const told of it.results().slice(1, 10)) expect(told).toMatch(/Nothing was .* stands for a secret/);
    expect([it.read(".env"), it.exists("copy")]).toEqual([`KEY=${KEY}\nA=2\n`, false]);
    expect(
      it
        .data("tool.completed")
        .slice(-2)
        .map(({ success }) => success),
    ).toEqual([holdsWords, holdsWords]);
  },
);

test("the user is told once what was withheld, and a hook's git variables reach nothing", async () => {
  const seen = 'echo "[$GIT_DIR$GIT_INDEX_FILE$GITHUB_TOKEN]"';
  const it = await project([
    together(
      bash("git init -q other && cd other && touch a && git add -A && git ls-files && git config a.b"),
      bash(`${seen}; false`),
      call("python", { code: `import os; print(os.environ.get("GIT_DIR"), os.environ.get("GITHUB_TOKEN"))` }),
    ),
    say("Done."),
  ]);
  execFileSync("git", ["init", "-q"], { cwd: it.cwd, env: it.env });
  const hook = {
    GIT_DIR: it.at(".git"),
    GIT_INDEX_FILE: it.at(".git/index"),
    GITHUB_TOKEN: "MADE-UP-variable",
  };
  const config = {
    ...{
      GIT_CONFIG_COUNT: "2",
      GIT_CONFIG_KEY_0: "http.extraHeader",
      GIT_CONFIG_VALUE_0: "Authorization: Basic x",
    },
    ...{ GIT_CONFIG_KEY_1: "a.b", GIT_CONFIG_VALUE_1: "kept" },
  };
  const flags = ["--model", MODELS.chat, ...set({ verify: `test "$(${seen})" = []` })];
  const { stderr } = (await it.start(["run", "go", ...flags], { ...hook, ...config }).done).exits(0);
  expect(stderr.match(/withheld from commands: .*/g)).toEqual([
    expect.stringMatching(/GITHUB_TOKEN, GIT_CONFIG_VALUE_0\. .*passEnv/),
  ]);
  expect(it.results()).toEqual([
    "a\nkept\n",
    expect.stringMatching(/^\[]\n.*GITHUB_TOKEN.*passEnv/),
    "None None\n",
  ]);
  expect(it.exists(".git/index")).toBe(false);
});

test("literals in an MCP server's arguments and URL are not journaled, and it starts again on resume", async () => {
  const it = await library([say("One."), dyn("s/env"), say("Two.")]);
  const mcpServers = {
    s: fixture("plain", "--api-key", "MADE-UP-flag", "--token=MADE-UP-joined"),
    idle: fixture("plain", "MADE-UP-bare"),
    h: { url: "http://127.0.0.1:1/MADE-UP-path/mcp" },
  };
  const session = await it.create({ settings: { mcpServers } });
  await session.run("go");
  await session.close();
  await (await it.engine.openSession("main")).run("again with MADE-UP-flag and MADE-UP-joined");
  expect(JSON.parse(it.results()[0])).toMatchObject({ cwd: it.cwd });
  expect(it.data("session.configured")).toEqual([]);
  expect((await it.lawful("export", "main")).exits(0).stdout).not.toContain("MADE-UP");
});

test("a cell's requests carry real values to the disk, and masks to the journal", async () => {
  const code = [
    'text = fs.read(".env")',
    'fs.write(".env", text + "MORE=1\\n")',
    'open("copy", "w").write(bash("echo " + text))',
    "print(text)",
  ];
  const it = await library([
    together(
      call("python", { code: code.join("\n") }),
      call("python", { code: 'fs.write("bad", "[key " + "hidden]")' }),
      call("python", { code: 'bash("echo [key " + "hidden] > bad")' }),
    ),
    say("Done."),
  ]);
  it.write(".env", "TOKEN=MADE-UP-in-a-cell\n");
  await (await it.create()).run("go");
  expect([it.read(".env"), it.read("copy")]).toEqual([
    "TOKEN=MADE-UP-in-a-cell\nMORE=1\n",
    "TOKEN=MADE-UP-in-a-cell\n",
  ]);
  for (const told of it.results().slice(1)) expect(told).toContain("stands for a secret");
  expect(it.exists("bad")).toBe(false);
  expect(await it.audit()).toMatchObject({ ok: true, findings: [] });
  expect((await it.lawful("export", "main")).exits(0).stdout).not.toContain("MADE-UP");
});
