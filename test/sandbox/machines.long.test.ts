// Machines other than this one: without any mechanism, with an older kernel, and with a user who is not root.
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { planSandbox } from "../../engine/adapters/sandbox/plan.ts";
import { Settings } from "../../engine/base/settings/schema.ts";
import { follow, project, ROOT, scratchFolder } from "../support/project.ts";
import { call, MODELS, say } from "../support/strict-provider.ts";
import {
  breakBubblewrap,
  confined,
  dial,
  hostServer,
  MECHANISMS,
  processesWith,
  serve,
  skipUnlessAvailable,
} from "./support.ts";

/** Makes the kernel answer as one without Landlock does, by a seccomp filter on landlock_create_ruleset. */
const NO_LANDLOCK = `
  const koffi = require(${JSON.stringify(`${ROOT}/node_modules/koffi`)});
  const prctl = koffi.load(null).func("int prctl(long, long, void *, long, long)");
  const filter = Uint32Array.of(0x20, 0, 0x01000015, 444, 0x06, 0x50026, 0x06, 0x7fff0000);
  prctl(38, 1, null, 0, 0);
  prctl(22, 2, BigUint64Array.of(4n, koffi.address(filter)), 0, 0);`;

test("with no mechanism a run stops with the fix, and the demo says that it runs unconfined", async () => {
  const it = await project([say("ok")], { "../no-landlock.cjs": NO_LANDLOCK });
  const env = { ...it.env, LAWFUL_SANDBOX: undefined, NODE_OPTIONS: `--require ${it.root}/no-landlock.cjs` };
  breakBubblewrap(env);
  const run = (...flags: string[]) => it.start(["run", "go", "--model", MODELS.chat, ...flags], env).done;

  expect((await run()).exits(2).stderr).toMatch(/uid map.*ENOSYS.*install bubblewrap.*LAWFUL_SANDBOX=off/);
  expect(it.provider.requests).toEqual([]);
  const doctor = (await it.start(["doctor", "--json"], env).done).exits(1);
  expect(doctor.lines.find(({ name }) => name === "sandbox")).toMatchObject({ status: "broken" });
  expect((await run("--set", "sandbox=off")).exits(0).stderr).toContain("unconfined");
  const demo = await follow(spawn(process.execPath, [`${ROOT}/docs/examples/push/demo.mjs`], { env })).done;
  expect(demo.exits(0).stdout).toMatch(/runs unconfined.*Audit passed/s);
});

describe.each(MECHANISMS)("%s", (mechanism) => {
  test.for([1, 4])(
    "on a kernel with ABI %i, files stay confined and the engine gets no signal",
    async (abi, context) => {
      const it = await confined(context, mechanism, [], {
        ".aws/credentials": "MADE-UP",
        "home/file": "MADE-UP",
      });
      await hostServer({ path: it.at("../host.sock") });
      const confinement = { ...it.confinement, landlock_abi: Math.min(abi, it.confinement.landlock_abi) };
      const order = { ...it, folder: `${it.home}/session`, settings: Settings.parse({}), confinement };
      const lent = { artifacts: `${it.home}/a`, workspaces: `${it.home}/w`, isInherited: () => false };
      const { sandbox } = planSandbox(order, lent, it.env);
      onTestFinished(() => sandbox.close());

      const never = new AbortController().signal;
      const tries = `cat ~/.aws/* ~/home/file; echo > ../out; kill -0 ${process.pid} && echo signalled`;
      const own = "sleep 600 & kill $! && touch in && echo own";
      let said = "";
      const text = `(${tries}) 2>/dev/null; ${own}; ${dial('"../host.sock"')}`;
      await sandbox.run({ text, onOutput: (bytes) => (said += bytes), stop: never, force: never });
      // The second is the gap that the journal of such a session records.
      expect(said).toMatch(mechanism === "bubblewrap" ? /^own\nE[A-Z]+ / : /^own\nHOST$/);
      expect(it.exists("../out")).toBe(false);
    },
  );

  test("a user who is not root is confined alike", async (context) => {
    const seconds = `600.${randomInt(1e9)}`;
    const commands = [
      "echo in > in; echo out > ../out; cat ~/.aws/credentials ~/home/journal.db; id -u",
      `${serve('0, "127.0.0.1"')}; (setsid env -i sleep ${seconds} &>/dev/null &)`,
      dial('Number(fs.readFileSync("port")), "127.0.0.1"'),
      "! type -P ssh || ssh -G example.test | head -1",
    ];
    const script = [...commands.map((command) => call("bash", { command })), say("done")];
    const it = await project(script, { "../.aws/credentials": "MADE-UP" });
    // The checkout and Node may lie where only root can read.
    const copy = scratchFolder();
    const packages = ["better-sqlite3", "bindings", "file-uri-to-path", "koffi", "@koromix"];
    for (const part of ["dist", "package.json", ...packages.map((name) => `node_modules/${name}`)])
      fs.cpSync(path.join(ROOT, part), path.join(copy, part), {
        recursive: true,
        dereference: true,
        filter: (file) => !/\/(deps|types|obj.*)$/.test(file),
      });
    fs.copyFileSync(process.execPath, `${copy}/node`);
    const env = { ...it.env, LAWFUL_SANDBOX: undefined, PATH: `${copy}:/usr/bin:/bin` };
    if (mechanism === "landlock") breakBubblewrap(env);
    await skipUnlessAvailable(context, mechanism, env);
    const uid = process.getuid?.() || 65534;
    const user = uid === 65534 ? { uid, gid: uid } : {};
    for (const folder of uid === 65534 ? [copy, it.root] : [])
      for (const name of ["", ...fs.readdirSync(folder, { recursive: true, encoding: "utf8" })])
        fs.lchownSync(path.join(folder, name), uid, uid);

    const args = [`${copy}/dist/cli.js`, "run", "go", "--model", MODELS.chat, "--json"];
    const run = (await follow(spawn(`${copy}/node`, args, { cwd: it.cwd, env, ...user })).done).exits(0);
    if (run.data("session.created")[0].sandbox.mechanism !== mechanism)
      context.skip("only root can use bubblewrap here");
    expect([it.exists("in"), it.exists("../out")]).toEqual([true, false]);
    expect(it.results()[0]).toContain(`\n${uid}\n`);
    expect(it.results().join()).not.toMatch(/MADE-UP|SQLite|Bad owner/);
    expect(it.results()[2]).toContain("OWN");
    expect(processesWith(seconds)).toEqual([]);
  });
});
