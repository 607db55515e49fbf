import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { rig } from "./rig.ts";

const EFFECT = 'open("effects", "a").write("x")\n';

function withFiles(files: Record<string, string>) {
  const it = rig();
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(it.at(name)), { recursive: true });
    fs.writeFileSync(it.at(name), text);
  }
  return { ...it, effects: () => fs.readFileSync(it.at("effects"), "utf8").length };
}

test("a restore runs none of the project's code, and what needs a module waits until a cell imports it", async () => {
  const it = withFiles({
    "script.py": `${EFFECT}class Thing:\n    size = 0\ndef same(f): return f\n`,
    "tools/deploy.py": EFFECT,
    "once.py": EFFECT,
    "../elsewhere/editable.py": EFFECT,
    ".venv/lib/site-packages/installed.py": 'open("cache", "w").close()\nVERSION = 3\n',
  });
  await it.shows(`import sys, os, runpy, subprocess
sys.path += [os.path.abspath("../elsewhere"), os.path.abspath(".venv/lib/site-packages")]
import script as s, tools.deploy, editable, installed
from script import same
thing = s.Thing(); thing.size = 7
@same
def decorated(): return "decorated"
class Imports:
    import script
def by_path(x=runpy.run_path("once.py") and 1): pass
def by_exec(x=exec(open("once.py").read())): pass
def by_process(x=subprocess.run([sys.executable, "once.py"]).returncode): pass
def by_command(x=bash("printf x >> effects")): pass
class Writes:
    ${EFFECT}class Reduces:
    def __reduce__(self): return os.system, ("printf x >> effects",)
reduces = Reduces()
total = 12`);
  const before = it.effects();

  for (const _ of [1, 2]) {
    await it.resume();
    const { text, warnings } = await it.cell("total, installed.VERSION");
    expect(text).toBe("(12, 3)");
    expect(warnings).toContain("Import again, if you need them: editable, script, tools.deploy.");
    expect(warnings).toMatch(/has ended: s, tools, editable, same, thing, decorated, Imports\./);
    expect(it.effects()).toBe(before);
  }

  const imported = await it.cell("import script\nsame = 'mine'");
  expect(imported.warnings).toBe("Restored: s, thing, Imports.");
  expect(await it.shows("thing.size, s is script, same")).toBe("(7, True, 'mine')");
  expect(it.effects()).toBe(before + 1);
});

test("the directory, the environment, and the state of functions and classes come back as they were", async () => {
  const it = withFiles({ "sub/here": "" });
  await it.shows(`import os, enum
os.chdir("sub"); os.environ["STAGE"] = "test"; del os.environ["HOME"]
n, MISSING = 1, object()
def add(x, step=n, *, times=n, other=MISSING): return (x + step) * times, other is MISSING
class Counter:
    count, seen = 0, []
steps = []
def step(f): steps.append(f.__name__); return f
@step
def build(): pass
class Color(enum.Enum):
    RED = 1
Counter.count = 5; Counter.seen.append("a"); add.calls = 2
n = 100`);
  for (const _ of [1, 2]) {
    await it.resume();
    const where = "os.listdir(), os.environ['STAGE'], 'HOME' in os.environ";
    expect(
      await it.shows(`${where}, add(1), add.calls, Counter.count, Counter.seen, Color(1).name, steps`),
    ).toBe("(['here'], 'test', False, (2, True), 2, 5, ['a'], 'RED', ['build'])");
  }
});
