// Auditors use laptops, so the commands that read a run need nothing that only Linux has.
import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { call, say } from "../support/strict-provider.ts";

/** Ends the process at any use of /proc or /sys, of system calls through koffi, or of a program other than esbuild. */
const WITHOUT_LINUX = String.raw`
  const fs = require("fs"), children = require("child_process");
  const refuse = (what) => { fs.writeSync(2, "LINUX ONLY: " + what + "\n" + new Error().stack); process.reallyExit(99); };
  const guard = (module, isRefused) => {
    for (const [name, real] of Object.entries(module)) {
      if (typeof real !== "function" || !/^[a-z]/.test(name)) continue;
      module[name] = new Proxy(real, {
        apply: (target, self, args) => (isRefused(String(args[0])) ? refuse(args[0]) : Reflect.apply(target, self, args)),
      });
    }
  };
  const { existsSync } = fs, isLinuxFile = (file) => /^\/(proc|sys)\//.test(file);
  for (const module of [fs, fs.promises]) guard(module, isLinuxFile);
  fs.existsSync = (file) => !isLinuxFile(file) && existsSync(file);
  guard(children, (program) => !/esbuild$/.test(program) && program !== process.execPath);
  const { dlopen } = process;
  process.dlopen = (module, file, ...rest) => (/koffi/.test(file) ? refuse(file) : dlopen(module, file, ...rest));
  require("module").syncBuiltinESMExports();`;

const HOUSE = `import { command, policy } from "lawful/laws";
export const no_push = policy({ says: "never push", deny: command("git push") });`;

test("replay, laws, show and diff use nothing that only Linux has", async () => {
  const it = await project([call("bash", { command: "echo two >> a" }), say("Done.")], {
    a: "one\n",
    "../house.ts": HOUSE,
    "../laptop.cjs": WITHOUT_LINUX,
  });
  (await it.run("--laws", "../house.ts")).exits(0);
  it.write("../run.jsonl", (await it.lawful("export", "main", "--changes")).stdout);
  const onLaptop = (...args: string[]) =>
    it.start(args, { NODE_OPTIONS: `--require ${it.at("../laptop.cjs")}`, PATH: "" }).done;

  for (const run of ["main", "../run.jsonl"]) {
    (await onLaptop("replay", run, "--laws", "../house.ts", "--html", "../report.html")).exits(0);
    (await onLaptop("show", run)).exits(0);
    expect((await onLaptop("diff", run)).exits(0).stdout).toContain("+two");
  }
  (await onLaptop("laws", "../house.ts")).exits(0);
  (await onLaptop("laws", "--only", "edits_of_one_place_collide")).exits(0);
  // The guard can fail: a run does need Linux.
  (await onLaptop("run", "go", "--model", "script/none.json", "--set", 'sandbox={"network":"none"}')).exits(
    99,
  );
});
