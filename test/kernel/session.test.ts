import path from "node:path";
import { expect, test } from "vitest";
import { library } from "../support/library.ts";
import { isAlive, project, until } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";
import { PYTHON, WIRE } from "./rig.ts";

const cell = (code: string) => call("python", { code });
const PATH = `${path.dirname(PYTHON)}:${process.env.PATH}`;

test("the policy binds a cell's requests, and the journal has the frames that the gate refused", async () => {
  const it = await library([
    together(
      cell("bash('git push')"),
      cell("fs.write('a', '')"),
      cell(`${WIRE}wire.send(b'{"event":"request","id":"x"}\\njunk\\n')`),
    ),
    say("Done."),
  ]);
  it.env.PATH = PATH;
  const policy = { denyCommands: ["git push*"], denyTools: ["write_file"] };
  await (await it.create({ settings: { policy } })).run("go");
  expect(it.results()[0]).toContain('denies commands that match "git push*"');
  expect(it.results()[1]).toContain("FsError: Nothing was run: the user's policy does not allow this tool");
  expect(it.data("tool.completed").at(-1)).toMatchObject({
    success: false,
    refused_frames: ["no_type"],
    protocol_fault: "not_protocol",
  });
  expect((await it.audit()).findings).toEqual([]);
});

test("a slow cell becomes a job, a second is busy, and a remote call waits for neither", async () => {
  const first = "import threading\nend = threading.Event()\n@remote\ndef finish(): end.set()";
  const it = await library(
    (_, number) =>
      [cell(first), cell("end.wait(); 'ended'"), cell("1"), call("dyn", { name: "remote/finish" })].at(
        number - 1,
      ) ?? say("Done."),
  );
  it.env.PATH = PATH;
  const result = (await it.create()).run("go");
  for (const started of [2, 3]) {
    await it.seen("tool.started", started);
    it.clock.advance(30_000);
  }
  await it.seen("job.ended");
  await result;
  expect(it.data("tool.completed").map(({ status }) => status)).toEqual([
    "finished",
    "detached",
    "busy",
    "finished",
  ]);
  expect(it.requests.at(-1)?.raw).toContain("'ended'");
  expect((await it.audit()).findings).toEqual([]);
});

test("a cell dies with the engine, and after a resume the model is told that its names are gone", async () => {
  const endless = "import os\nopen('pid', 'w', buffering=1).write(f'{os.getpid()}\\n')\nsum(range(10**12))";
  const it = await project([cell(endless), cell("1200 + 34"), say("Done.")]);
  it.env.PATH = PATH;
  const { child, done } = it.begin();
  const pid = await it.pidIn("pid");
  child.kill("SIGKILL");
  await done;
  await until("the kernel is gone", () => !isAlive(pid));
  (await it.resume()).exits(0);
  expect(it.results()[1]).toMatch(/^1234\n\[This is a new kernel\. There is no snapshot/);
});
