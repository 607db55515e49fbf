import fs from "node:fs";
import { expect, test } from "vitest";
import { python } from "../../engine/features/python/python-tool.ts";
import { isAlive, until } from "../support/project.ts";
import { rig } from "./rig.ts";

const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("the tool is described in under 700 bytes", () => {
  expect(Buffer.byteLength(python.spec.description)).toBeLessThan(700);
});

test("cells show their last value and their own tracebacks, whatever files the project has", async () => {
  const it = rig();
  for (const name of ["json", "types", "asyncio", "pickle"])
    fs.writeFileSync(it.at(`${name}.py`), "raise SystemError");
  fs.writeFileSync(it.at("mine.py"), "answer = 42");

  expect(await it.cell("import mine\nprint('a', end='')\nmine.answer")).toMatchObject({
    text: "a\n42",
    warnings: "",
  });
  expect(await it.shows("def half(n):\n    return n / 0\nNone")).toBe("");
  const failed = await it.cell("x = 1\nhalf(x)");
  expect(failed.error).toBe("ZeroDivisionError: division by zero");
  expect(failed.text.match(/File .*\n.*/g)).toEqual([
    'File "<cell 3>", line 2, in <module>\n    half(x)',
    'File "<cell 2>", line 2, in half\n    return n / 0',
  ]);
  expect((await it.cell("def f(:")).text).toMatch(/^ {2}File "<cell 4>", line 1\n.*SyntaxError/s);
  expect((await it.cell("raise SystemExit(3)")).error).toBe("SystemExit: 3");
  expect(await it.shows("'\\ud800é' + 'x' * 70_000")).toMatch(/x'$/);

  await it.shows(
    "import asyncio\nqueue = asyncio.Queue()\ntask = asyncio.create_task(queue.get())\nawait asyncio.sleep(0)",
  );
  expect(await it.shows("asyncio.run(asyncio.sleep(0, 'plain'))")).toBe("'plain'");
  expect(await it.shows("queue.put_nowait(x)\nawait task")).toBe("1");
  const awaited = await it.cell("await asyncio.sleep(0)\nhalf(2)");
  expect(awaited.text.match(/File "[^"]*"/g)).toEqual(['File "<cell 10>"', 'File "<cell 2>"']);

  await it.shows(
    "import os\nasync def later():\n    while not os.path.exists('go'): await asyncio.sleep(0.005)\n    print('y' * 9000)\n    fs.write('ran', '')\ntask = asyncio.create_task(later())\nawait asyncio.sleep(0)",
  );
  fs.writeFileSync(it.at("go"), "");
  await until("the task has run between cells", () => fs.existsSync(it.at("ran")));
  expect(await it.shows("2")).toMatch(
    /^\[Printed since the last cell, less its first 809 bytes:\]\ny+\n\[This cell:\]\n2$/,
  );
});

test("raw output, children and reads of stdin leave the protocol unharmed", async () => {
  const it = rig();
  const mixed = `import ctypes, os, sys
print("one"); os.write(1, b'{junk\\xff\\n'); os.system("cat; echo three >&2")
ctypes.PyDLL(None).printf(b"four\\n"); print("five", file=sys.stderr)`;
  expect(await it.shows(mixed)).toBe("one\n{junk\uFFFD\nthree\nfour\nfive\n");
  await it.shows("sys.stdout.close()");
  expect(await it.shows("print(1)")).toBe("1\n");
  expect((await it.cell("input()")).error).toMatch(/^EOFError/);
  expect(await it.shows("os.system('for n in 3 4 5 6 7 8 9; do (: >&$n) 2>&- && echo $n; done'); None")).toBe(
    "",
  );
  // More than a pipe holds, from C code that keeps the GIL.
  const held = await it.cell("ctypes.PyDLL(None).write(1, b'x' * 500_000, 500_000); None");
  expect(held.output.bytes).toBe(500_000);

  const pool = `import multiprocessing
def square(n): return n * n
with multiprocessing.get_context("fork").Pool(2) as pool: squares = pool.map(square, [2, 3])
squares`;
  expect(await it.shows(pool)).toMatch(/\[4, 9\]$/);
  const forked = await it.shows("if os.fork() == 0: fs.read('x')\nelse: status = os.wait()[1]\nstatus >> 8");
  expect(forked).toMatch(/1$/);

  const flood = await it.cell(`import resource
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
before = peak(); os.system("head -c 50000000 /dev/zero"); peak() - before < 5000`);
  expect(flood.output.bytes).toBe(50_000_005);
  expect(flood.text).toBe("True");
});

test("images are shown if they are valid, and one over the limit fails its cell", async () => {
  const it = rig();
  const shown = await it.cell(`import base64, sys, types
png = base64.b64decode("${PNG}")
class Picture:
    def _repr_png_(self): return png
class Figure:
    def savefig(self, file, **_): file.write(png)
sys.modules["matplotlib.figure"] = types.SimpleNamespace(Figure=Figure)
display(png, "text", Figure(), png[:-20], Picture)
Picture()`);
  expect(shown.images.map(({ base64 }) => base64)).toEqual([PNG, PNG, PNG]);
  expect(shown.text).toMatch(/^\[Image: .*\ntext\n\[Image: .*\n.*damaged.*\n<class .*\n\[Image: .*\n$/);
  const large = await it.cell("display(png + bytes(13_000_000))");
  expect(large).toMatchObject({
    error: expect.stringContaining("over the limit of 16 MiB"),
    frames: undefined,
  });
});

test("a cancel interrupts whatever a cell is doing, and keeps its names", async () => {
  const it = rig();
  await it.shows("import asyncio, os, signal, time; kept = 1; signal.signal(signal.SIGINT, signal.SIG_IGN)");
  const waits = [
    "print('go')\nwhile True: pass",
    "print('go'); time.sleep(600)",
    "print('go'); await asyncio.sleep(600)",
    "await asyncio.sleep(0); print('go'); time.sleep(600)",
    "os.system('echo go; sleep 600'); time.sleep(600)",
  ];
  for (const code of waits) {
    const { work, done, prints } = it.beginCell(code);
    await prints("go");
    work.stop();
    expect((await done).error, code).toBe("The cell was interrupted.");
  }
  for (const call of ["bash(command)", "await asyncio.to_thread(bash, command)"]) {
    const { work, done } = it.beginCell(`command = 'echo $$ > new; mv new pid; exec sleep 600'\n${call}`);
    await until("the command runs", () => fs.existsSync(it.at("pid")));
    work.stop();
    expect((await done).error).toBe("The cell was interrupted.");
    await until("the command is gone", () => !isAlive(Number(fs.readFileSync(it.at("pid")))));
    fs.rmSync(it.at("pid"));
  }
  expect(await it.cell("kept")).toMatchObject({ text: "1", warnings: "" });
});
