import fs from "node:fs";
import path from "node:path";
import { beforeEach, expect, test } from "vitest";
import { setUpKernel } from "../../engine/features/python/setup/setup.ts";
import { until } from "../support/project.ts";
import {
  ALPHA,
  BETA,
  evaluate,
  machineWithUv,
  NEWER_ALPHA,
  NO_UV,
  PYTHON,
  UV,
} from "./install-support/machine.ts";

beforeEach(({ skip }) => skip(UV === undefined, NO_UV));

const alphaIn = (python: string) => evaluate(python, "import alpha; print(alpha.VERSION)");
const areOffline = (calls: string[]) => calls.map((call) => call.includes("--offline"));

test("two installs at once download once; sessions use the venv, and repair it offline", async () => {
  const it = await machineWithUv();
  Object.assign(it.env, { ALIAS: it.provider.env.ANTHROPIC_API_KEY, UV_NO_VERIFY_HASHES: "1" });
  it.write("locked.txt", `\uFEFF${ALPHA.locked}${BETA.locked}`.replaceAll("\n", "\r\n"));
  it.write("uv.toml", "this is no TOML");
  it.write("pyproject.toml", "[tool.uv.pip]\nno-index = true\n");
  const flags = ["--requirements", "locked.txt"];

  expect((await it.install("--check", ...flags)).exits(1).last).toMatchObject({
    ready: false,
    lacks: "venv",
  });
  expect([fs.existsSync(it.home), it.uvCalls(), it.index.requests]).toEqual([false, [], []]);

  const both = (await Promise.all([it.install(...flags), it.install(...flags)])).map(
    (run) => run.exits(0).last,
  );
  const { venv } = both[0];
  expect(both.map((each) => [each.built, each.venv]).sort()).toEqual([
    [false, venv],
    [true, venv],
  ]);
  expect(areOffline(it.uvCalls())).toEqual([true, false, true]);
  expect(it.read("../uv-env")).not.toMatch(/API_KEY|ALIAS|UV_NO_VERIFY/);
  expect([venv, path.join(it.home, "kernel")].map((folder) => fs.statSync(folder).mode & 0o077)).toEqual([
    0, 0,
  ]);
  expect(it.index.requests.splice(0)).toContain(`/files/${BETA.file}`);

  fs.rmSync(path.join(it.bin, "python3"));
  expect((await it.install("--check")).exits(0).last).toMatchObject({ ready: true, venv, built: false });
  const { python, reads } = await it.session();
  expect([python, reads]).toEqual([`${venv}/bin/python`, [path.resolve(PYTHON, "../.."), venv]]);
  expect(it.uvCalls()).toEqual([]);

  fs.rmSync(evaluate(python, "import beta; print(beta.__file__)"));
  const mended = await it.session();
  expect(evaluate(mended.python, "import beta; print(beta.VERSION)")).toBe("1.0");
  expect(areOffline(it.uvCalls())).toEqual([true, true, true]);

  it.write("locked.txt", NEWER_ALPHA.locked);
  await expect(it.session()).rejects.toThrow(/without downloading.*run `lawful kernel install`/);
  expect([it.index.requests, it.lockFiles(), it.venvs().length]).toEqual([[], [], 2]);
  expect(alphaIn(python), "the first venv is still held by this process").toBe("1.0");
});

test("a wrong hash, a missing one, an unlisted dependency or a failed check leaves no venv", async () => {
  const it = await machineWithUv();
  for (const [text, cause] of [
    [ALPHA.locked.replace(/sha256:.*/, `sha256:${"0".repeat(64)}`), /hash mismatch/i],
    ["alpha==1.0\n", /alpha==1\.0.*--generate-hashes/],
    [BETA.locked, /alpha.*--generate-hashes/],
  ] as const) {
    it.require(text);
    await expect(setUpKernel("install", it.options())).rejects.toThrow(cause);
  }
  it.require(ALPHA.locked + BETA.locked);
  it.addUv(`[ "$2" != check ] || /bin/rm -r '${it.home}'/kernel/venvs/*/lib/*/site-packages/alpha-*`);
  await expect(setUpKernel("install", it.options())).rejects.toThrow(/fit together.*beta.*requires.*alpha/);
  expect([it.venvs(), it.lockFiles()]).toEqual([[], []]);
});

test("the next install cleans up after one killed by -9, and keeps three venvs", async () => {
  const it = await machineWithUv();
  it.require(ALPHA.locked);
  it.index.isSilent = true;
  const killed = it.start(["kernel", "install"]);
  await until("it is downloading", () => it.index.requests.length > 0);
  killed.child.kill("SIGKILL");
  await killed.done;
  expect([it.venvs().length, it.lockFiles()]).toEqual([1, ["setup.lock"]]);
  await expect(setUpKernel("check", it.options())).rejects.toMatchObject({ lack: "venv" });

  it.index.isSilent = false;
  const { venv } = await setUpKernel("install", it.options());
  const name = path.basename(venv ?? "");
  expect([it.venvs(), it.lockFiles()]).toEqual([[name], []]);

  const older = [1, 2, 3].map((checkedAt) => {
    const copy = `${String(checkedAt).repeat(24)}-abcdef`;
    const folder = path.join(it.home, "kernel/venvs", copy);
    fs.cpSync(venv ?? "", folder, { recursive: true, verbatimSymlinks: true });
    fs.writeFileSync(path.join(folder, "checked.json"), JSON.stringify({ checkedAt, files: [] }));
    return copy;
  });
  await setUpKernel("install", it.options());
  expect(it.venvs().sort()).toEqual([name, ...older.slice(1)].sort());
});

test("SIGINT stops an install, which leaves nothing", async () => {
  const it = await machineWithUv();
  it.require(ALPHA.locked);
  it.index.isSilent = true;
  const install = it.start(["kernel", "install"]);
  await until("it is downloading", () => it.index.requests.length > 0);
  install.child.kill("SIGINT");
  (await install.done).exits(130);
  expect([it.venvs(), it.lockFiles()]).toEqual([[], []]);
});
