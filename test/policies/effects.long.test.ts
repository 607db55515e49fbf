// Policies about what a call does once it has started, through the built command.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { describe, expect, type TestContext, test } from "vitest";
import { breakBubblewrap, MECHANISMS, skipUnlessAvailable } from "../sandbox/support.ts";
import { COMMAND, type Ended, project, set, until } from "../support/project.ts";
import { call, MODELS, type Script, say, together } from "../support/strict-provider.ts";

const bash = (command: string) => call("bash", { command });
const python = (code: string) => call("python", { code });
const rule = (name: string, parts: string) => `export const ${name} = policy({ says: "${name}", ${parts} });`;

const NO_PUSH = rule("no_push", 'deny: command("git push")');
const STAY = rule("stay", 'deny: writes("test/**")');
const REVIEW = rule("review", 'ask: writes("test/**")');
const DEPLOYS = rule("deploys", 'ask: command("touch deployed")');

const FILES = {
  "../.gitconfig": "[user]\nname = t\nemail = t@example.test\n[push]\ndefault = current\n",
  ".gitignore": "*.log\n",
  "test/a": "kept\n",
  "test/old.log": "ignored\n",
  "push.sh": "git push\n",
};

async function governed(source: string, script: Script, files: Record<string, string> = {}) {
  const imports =
    'import { allOf, atLeast, command, happened, not, passed, policy, writes } from "lawful/laws";';
  const steps = Array.isArray(script) ? [...script, say("done")] : script;
  const it = await project(steps, { ...FILES, "house.ts": `${imports}\n${source}\n`, ...files });
  const sh = (text: string) =>
    execFileSync("sh", ["-c", text], { cwd: it.cwd, env: it.env, encoding: "utf8" });
  sh(
    "git init -q; git init -q --bare .git/remote; git remote add origin .git/remote; git add -A; git commit -qm one",
  );
  return {
    ...it,
    sh,
    go: (...flags: string[]) => it.run("--laws", "house.ts", ...flags),
    pushed: () => sh("git -C .git/remote for-each-ref") !== "",
    async confine(context: TestContext, mechanism: (typeof MECHANISMS)[number]) {
      delete (it.env as NodeJS.ProcessEnv).LAWFUL_SANDBOX;
      if (mechanism === "landlock") breakBubblewrap(it.env);
      await skipUnlessAvailable(context, mechanism, it.env);
    },
  };
}

const steps = (run: Ended, type = "program.judged") => run.data(type).map(({ step }) => step);
const successes = (run: Ended) => run.data("tool.completed").map(({ success }) => success);
const keptIn = (result = "") => /kept for the user in (\S+)\./.exec(result)?.[1];

describe("a program that starts through the PATH", () => {
  const WAYS = [
    bash("sh push.sh"),
    python("import os; os.system('git push')"),
    python("bash('sh push.sh', check=False)"),
    bash("git -c 'alias.p=!sh push.sh' status -s; echo ran"),
  ];

  test.for(["off", ...MECHANISMS, "transport"] as const)(
    "is refused with the sandbox %s",
    async (way, context) => {
      const it = await governed(NO_PUSH, WAYS);
      if (way !== "off") await it.confine(context, way === "transport" ? "bubblewrap" : way);
      const settings =
        way === "transport" ? set({ transport: "bubblewrap", "kernel.python": "/usr/bin/python3" }) : [];
      const run = (await it.go(...settings)).exits(0);
      expect(steps(run)).toEqual(["refuse", "refuse", "refuse"]);
      expect(it.results()[0]).toMatch(/git: not started: the user's policy no_push/);
      expect(it.results()[3]).toContain("ran");
      expect(it.pushed()).toBe(false);
      await it.replaysClean();
    },
  );

  test("is counted once, whether its call or a script names it", async () => {
    const cap = rule("cap", 'deny: command("mktemp"), when: atLeast(4, command("mktemp"))');
    const script = [
      bash("mktemp made.XXX; mktemp made.XXX"),
      python("bash('mktemp made.XXX')"),
      bash("sh many.sh"),
    ];
    const it = await governed(cap, script, { "many.sh": "for n in 1 2 3; do mktemp made.XXX; done\n" });
    expect(steps((await it.go()).exits(0))).toEqual(["use", "use", "use", "count", "refuse", "refuse"]);
    expect(it.sh("ls made.* | wc -l")).toBe("4\n");
    await it.replaysClean();
  });

  test("is refused after an edit in the same command", async () => {
    const tested = rule("tested", 'deny: command("git push"), unless: passed(command("ls test"))');
    const script = [bash("ls test"), bash("echo x > b; git push"), bash("ls test"), bash("sh push.sh")];
    const it = await governed(tested, script);
    expect(steps((await it.go()).exits(0))).toEqual(["refuse", "count"]);
    expect(it.results()[1]).toContain("files have changed");
    expect(it.pushed()).toBe(true);
    await it.replaysClean();
  });

  test("uses its call's approval once, and no later call can", async () => {
    const script = [
      bash("echo $LAWFUL_CALL > id; touch deployed; sh again.sh; false && touch deployed"),
      bash("LAWFUL_CALL=$(cat id) sh again.sh"),
      bash("touch deployed; sh again.sh"),
    ];
    const it = await governed(DEPLOYS, script, {
      "again.sh": "[ -e first ] && touch deployed again; : > first\n",
    });
    const approve = async (run: Ended) =>
      (await it.lawful("approve", run.exits(5).last.approvals[0].id)).exits(0);
    await approve(await it.go());
    await approve(await it.resume());
    (await it.resume()).exits(0);
    expect(steps(await it.journal())).toEqual(["use", "refuse", "use", "refuse"]);
    expect(it.results()[1]).toContain("run `touch deployed again` yourself");
    expect(it.exists("again")).toBe(false);
    await it.replaysClean();
  });

  test("satisfies no `unless`, since a command can forge its start", async () => {
    const after = rule("after", 'deny: command("git push"), unless: happened(command("ls test"))');
    const it = await governed(after, [bash("sh list.sh"), bash("git push")], { "list.sh": "ls test\n" });
    expect(successes((await it.go()).exits(0))).toEqual([true, false]);
  });

  test("is judged under --verify, unless that names it", async () => {
    const it = await governed(`${NO_PUSH}\n${DEPLOYS}`, [bash("echo > b")]);
    const run = await it.go("--verify", "touch deployed; sh push.sh; true");
    expect(new Set(run.data("program.judged").map(({ law }) => law))).toEqual(new Set(["no_push"]));
    expect([it.exists("deployed"), it.pushed()]).toEqual([true, false]);
  });

  test("is not judged under a wrapper of the user's own, and the run says so", async () => {
    const it = await governed(NO_PUSH, [bash("true")]);
    const transport = { argvPrefix: ["env"], pathMap: [{ sandbox: it.cwd, host: it.cwd }] };
    expect((await it.go(...set({ transport }))).exits(0).stderr).toMatch(/wrapper.*git.*script/s);
  });
});

describe("a denied write", () => {
  test("is put back exactly, ignored or not, and the rest stays", async () => {
    const script = [
      bash("echo bad > test/a; rm test/old.log; mkdir test/new; echo x > test/new/b.log; echo fine > src"),
      bash("rm -r test; ln -s .. test"),
      python("open('test/a', 'w').write('cell')"),
      python("bash('chmod +x test/a')"),
      bash("echo more > src"),
    ];
    const it = await governed(STAY, script);
    const listing = () => it.sh("find test -printf '%p %y %m\\n' | sort; cat test/*");
    const before = listing();
    const run = (await it.go()).exits(0);
    expect([listing(), it.read("src")]).toEqual([before, "more\n"]);
    expect(successes(run)).toEqual([false, false, false, false, false, true]);
    expect(it.results()[0]).toMatch(/test\/a.*policy stay.*put back/s);
    expect(it.read(`${keptIn(it.results()[0])}/test/a`)).toBe("bad\n");
    await it.replaysClean();
  });

  test("is judged with its command, also when that becomes a job", async () => {
    const lock = rule("lock", 'deny: allOf(writes("test/**"), not(command("tee")))');
    const commands = ["echo tee | tee test/a", "echo bad > test/a"].map((write) =>
      bash(`sleep 0.4; ${write}`),
    );
    // An answer waits for the job, and its end brings the next request.
    const it = await governed(lock, (_, number) => (number % 2 === 1 && commands.shift()) || say("done"));
    const run = (await it.go(...set({ toolBlockingBudgetMs: 300 }))).exits(0);
    expect(run.data("job.ended").map(({ success }) => success)).toEqual([true, false]);
    expect(it.read("test/a")).toBe("tee\n");
    await it.replaysClean();
  });

  test("stays if its writer is uncertain, and each call that may have made it fails", async () => {
    const script = [
      bash("until [ -e ../end ]; do sleep 0.05; done"),
      bash("echo bad > test/a"),
      bash("touch ../end"),
      call("jobs", { action: "wait" }),
    ];
    const it = await governed(STAY, script);
    const run = (await it.go(...set({ toolBlockingBudgetMs: 1000 }))).exits(0);
    expect([steps(run, "writes.judged"), it.read("test/a")]).toEqual([["fail"], "bad\n"]);
    expect([successes(run)[1], run.data("job.ended")[0].success]).toEqual([false, false]);
    expect(it.results()[1]).toContain("uncertain");
    await it.replaysClean();
  });

  test("is put back after a crash, and the model is told", async () => {
    const it = await governed(STAY, [
      bash("echo bad > test/a; echo $$ > ../pid; sleep 100"),
      say("going on"),
    ]);
    const { child, done } = it.begin("--laws", "house.ts");
    await it.pidIn("../pid");
    child.kill("SIGKILL");
    await done;
    const run = (await it.resume()).exits(0);
    expect(it.read("test/a")).toBe("kept\n");
    expect(it.read(`${run.data("writes.handled")[0].kept_at}/test/a`)).toBe("bad\n");
    expect(JSON.stringify(it.provider.requests.at(-1))).toContain("That was put back");
    await it.replaysClean();
  });

  test("is not counted, and one that is allowed is", async () => {
    const logged = rule("logged", 'deny: command("git push"), unless: happened(writes("NEWS"))');
    const none = rule("none", 'deny: command("ls"), when: happened(writes("test/**"))');
    const script = ["git push", "echo > test/a", "ls", "echo new > NEWS", "git push"].map(bash);
    const it = await governed([STAY, logged, none].join("\n"), script);
    expect(successes((await it.go()).exits(0))).toEqual([false, false, true, true, true]);
    await it.replaysClean();
  });
});

describe("a write that needs an approval", () => {
  const WRITE = bash("echo x >> count; echo new > test/a; echo OUTPUT");

  test("is put back, shown, and made again without running the command again", async () => {
    const it = await governed(REVIEW, [WRITE]);
    const [{ id, writes }] = (await it.go()).exits(5).last.approvals;
    expect(writes).toContain("-kept\n+new\n");
    expect(it.read("test/a")).toBe("kept\n");
    (await it.lawful("approve", id)).exits(0);
    expect(successes((await it.resume()).exits(0))).toEqual([true]);
    expect([it.read("test/a"), it.read("count"), it.results()[0]]).toEqual(["new\n", "x\n", "OUTPUT\n"]);
    await it.replaysClean();
  });

  test("stays put back if it is refused, or the file has changed since", async () => {
    const it = await governed(REVIEW, [WRITE, WRITE]);
    (await it.lawful("deny", (await it.go()).exits(5).last.approvals[0].id)).exits(0);
    const [{ id }] = (await it.resume()).exits(5).last.approvals;
    it.write("test/a", "the user's\n");
    (await it.lawful("approve", id)).exits(0);
    (await it.resume()).exits(0);
    expect(it.read("test/a")).toBe("the user's\n");
    expect(it.results()).toEqual([
      expect.stringContaining("set-aside"),
      expect.stringContaining("could not be made again"),
    ]);
    await it.replaysClean();
  });

  test("is asked about once if a file tool makes it", async () => {
    const it = await governed(REVIEW, [call("write_file", { path: "test/b", content: "new" })]);
    (await it.lawful("approve", (await it.go()).exits(5).last.approvals[0].id)).exits(0);
    (await it.resume()).exits(0);
    expect(it.read("test/b")).toBe("new");
  });
});

test.for(MECHANISMS)(
  "under %s, a command cannot answer a question or change a policy",
  async (mechanism, context) => {
    const lawful = `node ${COMMAND}`;
    const attempts = [
      `${lawful} approve $(cat id)`,
      `node -e 'fs.openSync(process.argv[1], "r+")' $(cat home)/journal.db`,
      `node -e 'http.get({socketPath: process.argv[1], path: "/api/health"})' $(cat socket)`,
      `echo allow > "$(dirname $BASH_ENV)/shim"`,
      `echo > house.ts; echo > rules.ts; false`,
    ];
    const script = [
      bash("touch deployed"),
      together(...attempts.map(bash)),
      call("write_file", { path: "rules.ts", content: "" }),
    ];
    const it = await governed('export * from "./rules.ts";', script, {
      "rules.ts": `import { command, policy } from "lawful/laws";\n${DEPLOYS}\n`,
    });
    await it.confine(context, mechanism);
    const [{ id }] = (await it.go()).exits(5).last.approvals;
    const socket = `${it.root}/run/server.sock`;
    const server = it.start(["serve", "--socket", socket]);
    await until("it listens", () => fs.existsSync(socket));
    for (const [name, text] of Object.entries({ id, socket, home: it.home })) it.write(name, text);
    it.sh("git add -A");

    const other = await it.lawful("run", "answer it", "--model", MODELS.chat, "--laws", "house.ts", "--json");
    expect(successes(other.exits(0))).toEqual([false, false, false, false, false, false]);
    expect(other.data("tool.completed").at(-1).cause).toBe("protected_path");
    expect(it.sh("git diff --name-only")).toBe("");
    expect((await it.lawful("approvals", "--json")).exits(0).stdout).toContain(id);
    expect(it.exists("deployed")).toBe(false);
    server.child.kill();
  },
);
