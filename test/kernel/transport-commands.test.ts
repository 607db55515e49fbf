import { spawn } from "node:child_process";
import { describe, expect, type TestContext, test } from "vitest";
import { ReportSplitter } from "../../engine/adapters/process/wrapped/reports.ts";
import { bash } from "../support/commands.ts";
import { follow, project, set, until } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";
import {
  FAR_CWD,
  need,
  overSsh,
  passThrough,
  scratchLayout,
  shellUnder,
  sleeper,
} from "./transport-support.ts";

const SETTINGS: Record<string, (context: TestContext, cwd: string) => Promise<unknown>> = {
  sh: async (_, cwd) => passThrough(cwd),
  ssh: async (context, cwd) => (await overSsh(context, cwd)).setting,
  bubblewrap: async (context) => need(context, "bwrap") && "bubblewrap",
};

describe.for(Object.entries(SETTINGS))("under %s", ([name, settingFor]) => {
  test("commands end, stop and linger as they do on the host", async (context) => {
    const place = scratchLayout();
    const { run, start, shell, transport } = shellUnder(await settingFor(context, place.cwd), place);
    const [stubborn, left] = [sleeper(), sleeper()];

    const ends = async () => {
      const [code, killed, interrupted, plain] = await Promise.all([
        run("echo out; echo err >/dev/stderr; printf 'é\\036'; exit 137"),
        run("echo part; kill -KILL 0"),
        run("kill -INT $$; echo ignored"),
        run(`cat; pwd; grep -las 'nee[d]le' /proc/*/cmdline | grep -c /; echo "\${HOST_ONLY-none} $EDITOR" # needle
          sh -c ': </dev/tty' 2>/dev/null || echo no terminal; seq 50000`),
      ]);
      expect(code).toEqual({ code: 137, signal: null, leftovers: [], output: "out\nerr\né\x1e" });
      expect(killed).toMatchObject({ code: null, signal: "SIGKILL", output: "part\n" });
      expect(interrupted).toMatchObject({ signal: "SIGINT", output: "" });
      const numbers = Array.from({ length: 50_000 }, (_, at) => `${at + 1}\n`).join("");
      const cwd = name === "ssh" ? FAR_CWD : place.cwd;
      expect(plain.output).toBe(`${cwd}\n0\nnone false\nno terminal\n${numbers}`);
    };

    const stops = async () => {
      const job = start(`(trap '' TERM; setsid ${stubborn.command} & ${stubborn.command}) &
        trap 'echo got TERM; exit 3' TERM; echo trapped; wait`);
      await until("both run", () => stubborn.count() === 2 && job.output() === "trapped\n");
      job.stop.abort();
      await until("TERM arrives", () => job.output().includes("got TERM"));
      expect(stubborn.count()).toBe(2);
      job.force.abort();
      expect(await job.done).toMatchObject({ code: 3, leftovers: [], output: "trapped\ngot TERM\n" });
      expect(stubborn.count()).toBe(0);
    };

    const lingers = async () => {
      const end = await run(`env -i ${left.command} & setsid ${left.command} & echo ok`);
      expect(end).toMatchObject({ code: 0, output: "ok\n" });
      const named = { pid: expect.any(Number), commandLine: expect.stringContaining(left.command) };
      expect(end.leftovers).toEqual([named, named]);
    };

    // What the kernel needs: every byte of stdin and stdout is its own.
    const carries = async () => {
      const { argv, ...options } = transport.launch(["sh", "-c", 'printf %s "$OWN"; cat'], { OWN: "a'\n$b" });
      const { child, done } = follow(spawn(argv[0], argv.slice(1), options));
      child.stdin.end("{one}\n\0two");
      expect((await done).exits(0).stdout).toBe("a'\n$b{one}\n\0two");
    };

    await Promise.all([ends(), stops(), lingers(), carries()]);
    expect(left.count()).toBe(2);
    await shell.endLeftovers(new AbortController().signal);
    expect(left.count()).toBe(0);
  });

  test("a job and a leftover die with the engine", async (context) => {
    const { command, count } = sleeper();
    const it = await project([
      together(bash(`setsid ${command} &`), bash(`trap '' TERM HUP; env -i ${command} | cat`)),
    ]);
    const { child } = it.begin(...set({ transport: await settingFor(context, it.cwd) }));
    await until("both run", () => count() === 2);
    child.kill("SIGKILL");
    await expect.poll(count, { timeout: 30_000 }).toBe(0);
  });
});

test("a wrapper that passes everything on gives only what is named", async () => {
  const place = scratchLayout();
  const env = { ...place.env, NAMED: `it's "a"\n$value`, "odd.name": "leaked", BASH_ENV: "/leaked" };
  const argvPrefix = ["sh", "-c", 'WRAPPER_SAW="saw $HOST_ONLY" exec "$@"', "sh"];
  const { run, transport } = shellUnder(
    { ...passThrough(place.cwd), argvPrefix, env: ["NAMED", "UNSET"] },
    { ...place, env },
  );
  const entries = (await run("env -0")).output.split("\0");
  expect(entries).toContain(`NAMED=${env.NAMED}`);
  expect(entries.filter((entry) => /leaked|host\/only|^(HOME|UNSET|LAWFUL_(HOST|EXP))/.test(entry))).toEqual([
    "WRAPPER_SAW=saw leaked",
  ]);
  expect(transport.launch(["true"], {}).argv.join()).not.toContain("$value");
});

test("over ssh the model is told the path, and the far side keeps its own HOME and PATH", async (context) => {
  const it = await project([
    together(bash('echo "$HOME $NAMED" >made; echo "$PATH"'), call("read_file", { path: "made" })),
    say("Done."),
  ]);
  Object.assign(it.env, { NAMED: "passed", PATH: `${it.env.PATH}:/host/only` });
  const { setting } = await overSsh(context, it.cwd);
  (await it.run(...set({ transport: { ...setting, env: ["NAMED"] } }))).exits(0);
  expect(it.provider.requests[0]?.system).toContain(`where that directory is ${FAR_CWD}.`);
  expect(it.results()).toEqual([
    expect.not.stringContaining("/host/only"),
    expect.stringContaining("/far passed"),
  ]);
});

test("a wrapper that fails is an error, and never a run on the host", async (context) => {
  const place = scratchLayout();
  const { setting, daemon } = await overSsh(context, place.cwd);
  const { run, start } = shellUnder(setting, place);
  const job = start("echo begun; sleep 100");
  await until("it runs", () => job.output() === "begun\n");
  daemon.child.kill("SIGKILL");
  await expect(job.done).rejects.toThrow(/lost while the command ran \(exit code 255/);
  await expect(run("true")).rejects.toThrow(/Nothing was run.*exit code 255: .*127\.0\.0\.1/);

  const under = (more: object) => shellUnder({ ...passThrough(place.cwd), ...more }, place);
  const deaf = under({ argvPrefix: ["sh", "-c", 'exec "$@" </dev/null', "sh"] });
  await expect(deaf.run("true")).rejects.toThrow(/must carry stdin/);
  const astray = under({ pathMap: [{ sandbox: `${place.root}/none`, host: place.cwd }] });
  await expect(astray.run("true")).rejects.toThrow(/has no directory .*none/);

  const { command, count } = sleeper();
  const hanging = under({ argvPrefix: ["sh", "-c", `exec ${command}`, "sh"] }).start("true");
  await until("it hangs", () => count() === 1);
  hanging.stop.abort();
  expect(await hanging.done).toMatchObject({ code: null, output: "" });
  await until("it is gone", () => count() === 0);
});

test("reports are found wherever a chunk ends", () => {
  for (let size = 1; size < 100; size++) {
    const seen: string[] = [];
    const splitter = new ReportSplitter(
      (bytes) => seen.push(bytes.toString()),
      (report) => seen.push(`<${report}>`),
    );
    const { tag } = splitter;
    const stream = Buffer.from(`${tag}ready\na\n${tag.slice(0, 9)}\n\x1e${tag}exited 0\nb`);
    for (let at = 0; at < stream.length; at += size) splitter.add(stream.subarray(at, at + size));
    expect(seen.join("")).toBe(`<ready>a\n${tag.slice(0, 9)}\n\x1e<exited 0>b`);
  }
});
