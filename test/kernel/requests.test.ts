import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { OutsideMounts } from "../../engine/adapters/process/wrapped/path-map.ts";
import { rig } from "./rig.ts";

const REASON = `def reason(call, *arguments):
    try: call(*arguments)
    except FsError as error: return error.reason
`;

test("fs works as the file tools do, with await or without, and from many threads", async () => {
  const it = rig();
  await it.shows(`${REASON}import asyncio, os, pathlib
fs.write(pathlib.Path("src/a.txt"), "one\\r\\ntwo\\r\\n"); await fs.edit("src/a.txt", "one\\ntwo", "1\\n2")`);
  expect(fs.readFileSync(it.at("src/a.txt"), "utf8")).toBe("1\r\n2\r\n");
  expect(await it.shows("await asyncio.gather(fs.read('src/a.txt'), fs.glob('*.txt'), fs.grep('2'))")).toBe(
    "['1\\r\\n2\\r\\n', ['src/a.txt'], [Match(path='src/a.txt', line=2, text='2')]]",
  );
  expect(await it.shows("os.chdir('src'); fs.grep(r'\\d', limit=1).complete, fs.glob('*')")).toMatch(
    /may have missed some.*\n\(False, \['a.txt'\]\)$/,
  );
  const reasons =
    await it.shows(`open("blob", "wb").write(b"\\0\\1\\2"); open("big", "wb").truncate(2**24 + 1)
print(*[reason(fs.read, name) for name in ["none", "blob", "big", "~/x", "../../home/x"]])
print(reason(fs.write, "../../out", ""), reason(fs.write, "x", "x" * 2**24), reason(fs.edit, "a.txt", "3", "4"))`);
  expect(reasons).toBe("missing failed too_large outside refused\nrefused too_large failed\n");
  expect((await it.cell("fs.read('none')")).text).toMatch(
    /^Traceback.*\n.*<cell.*\n[^F]*FsError: .*src\/none does/,
  );

  const many = await it.shows(`from concurrent.futures import ThreadPoolExecutor
fs.write("all", "".join(f"<{n}>" for n in range(40)))
with ThreadPoolExecutor(40) as pool: list(pool.map(lambda n: fs.edit("all", f"<{n}>", "."), range(40)))
fs.read("all")`);
  expect(many).toBe(`'${".".repeat(40)}'`);

  // Both frames arrive at once, and only the first has a process to wait for.
  const order = await it.shows(`import json, queue
replies = queue.Queue(); fs._host.settle = replies.put
given = {"cwd": os.getcwd(), "path": ".", "pattern": "*", "limit": 9, "number": 0, "output": "", "exit_code": 0, "error": None}
frame = lambda id, type: json.dumps({"event": "request", "id": id, "type": type, "arguments": given}) + "\\n"
fs._host._wire.send((frame("slow", "fs.glob") + frame("quick", "bash.end")).encode())
print(replies.get()["id"], replies.get()["id"])
fs._host._wire.send("".join(frame(str(n), "bash.end") for n in range(33)).encode())
[reply["reason"] for reply in (replies.get() for _ in range(33)) if reply["status"] != "ok"]`);
  expect(order).toBe("quick slow\n['busy']");
});

test("paths are mapped both ways, and one outside the mounts is a typed error", async () => {
  const it = rig({
    transport: (local) => ({
      launch: (argv, env) => ({ ...local.launch(argv, env), cwd: box }),
      toHost(name, cwd) {
        const inside = path.relative(box, path.resolve(cwd, name));
        if (inside.startsWith("..")) throw new OutsideMounts(`${name} is in no mount`);
        return it.at(inside);
      },
      toSandbox: (file) => path.join(box, path.relative(it.cwd, file)),
    }),
  });
  const box = path.join(it.root, "box");
  fs.mkdirSync(box);
  expect(await it.shows(`${REASON}fs.write("a", "x"), fs.glob("*"), reason(fs.read, "/etc/hosts")`)).toBe(
    `('${box}/a', ['a'], 'outside')`,
  );
  expect(fs.readdirSync(it.cwd)).toEqual(["a"]);
  const { error } = await it.cell("fs.read('none')");
  expect(error).toBe(`FsError: ${box}/none does not exist. Check the path; it is read from ${box}.`);
});

test("bash() gives bounded output, and does not let a failure pass unseen", async () => {
  const it = rig();
  expect(await it.shows("await bash('echo out; echo err >&2; cat; sleep 600 &')")).toBe("out\nerr");
  expect((await it.cell("bash('echo why; exit 3'); 1")).text).toMatch(/BashError: .* code 3.*\nwhy\n$/);
  expect(await it.shows("bash('echo a; exit 3', check=False)")).toBe("a\n[Exit code 3]");
  expect((await it.cell("bash('sleep 600', timeout=0.02)")).error).toContain("stopped after 0.02 s");
  const long =
    "out = bash('echo first; head -c 9000000 /dev/zero; echo last'); len(out) < 1_100_000, out[:5], out[-5:]";
  expect(await it.shows(long)).toBe(
    "[The command's output is over 1 MiB, so its middle was left out.]\n(True, 'first', 'last\\n')",
  );
});

test("@remote functions are listed and called beside a cell, and each failure has its type", async () => {
  const it = rig();
  const none = "There are no further tools in this session.";
  expect((await it.dyn("remote/add")).error).toMatch(/no tool named.*This session has no further tools/);
  await it.shows("import asyncio, os, threading\nfrom typing import Literal");
  expect((await it.dyn("")).text).toBe(none);
  expect((await it.cell("@remote\ndef f(a, /): pass")).error).toContain("'a' cannot be given that way");
  await it.shows(`released = threading.Event()
@remote
def add(a: int, more: list[float] | None = None, *, how: Literal["x"] = "x"):
    "Adds."
    return {"sum": a + sum(more or [])}
@remote
async def echo(text: str): return await asyncio.sleep(0, text)
@remote
def nan(): return float("nan")
@remote
def hang(): threading.Event().wait()
@remote
def release(): released.set()
@remote
def die(): os._exit(4)`);
  expect(JSON.parse((await it.dyn("remote/add*")).text.split("\n")[1])).toEqual({
    name: "remote/add",
    description: "Adds.",
    inputSchema: {
      type: "object",
      properties: {
        a: { type: "integer" },
        more: { anyOf: [{ type: "array", items: { type: "number" } }, { type: "null" }] },
        how: { enum: ["x"] },
      },
      required: ["a"],
      additionalProperties: false,
    },
  });
  expect((await it.dyn("remote/echo", { text: "hi" })).text).toBe("hi");

  it.settings.toolBlockingBudgetMs = 20;
  const hanging = it.beginDyn("remote/hang");
  hanging.work.expireWait();
  const timedOut = await hanging.done;
  it.settings.toolBlockingBudgetMs = 30_000;
  const waiting = it.beginCell("print('go'); released.wait()");
  await waiting.prints("go");
  expect((await it.dyn("remote/add", { a: 1, more: [2] })).text).toBe('{"sum": 3}');
  await it.dyn("remote/release");
  expect((await waiting.done).text).toBe("go\nTrue");

  const failures = [
    [() => timedOut, /timeout/, { remote_error: "timeout" }],
    [
      () => it.dyn("remote/echo", { b: 1 }),
      /failed. TypeError/,
      { remote_error: "failed", reason: "raised" },
    ],
    [() => it.dyn("remote/nan"), /failed/, { remote_error: "failed", reason: "unencodable" }],
    [() => it.dyn("remote/other"), /unknown/, { remote_error: "unknown" }],
    [() => it.dyn("remote/die"), /unreachable.*code 4/, { remote_error: "unreachable" }],
    [() => it.dyn("remote/add"), /not running/, { remote_error: "not_running" }],
  ] as const;
  for (const [call, words, typed] of failures) {
    const { error, details } = await call();
    expect(error).toMatch(words);
    expect(JSON.parse(details ?? "null")).toEqual(typed);
  }
});

test("fs changes no file that has changed since code saw it, and keeps line ends", async () => {
  const it = rig();
  const shown = await it.shows(`${REASON}def append(line):
    with open("a", "a", newline="") as file: file.write(line)
append("one\\r\\n"); text = fs.read("a"); append("theirs\\r\\n")
print(reason(fs.write, "a", text + "mine\\n"), reason(fs.edit, "a", "one", "1"))
fs.write("a", fs.read("a") + "mine\\n"); fs.edit("a", "one", "1")`);
  expect(shown).toMatch(/^failed failed\n/);
  expect(await it.shows(String.raw`_ = fs.write("a", fs.read("a").replace("\r", ""))`)).toContain(
    "keeps the CRLF",
  );
  expect(fs.readFileSync(it.at("a"), "utf8")).toBe("1\r\ntheirs\r\nmine\r\n");
});
