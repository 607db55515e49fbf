// Builds one venv with uv, by running the commands of a plan.
import path from "node:path";
import {
  type BuildCommands,
  type BuildStage,
  FIRST_BUILD_STAGE,
  nextBuildStage,
} from "../../../../model/python/kernel-setup.ts";
import { kernelPaths } from "../../../base/home.ts";
import { clip, oneLine } from "../../../base/text.ts";
import type { Python } from "./find-python.ts";
import type { Requirements } from "./requirements.ts";
import { runProgram } from "./run-program.ts";
import { markUsable, newVenvFolder, pythonIn, removeVenv, venvKey } from "./venvs.ts";

/** Where packages come from, and how to get there. uv's other variables could undo a flag, or add packages. */
const UV_VARIABLES_KEPT =
  /^UV_(INDEX.*|DEFAULT_INDEX|EXTRA_INDEX_URL|FIND_LINKS|HTTP_.*|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST|KEYRING_PROVIDER|OFFLINE)$/;

const HASHES_ADVICE =
  'Each package needs a version and a hash, as "uv pip compile --generate-hashes" writes them';

interface Build {
  uv: string;
  python: Python;
  requirements: Requirements;
  commands: BuildCommands;
  home: string;
  env: NodeJS.ProcessEnv;
  /** For all of its commands together. */
  limitMs: number;
  signal: AbortSignal;
}

function argumentsOf(stage: keyof BuildCommands, venv: string, { python, commands, home }: Build): string[] {
  const inVenv = ["--python", pythonIn(venv)];
  const own = {
    create: ["venv", venv, "--no-project", "--python", python.realProgram],
    fetch: [
      ...["pip", "install", ...inVenv, "--requirements", "-", "--only-binary", ":all:"],
      ...(commands.fetch.requiresHashes ? ["--require-hashes"] : []),
      // Through a link, a cell that edits a package would edit the cache. A sandbox cannot write bytecode.
      ...["--link-mode", "copy", "--compile-bytecode"],
    ],
    check: ["pip", "check", ...inVenv],
  };
  return [
    ...own[stage],
    ...(commands[stage].offline ? ["--offline"] : []),
    ...["--no-config", "--no-python-downloads", "--cache-dir", kernelPaths(home).cache],
    ...["--no-progress", "--color", "never"],
  ];
}

function environmentFor(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const isKept = (name: string): boolean => !name.startsWith("UV_") || UV_VARIABLES_KEPT.test(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => isKept(name)));
}

function explainFailure(
  stage: keyof BuildCommands,
  fault: string,
  { commands, requirements }: Build,
): string {
  const doing = {
    create: "make a venv",
    fetch: `install ${requirements.file}${commands.fetch.offline ? " without downloading" : ""}`,
    check: `confirm that the packages of ${requirements.file} fit together`,
  };
  const detail = clip(oneLine(fault.replace(/^Using Python .*\n/, "")), 1500).replace(/\.$/, "");
  return `uv could not ${doing[stage]}: ${detail}${detail.includes("--require-hashes") ? `. ${HASHES_ADVICE}` : ""}`;
}

/** Returns the venv's folder. A build that fails leaves nothing behind. */
export async function buildVenv(build: Build): Promise<string> {
  const { uv, python, requirements, home, limitMs, signal } = build;
  const venv = newVenvFolder(kernelPaths(home).venvs, venvKey(python, requirements));
  // uv gets exactly the text that was hashed into the key, and resolves relative paths from the file's folder.
  const run = {
    cwd: path.dirname(requirements.file),
    input: requirements.text,
    env: environmentFor(build.env),
  };
  const deadline = performance.now() + limitMs;
  try {
    let stage: BuildStage = FIRST_BUILD_STAGE;
    let cause = "";
    while (stage !== "usable" && stage !== "discarded") {
      const leftMs = Math.max(1, Math.ceil((deadline - performance.now()) / 1000)) * 1000;
      const { fault } = await runProgram(uv, argumentsOf(stage, venv, build), {
        ...run,
        limitMs: leftMs,
        signal,
      });
      if (fault !== null) cause = explainFailure(stage, fault, build);
      stage = nextBuildStage(stage, fault === null);
    }
    if (stage === "discarded") throw new Error(cause);
    await markUsable(venv);
    return venv;
  } catch (error) {
    await removeVenv(venv);
    throw error;
  }
}
