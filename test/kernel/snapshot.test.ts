import fs from "node:fs";
import { expect, test } from "vitest";
import { until } from "../support/project.ts";
import { rig } from "./rig.ts";

test("values, modules, functions and classes come back, and the rest are named as lost", async () => {
  const it = rig();
  await it.shows(`from __future__ import annotations
import dataclasses, xml.dom.minidom
from os.path import join
open("runs", "a").write("x")
early = None
SCALE = 2
if SCALE:
    @dataclasses.dataclass
    class Point:
        x: Undefined = SCALE
@remote
def double(n: int):
    return 2 / n
def plain(): return "plain"
remote(plain)
square = lambda n: n * n
early = Point(5)
one = same = [1]
log = open("log", "w"); log.write("unflushed")
numbers = (n for n in [1])`);
  await it.resume();
  expect(fs.statSync(it.snapshot).mode & 0o777).toBe(0o600);
  expect((await it.dyn("remote/double", { n: 1 })).error).toContain("not running");

  const back = await it.cell(
    "early, Point(), square(3), one is same, join('a', 'b'), xml.dom.minidom.__name__",
  );
  expect(back.text).toBe("(Point(x=5), Point(x=2), 9, True, 'a/b', 'xml.dom.minidom')");
  expect(back.warnings).toMatch(/^This is a new kernel\. Restored: .*early.*\. Lost: log, numbers\.$/);
  expect(["runs", "log"].map((name) => fs.readFileSync(it.at(name), "utf8"))).toEqual(["x", "unflushed"]);
  expect((await it.dyn("remote/plain")).text).toBe("plain");

  await it.resume();
  expect((await it.cell("double(0)")).text).toContain('"<cell 1>", line 13, in double\n    return 2 / n');
  expect((await it.dyn("remote/double", { n: 1 })).text).toBe("2.0");
});

test("an idle kernel is saved while the next cell runs, and the model is told that later cells are lost", async () => {
  const it = rig({ timeouts: { idle: 1 } });
  await it.shows(`import os, time
class Slow:
    def __reduce__(self):
        open("saving", "w").close()
        while not os.path.exists("go"): time.sleep(0.005)
        return str, ()
class Fatal:
    def __reduce__(self): os._exit(1)
slow, fatal, total = Slow(), Fatal(), 1`);
  await until("the snapshot is under way", () => fs.existsSync(it.at("saving")));
  const next = it.beginCell("total = 2; open('go', 'w').close(); time.sleep(600)");
  await until("it is stored", () => fs.existsSync(it.snapshot));
  await it.resume({}, AbortSignal.abort());
  await next.done;
  const { text, warnings } = await it.cell("total");
  expect(text).toBe("1");
  expect(warnings).toMatch(
    /from after cell 1 of 2: what later cells defined or changed is gone.* Lost: fatal\.$/,
  );
});

test("a save in progress blocks neither a restart nor a close that has newer names", async () => {
  const it = rig({ timeouts: { idle: 1, perName: 600_000 } });
  const beginEndlessSave = async (marker: string) => {
    await it.shows(`import os, time
class Slow:
    def __reduce__(self):
        if not os.path.exists("${marker}"): open("${marker}", "w").close(); time.sleep(600)
        return str, ()
slow, total = Slow(), 1`);
    await until("the save has begun", () => fs.existsSync(it.at(marker)));
  };
  await beginEndlessSave("first");
  expect((await it.cell("os._exit(1)")).error).toContain("exited with code 1");
  await beginEndlessSave("second");
  await it.shows("total = 2");
  await it.resume();
  expect(await it.shows("total")).toBe("2");
});

test("a snapshot that hangs, crashes, is damaged or is another transport's does not stop the next cell", async () => {
  const it = rig({ timeouts: { perName: 300 } });
  const define = (name: string, loads: string) =>
    it.shows(
      `import os, time\nclass Odd:\n    def __reduce__(self): return ${loads}\n${name} = Odd(); kept = 1`,
    );
  await define("hangs", "time.sleep, (600,)");
  await it.shows("class Stuck:\n    def __reduce__(self): time.sleep(600)\nstuck = Stuck()");
  await it.resume();
  expect(await it.cell("kept")).toMatchObject({
    text: "1",
    warnings: expect.stringMatching(/Lost: hangs, stuck\.$/),
  });

  await define("crashes", "os._exit, (7,)");
  await it.resume({});
  expect((await it.cell("1")).warnings).toMatch(
    /not restored, as the kernel that was loading it exited with code 7/,
  );

  await define("marks", "os.mkdir, ('loaded',)");
  await it.resume({ transport: () => ({ identity: "another" }) });
  expect((await it.cell("1")).warnings).toMatch(/taken under another transport.* Lost: .*marks/);
  expect(fs.existsSync(it.at("loaded"))).toBe(false);

  await it.resume({}, AbortSignal.abort());
  fs.truncateSync(it.snapshot, fs.statSync(it.snapshot).size - 9);
  expect(await it.cell("1")).toMatchObject({ text: "1", warnings: expect.stringContaining("it is damaged") });
});
