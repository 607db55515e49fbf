// A scratch project and home, a strict provider, and the built command pointed at them.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { MODELS, type Script, startProvider } from "./strict-provider.ts";

export const ROOT = path.resolve(import.meta.dirname, "../..");
export const COMMAND = path.join(ROOT, "dist/cli.js");

/** The flags that set these settings. */
export const set = (settings: object) =>
  Object.entries(settings).flatMap(([key, value]) => ["--set", `${key}=${JSON.stringify(value)}`]);

/** Waits for a condition. The limit only keeps a broken test from hanging. */
export async function until(what: string, condition: () => unknown, limitMs = 30_000) {
  for (const deadline = performance.now() + limitMs; !(await condition()); await sleep(15)) {
    if (performance.now() > deadline) throw new Error(`gave up waiting until ${what}`);
  }
}

export function isAlive(pid: number) {
  try {
    return !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** A folder that is removed when the test ends. */
export function scratchFolder() {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "lawful-test-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

export class Ended {
  code: number | null = null;
  stdout = "";
  stderr = "";

  get lines() {
    return this.stdout
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }

  get last() {
    return this.lines.at(-1);
  }

  /** The data of each event of this type. */
  data(type: string) {
    return this.lines.filter((line) => line.type === type).map((line) => line.data);
  }

  exits(code: number) {
    expect(this.code, `${this.stderr.slice(-1000)}\n${this.stdout.slice(-1000)}`).toBe(code);
    return this;
  }
}

/** `seen` fills as the process writes. It is killed, if it still runs, when the test ends. */
export function follow(child: ChildProcessWithoutNullStreams) {
  const seen = new Ended();
  child.stdout.setEncoding("utf8").on("data", (text) => (seen.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (seen.stderr += text));
  const done = once(child, "close").then(([code]) => Object.assign(seen, { code }));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await done;
  });
  return { child, seen, done };
}

export async function project(script: Script = [], files: Record<string, string | Buffer> = {}) {
  const root = scratchFolder();
  const [cwd, home] = [path.join(root, "project"), path.join(root, "home")];
  const at = (name: string) => path.resolve(cwd, name);
  const read = (name: string) => fs.readFileSync(at(name), "utf8");
  const exists = (name: string) => fs.existsSync(at(name));
  const write = (name: string, content: string | Buffer) => {
    fs.mkdirSync(path.dirname(at(name)), { recursive: true });
    fs.writeFileSync(at(name), content);
  };
  fs.mkdirSync(cwd);
  for (const [name, content] of Object.entries(files)) write(name, content);

  const provider = await startProvider(script);
  onTestFinished(async () => {
    await provider.close();
    expect(provider.violations).toEqual([]);
  });

  const env = {
    PATH: process.env.PATH,
    HOME: root,
    TMPDIR: root,
    LANG: "C.UTF-8",
    LAWFUL_HOME: home,
    // Most tests watch process ids and files from outside. test/sandbox/ turns it back on.
    LAWFUL_SANDBOX: "off",
    ...provider.env,
  };
  const start = (args: string[], moreEnv: NodeJS.ProcessEnv = {}) =>
    follow(spawn(process.execPath, [COMMAND, ...args], { cwd, env: { ...env, ...moreEnv } }));
  const lawful = (...args: string[]) => start(args).done;
  const begin = (...flags: string[]) =>
    start(["run", "the task", "--name", "main", "--model", MODELS.chat, "--json", ...flags]);

  return {
    ...{ root, cwd, home, env, provider, at, read, write, exists, start, lawful, begin },
    run: (...flags: string[]) => begin(...flags).done,
    resume: (...args: string[]) => lawful("resume", "main", ...args, "--json"),
    /** Every journaled event of the session "main". */
    journal: async () => (await lawful("show", "main", "--json")).exits(0),
    /** The tool results in the latest request. */
    results: () => provider.requests.at(-1)?.results ?? [],
    async replaysClean() {
      expect((await lawful("replay", "main", "--json")).exits(0).last).toMatchObject({
        ok: true,
        findings: [],
      });
    },
    /** The process id that a command wrote to this file. */
    async pidIn(name: string) {
      await until(`${name} is written`, () => exists(name) && read(name).endsWith("\n"));
      return Number(read(name));
    },
  };
}
