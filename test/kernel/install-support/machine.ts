// A home, and a PATH that holds only what a test puts there.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { programsNamed } from "../../../engine/base/find-program.ts";
import type { KernelSettings } from "../../../engine/base/settings/kernel.ts";
import { findInterpreter } from "../../../engine/features/python/setup/interpreter.ts";
import { project } from "../../support/project.ts";
import type { Script } from "../../support/strict-provider.ts";
import { startIndex, wheel } from "./wheels.ts";

export const [UV] = programsNamed("uv", process.env);
export const NO_UV = "uv is not on the PATH; get it from conda-forge, as .ci/run does";

export const evaluate = (python: string, code: string) =>
  execFileSync(python, ["-c", code], { encoding: "utf8" }).trim();
export const PYTHON = fs.realpathSync(evaluate("python3", "import sys; print(sys.executable)"));

export const ALPHA = wheel("alpha", "1.0");
export const NEWER_ALPHA = wheel("alpha", "2.0");
export const BETA = wheel("beta", "1.0", ["alpha"]);

export async function machine(script: Script = []) {
  const it = await project(script);
  const index = await startIndex([ALPHA, NEWER_ALPHA, BETA]);
  const bin = path.join(it.root, "bin");
  const env = Object.assign(it.env, { PATH: bin, UV_DEFAULT_INDEX: index.url });
  const program = (name: string, body: string) =>
    fs.writeFileSync(path.join(bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  const listed = (folder: string) => (fs.existsSync(folder) ? fs.readdirSync(folder) : []);
  fs.mkdirSync(bin);

  return {
    ...{ ...it, index, bin, env, program },
    addPython: (name = "python3") => program(name, `exec '${PYTHON}' "$@"`),
    /** The real one. Each call's arguments and environment are noted first. */
    addUv: (before = "") =>
      program(
        "uv",
        `echo "$@" >>'${it.root}/uv-calls'; export -p >>'${it.root}/uv-env'\n${before}\nexec '${UV}' "$@"`,
      ),
    /** Those since the last time that it was asked. */
    uvCalls() {
      const calls = it.exists("../uv-calls") ? it.read("../uv-calls").split("\n").filter(Boolean) : [];
      it.write("../uv-calls", "");
      return calls;
    },
    require: (text: string | Buffer) => it.write("../home/kernel-requirements.txt", text),
    install: (...flags: string[]) => it.lawful("kernel", "install", "--json", ...flags),
    options: (settings: KernelSettings = {}) => ({
      home: it.home,
      env,
      settings,
      signal: new AbortController().signal,
    }),
    session: (settings: KernelSettings = {}, signal = new AbortController().signal) =>
      findInterpreter({ home: it.home, env, settings, signal }),
    venvs: () => listed(path.join(it.home, "kernel/venvs")),
    lockFiles: () => listed(path.join(it.home, "kernel")).filter((name) => name.startsWith("setup.lock")),
  };
}

export async function machineWithUv(script: Script = []) {
  const it = await machine(script);
  it.addPython();
  it.addUv();
  return it;
}
