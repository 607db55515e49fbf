import { createHash } from "node:crypto";
import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { withBinaryDescribed } from "../../engine/adapters/process/binary.ts";
import { RedrawCollapser } from "../../engine/adapters/process/redraws.ts";
import { serving } from "../server/api-client.ts";
import { bash } from "../support/commands.ts";
import { library, tool } from "../support/library.ts";
import { project, ROOT } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";

const NOISE = createHash("shake256", { outputLength: 300_000 }).digest();

function folded(output: string, size: number, isForTerminal = true) {
  const [bytes, passed] = [Buffer.from(output), [] as Buffer[]];
  const folder = new RedrawCollapser((chunk) => passed.push(Buffer.from(chunk)), isForTerminal);
  for (let at = 0; at < bytes.length; at += size) folder.add(bytes.subarray(at, at + size));
  folder.end();
  return Buffer.concat(passed).toString();
}

test.each([
  ["a CR", "a\n10%\r50%\r100%\nb", "a\n100%\nb"],
  ["a last CR", "10%\r100%\r\r\nb\r", "100%\nb"],
  ["CRLF", "a\r\nb\r\n", "a\r\nb\r\n"],
  ["the cursor", "10%\x1b[2K\x1b[1G50%\x1b[G100%\n", "100%\n"],
  ["a bar that is cleared", "a\n50%\r\x1b[Kb\n", "a\nb\n"],
  ["backspaces", "wait é\b/\b-\bdone\n", "wait done\n"],
  ["backspaces that nothing follows", "100%\b\b\b\b\nb", "100%\nb"],
  ["a move to the left", "at é1%\x1b[3D50%\x1b[99Ddone\x1b[99D\n", "done\n"],
  ["a saved place", "at \x1b[s1%\x1b[u50%\x1b[u\nto \x1b71%\x1b8end\n", "at 50%\nto end\n"],
  ["grep's colours around a CR", "\x1b[31m\x1b[Ka\r\x1b[m\x1b[K\nb\n", "a\nb\n"],
  ["colours", "\x1b[31mred\x1b[m\x1b[K \x1b]0;title\x1b\\x\n", "red x\n"],
  ["several lines", "\x1b[Aa 1\nb 1\n\x1b[2Aa 2\nb 2\n\x1b[2A\x1b[2K\ra 3\r\x1b[2Bend\n", "a 3\nb 2\nend\n"],
])("redraws with %s are folded wherever the chunks end", (_, output, shown) => {
  for (const size of [1, 2, 3, 5, 1000]) expect(folded(output, size)).toBe(shown);
});

test("output without redraws is not changed", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "\n", "\r\n", "é", "\t", " "), maxLength: 80 });
  const property = fc.property(
    text,
    fc.integer({ min: 1, max: 20 }),
    (output, size) => folded(output, size) === output,
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
  const long = `${"x".repeat(200_000)}\r\nend`;
  expect(folded(long, 5000)).toBe(long);
});

test("a tool's CRs and escapes are data, until it draws a progress bar", () => {
  for (const size of [7, 50_000]) {
    for (const data of ["OBX|1|120/80|1/2/2020\r".repeat(99), "\x1b[31m5%\x1b[m\r\n".repeat(99), "1%\r2%"])
      expect(folded(data, size, false)).toBe(data);
    expect(folded(`a\n${"\r10%".repeat(999)}\r100%\nb`, size, false)).toBe("a\n100%\nb");
  }
});

test("text with separators or in another encoding is not taken for binary data", () => {
  const texts = [
    "./a/file.txt\0".repeat(50),
    Buffer.from("caf\xe9 d\xe9j\xe0\n".repeat(50), "latin1").toString(),
    "a\0b",
    "1\x01Alice\x01\x01\x01Paris\n".repeat(50),
    "\x01\0\0\0\0\0\0\x1eserver listening on port 8080\n".repeat(50),
  ];
  for (const text of texts) expect(withBinaryDescribed(text, 0)).toBe(text);
});

test("the model reads the lines around a progress bar, a description of binary data, and a tool's image", async () => {
  const png = fs.readFileSync(`${ROOT}/docs/guides/report.png`);
  const tools = [
    tool("whole", () => png),
    tool("streamed", ({ output }) => void [png.subarray(0, 999), png.subarray(999)].map(output)),
    tool("noise", () => NOISE),
    tool("bar", ({ output }) => {
      output("first\n");
      for (let n = 1; n <= 9000; n++) output(`\r${n} of 9000`);
    }),
  ];
  const it = await library([
    together(
      bash("echo first; printf '\\r[#####     ] %05d' $(seq 4000); echo; echo last"),
      call("python", { code: "print('first')\nfor n in range(9000): print(f'\\r{n} of 9000', end='')" }),
      bash("cat noise; echo; echo last"),
      bash("head -c 300000 /dev/zero"),
      bash("head -c 3000 /bin/sh"),
      ...tools.map(({ name }) => call(name, {})),
    ),
    say("Done."),
  ]);
  it.write("noise", NOISE);
  await (await it.create({ tools })).run("go");
  const [bar, cell, noise, zeros, program, whole, streamed, toolNoise, toolBar] = it.results();
  expect(toolBar).toBe("first\n9000 of 9000");
  expect([bar, cell]).toEqual(["first\n[#####     ] 04000\nlast\n", "first\n8999 of 9000"]);
  for (const told of [noise, zeros, program, toolNoise]) {
    expect(told).toContain("[Binary data, not shown");
    expect(told.length).toBeLessThan(600);
  }
  expect(noise).toMatch(/\nlast\n$/);
  const settled = it.data("tool.completed");
  expect(
    fs
      .readFileSync(settled[2].output.artifact as string)
      .subarray(0, NOISE.length)
      .equals(NOISE),
  ).toBe(true);
  for (const told of [whole, streamed]) expect(told).toMatch(/^\[Image: image\/png/);
  expect(settled.flatMap(({ images = [] }) => images)).toHaveLength(2);
  expect(await it.audit()).toMatchObject({ ok: true, findings: [] });
});

test("bytes that a tool returns in an object or an ArrayBuffer are shown or described too", async () => {
  const png = fs.readFileSync(`${ROOT}/docs/guides/report.png`);
  const tools = [
    tool("fields", () => ({
      shot: png,
      zip: NOISE,
      few: Buffer.from([1]),
      body: Buffer.from("é".repeat(200)),
    })),
    tool("fetched", () => new Uint8Array(png).buffer),
  ];
  const it = await library([together(...tools.map(({ name }) => call(name, {}))), say("Done.")]);
  await (await it.create({ tools })).run("go");
  const [fields, fetched] = it.results();
  expect(JSON.parse(fields.split("\n")[0])).toEqual({
    shot: "[Image 1, below]",
    zip: "[300000 bytes of binary data, not shown]",
    few: { type: "Buffer", data: [1] },
    body: "é".repeat(200),
  });
  expect(fetched).toMatch(/^\[Image: image\/png/);
  expect(it.data("tool.completed").map(({ images }) => images.length)).toEqual([1, 1]);
});

test("line separators are escaped in --json and in an export, which still verifies", async () => {
  const it = await project([bash("printf 'a\u2028b\u2029'"), say("c\u2028")]);
  const run = (await it.run()).exits(0);
  const { stdout } = (await it.lawful("export", "main")).exits(0);
  expect(run.stdout + stdout).not.toMatch(/[\u2028\u2029]/);
  expect(run.data("tool.completed")[0].text).toBe("a\u2028b\u2029");
  it.write("run.jsonl", stdout);
  expect((await it.lawful("replay", "run.jsonl", "--json")).exits(0).last).toMatchObject({
    ok: true,
    findings: [],
  });
});

test("line separators are escaped in an event stream and in a served export", async () => {
  const { create, turn, daemon } = await serving([say("a\u2028b")]);
  const id = await create();
  await turn(id);
  for (const route of ["sse?after_sequence=0", "export"]) {
    const { body } = await daemon.app.request(`/api/v1/sessions/${id}/${route}`);
    let text = "";
    for await (const chunk of body as ReadableStream<Uint8Array>) {
      text += Buffer.from(chunk);
      if (text.includes("turn.completed")) break;
    }
    expect(text).toContain("a\\u2028b");
    expect(text).not.toContain("\u2028");
  }
});
