import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { readableFolders } from "../../engine/features/python/setup/readable-folders.ts";
import { isAlive } from "../support/project.ts";
import { ALPHA, machine, PYTHON } from "./install-support/machine.ts";

test("without requirements, the first Python that is new enough is found behind its shim, once", async () => {
  const it = await machine();
  const old = { version: [3, 9, 2], program: "/", realProgram: "/", prefixes: [], venv: null };
  it.program("python3", `echo '${JSON.stringify(old)}'`);
  it.program("python", "echo 'no such version' >&2; exit 127");
  await expect(it.session()).rejects.toThrow(
    /is Python 3\.9\.2; .*no such version.*must install Python 3\.10 or later.*then run `lawful kernel install`/,
  );

  it.program("python3.12", `echo probed >>'${it.at("probes")}'; exec '${PYTHON}' "$@"`);
  const found = await it.session();
  expect(found).toEqual({ python: PYTHON, reads: [path.resolve(PYTHON, "../..")] });
  expect(await it.session()).toEqual(found);
  expect(it.read("probes")).toBe("probed\n");
  await expect(it.session({ python: "python9" })).rejects.toThrow(/kernel\.python names python9/);

  const { stdout } = (await it.lawful("kernel", "install")).exits(0);
  expect(stdout).toMatch(/needs nothing installed.*kernel-requirements\.txt/s);
  expect(fs.existsSync(it.home)).toBe(false);
});

test("a user's own venv is run through its link, and a home is never shown whole", async () => {
  const it = await machine();
  execFileSync(PYTHON, ["-m", "venv", "--without-pip", it.at("own")]);
  const python = it.at("own/bin/python");
  expect(await it.session({ python })).toEqual({
    python,
    reads: [path.resolve(PYTHON, "../.."), it.at("own")],
  });

  it.addPython();
  expect(readableFolders(path.join(it.bin, "python3"), [it.root], [it.root])).toEqual([it.bin]);
});

test("a signal ends a probe that hangs", async () => {
  const it = await machine();
  it.program("python3", `echo $$ >'${it.at("pid")}'; exec /bin/sleep 60`);
  const stop = new AbortController();
  const finding = it.session({}, stop.signal);
  const pid = await it.pidIn("pid");
  stop.abort(new Error("cancelled"));
  await expect(finding).rejects.toThrow(/^cancelled$/);
  expect(isAlive(pid)).toBe(false);
});

test("the error for a missing venv names its cause and the command that fixes it", async () => {
  const it = await machine();
  it.addPython();
  for (const [text, cause] of [
    [ALPHA.locked, /no uv .*install uv on the PATH, then run `lawful kernel install`/],
    ["# all\n-r more.txt\n", /line 2 of .* includes another file.*`lawful kernel install`/],
    ["--no-binary alpha\n", /line 1 of .* asks for a build from source/],
  ] as const) {
    it.require(text);
    await expect(it.session()).rejects.toThrow(cause);
  }
  await expect(it.session({ requirements: it.at("gone.txt") })).rejects.toThrow(/gone\.txt does not exist/);
  await expect(it.session({ requirements: it.cwd })).rejects.toThrow(/is not a regular file/);
});
