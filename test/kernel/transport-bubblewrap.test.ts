import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { OutsideMounts } from "../../engine/adapters/process/wrapped/path-map.ts";
import { Secrets } from "../../engine/base/secrets/secrets.ts";
import { runSuite } from "../../engine/features/verify/suite.ts";
import { loopbackServer, need, scratchLayout, shellUnder } from "./transport-support.ts";

function put(file: string, text = "secret") {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}

/** A script that prints the name of each probe that succeeds. */
const probing = (probes: Record<string, string>) =>
  Object.entries(probes)
    .map(([name, probe]) => `(${probe}) >/dev/null 2>&1 && echo ${name}`)
    .join("\n");

test("the preset shows the session's folders and the system, and no more", async (context) => {
  need(context, "bwrap");
  const place = scratchLayout();
  const { root, cwd, home, env } = place;
  const { port } = await loopbackServer();
  for (const file of [`${env.HOME}/key`, `${home}/journal`, `${root}/beside`, `${root}/extra/file`])
    put(file);
  const { run, transport } = shellUnder("bubblewrap", {
    ...place,
    writable: [`${root}/extra`, `${root}/none`],
  });
  const allowed = {
    directory: "echo made >made",
    writable: `echo made >${root}/extra/made`,
    tmp: `touch ${root}/private ~/file`,
    system: "ls /usr/bin /etc",
    powerless: "grep -E 'CapEff:.0+$' /proc/self/status",
  };
  const denied = {
    writesSystem: "test -w /usr || test -w /etc || test -w /",
    userHome: `cat ${env.HOME}/key`,
    engineHome: `cat ${home}/journal || touch ${home}/new`,
    movesEngineHome: "mv state moved",
    hostTmp: `cat ${root}/beside`,
    run: "ls /run || ls /var/run",
    network: `: </dev/tcp/127.0.0.1/${port}`,
    hostEnvironment: "grep -a HOST_ONLY /proc/*/environ | grep .",
  };
  const spaces = ["pid", "ipc", "uts", "net"].map((name) => `/proc/self/ns/${name}`);
  const [probed, inside] = await Promise.all([
    run(probing({ ...allowed, ...denied })),
    run(`readlink ${spaces.join(" ")}`),
  ]);
  expect(probed.output.trim().split("\n")).toEqual(Object.keys(allowed));
  expect(inside.code).toBe(0);
  for (const space of spaces) expect(inside.output).not.toContain(fs.readlinkSync(space));
  expect([`${cwd}/made`, `${root}/extra/made`, `${root}/private`].map(fs.existsSync)).toEqual([
    true,
    true,
    false,
  ]);

  expect(transport.python).toBeNull();
  expect(transport.toHost("made", cwd)).toBe(`${cwd}/made`);
  expect(transport.toSandbox(`${home}/journal`)).toBeNull();
  for (const name of [`${home}/journal`, "../key"])
    expect(() => transport.toHost(name, cwd)).toThrow(OutsideMounts);
});

test("what a program needs is shown read-only, and no link widens the view", (context) => {
  need(context, "bwrap");
  const place = scratchLayout();
  const { root, cwd, home, env } = place;
  for (const file of [`${home}/venv/file`, `${home}/journal`, `${root}/python/file`, `${env.HOME}/keys/key`])
    put(file);
  fs.symlinkSync(`${root}/python`, `${root}/current`);
  fs.symlinkSync(cwd, `${root}/link`);
  fs.symlinkSync(env.HOME, `${cwd}/earlier`);
  const { transport } = shellUnder("bubblewrap", {
    ...place,
    cwd: `${root}/link`,
    writable: [`${cwd}/earlier`, `${cwd}/later`],
  });
  for (const name of ["later", "venv"]) fs.symlinkSync(`${env.HOME}/keys`, `${cwd}/${name}`);

  const script = probing({
    reads: `cat ${home}/venv/file ${root}/current/file`,
    linkedDirectory: `touch ${root}/link/made`,
    writes: `touch ${home}/venv/file || touch ${root}/current/file`,
    journal: `cat ${home}/journal`,
    key: `cat later/key || cat ${env.HOME}/keys/key`,
  });
  const reads = [
    `${home}/venv`,
    `${root}/current`,
    `${cwd}/venv`,
    `${root}/link/venv`,
    env.HOME,
    "/usr",
    "/",
  ];
  const { argv, ...options } = transport.launch(["sh", "-c", script], {}, reads);
  expect(spawnSync(argv[0], argv.slice(1), { ...options, encoding: "utf8" })).toMatchObject({
    stdout: "reads\nlinkedDirectory\n",
    stderr: "",
  });
});

test("the directory stays in place inside a writable folder", async (context) => {
  need(context, "bwrap");
  const place = scratchLayout();
  const { run } = shellUnder("bubblewrap", { ...place, writable: [place.env.HOME] });
  const probes = { beside: "touch ../made", moves: `mv ${place.cwd} ../moved` };
  expect((await run(probing(probes))).output).toBe("beside\n");
});

test("git commits as the user from a subfolder and a linked worktree, and sees no more of their settings", async (context) => {
  need(context, "bwrap");
  const place = scratchLayout();
  const { cwd, env } = place;
  put(
    `${env.HOME}/.gitconfig`,
    '[user]\nname = "A \\"B\\" $C"\nemail = a@example.test\n[github]\ntoken = secret',
  );
  const sh = (script: string) => execFileSync("sh", ["-ec", script], { cwd, env, encoding: "utf8" });
  sh(
    "git init -q; mkdir sub; touch top sub/a; git add top sub; git commit -qm one; git worktree add -q ../tree",
  );
  for (const folder of [`${cwd}/sub`, `${env.HOME}/tree/sub`]) {
    const { run } = shellUnder("bubblewrap", { ...place, cwd: folder });
    const script =
      "echo 2 > a; git commit -qam two; git config github.token; touch ../top 2>&- && echo wrote";
    expect((await run(script)).output).toBe("");
    expect(sh(`git -C '${folder}' show --format=%an --name-only`)).toBe('A "B" $C\n\nsub/a\n');
  }
});

test("a later command reaches and stops an earlier one's server, and finds its temporary files", async (context) => {
  need(context, "bwrap");
  const { run } = shellUnder("bubblewrap", scratchLayout());
  const server = `require("net").createServer((it) => it.end("SERVED")).listen(8123, "127.0.0.1", () => console.log(process.pid))`;
  await run(`${process.execPath} -e '${server}' >/tmp/pid & until test -s /tmp/pid; do sleep 0.01; done`);
  const { output, code } = await run("cat </dev/tcp/127.0.0.1/8123 && kill $(cat /tmp/pid)");
  expect([output, code]).toEqual(["SERVED", 0]);
});

test("the project's tests run inside, and their report file is read", async (context) => {
  need(context, "bwrap");
  const place = scratchLayout();
  const { shell } = shellUnder("bubblewrap", place);
  const { signal } = new AbortController();
  const seen = await runSuite({
    ...{
      shell,
      cwd: place.cwd,
      folder: place.home,
      roster: null,
      secrets: new Secrets({}),
      stop: signal,
      force: signal,
    },
    command: `printf '1..1\\nok 1 - a\\n' | tee report.tap >/dev/null; test -z "$HOST_ONLY"`,
    log: { path: `${place.home}/log`, maxBytes: 1000 },
  });
  expect(seen).toMatchObject({ exitCode: 0, tests: 1 });
});
