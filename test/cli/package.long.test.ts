import { spawn } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { follow, project, ROOT } from "../support/project.ts";

async function npm(args: string[], files: Record<string, string> = {}) {
  const it = await project([], files);
  const env = { PATH: it.env.PATH, HOME: it.root, TMPDIR: it.cwd, npm_config_update_notifier: "false" };
  const ended = await follow(spawn("npm", ["--prefix", ROOT, ...args], { cwd: it.cwd, env })).done;
  return { ...it, ended };
}

test("npm start needs no key, refuses a push until the tests pass, audits the run and leaves nothing behind", async () => {
  const { ended, cwd, exists } = await npm(["start"]);
  expect(ended.exits(0).stdout).toMatch(
    /scripted.*exhaustive +tested.*Audit passed.*No call went against: tested/s,
  );
  expect(ended.stderr).toMatch(/✗ bash git push.*refused.*✓ bash node --test.*✓ bash git push/s);
  expect(fs.readdirSync(cwd).filter((name) => name.startsWith("lawful"))).toEqual([]);
  expect(exists("../.lawful")).toBe(false);
});

test("npm start -- ARGS is the command, in the directory where it was typed", async () => {
  const args = ["start", "--silent", "--", "run", "two words", "--model", "script/replies.json", "--json"];
  const { ended, cwd } = await npm([...args, "--set", "sandbox=off"], {
    "replies.json": '[{"text": "Hello."}]',
  });
  expect(ended.exits(0).last.answer).toBe("Hello.");
  expect(ended.data("session.created")[0].cwd).toBe(cwd);
});

test("the import check fails on each import that points the wrong way", async () => {
  const wrong = {
    "model/impure.ts": 'import "node:fs";',
    "model/upward.ts": 'export * from "../engine/a.ts";',
    "engine/core/upward.ts": 'import type { A } from "../features/files/a.ts";',
    "engine/features/web/sideways.ts": 'await import("../python/a.ts");',
    "engine/views/impure.ts": 'import "../adapters/sqlite/a.ts";',
    "engine/stray/a.ts": 'import "../base/a.ts";',
    "engine/apps/cli/eager.ts": 'import "../../../laws/a.ts";',
    "docs/private.mjs": 'import "../engine/a.ts";',
  };
  const it = await project([], {
    ...wrong,
    "engine/apps/cli/lazy.ts": 'await import("../../../laws/a.ts");',
  });
  const check = spawn(process.execPath, ["--import", "tsx", ".tools/check-imports.ts", it.cwd], {
    cwd: ROOT,
  });
  const { stdout } = (await follow(check).done).exits(1);
  expect(stdout.match(/^\S+\.\w+(?= imports)/gm)?.sort()).toEqual(Object.keys(wrong).sort());
});

test("the import check fails on a cycle, even one of types and lazy imports", async () => {
  const it = await project([], {
    "engine/base/a.ts": 'import type { B } from "./b.ts";',
    "engine/base/b.ts": 'type C = import("./c.ts").C;',
    "engine/base/c.ts": 'await import("./a.ts");',
  });
  const check = spawn(process.execPath, ["--import", "tsx", ".tools/check-imports.ts", it.cwd], {
    cwd: ROOT,
  });
  const { stdout } = (await follow(check).done).exits(1);
  expect(stdout).toContain(
    "cycle: engine/base/a.ts -> engine/base/b.ts -> engine/base/c.ts -> engine/base/a.ts",
  );
});
