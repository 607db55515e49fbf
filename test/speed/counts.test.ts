// What the benchmarks have won, kept by counting. A round's commits are counted in test/journal/storage.long.test.ts.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { library, tool } from "../support/library.ts";
import { follow, project, ROOT, scratchFolder } from "../support/project.ts";
import { MODELS, say } from "../support/strict-provider.ts";

const KIB = 1024;
const DIST = path.join(ROOT, "dist");

test("a round encodes as many bytes at depth 1,000 as at depth 10", async () => {
  const it = await library();
  const calls = Array.from({ length: 1001 }, (_, n) => [{ name: "look", arguments: { n: 1000 + n } }]);
  it.write("replies.json", JSON.stringify(calls.map((each) => ({ calls: each }))));

  // Records and requests are both made of JSON.
  const { stringify } = JSON;
  const encoded = [0];
  JSON.stringify = (...given: Parameters<typeof stringify>) => {
    const json = stringify(...given);
    encoded[encoded.length - 1] += json?.length ?? 0;
    return json;
  };
  onTestFinished(() => {
    JSON.stringify = stringify;
  });
  const look = tool("look", () => `${encoded.push(0)}`.padEnd(2 * KIB, "."), { readOnly: true });
  const settings = { maxRounds: 2000, compaction: "off" } as const;
  await (await it.create({ model: `script/${it.at("replies.json")}`, tools: [look], settings })).run("go");

  expect(encoded[10]).toBeGreaterThan(2 * KIB);
  expect(encoded[10]).toBeLessThan(10 * KIB);
  // Only the counters have more digits.
  expect(encoded[1000] / encoded[10]).toBeLessThan(1.05);
});

const LIST_SCRIPTS = `
  const session = new (require("node:inspector").Session)();
  const urls = [];
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => urls.push(params.url));
  session.post("Debugger.enable");
  require("node:diagnostics_channel").subscribe("http.client.request.start", () =>
    require("node:fs").writeFileSync("scripts.json", JSON.stringify(urls)),
  );`;

test("before its first request a run loads SQLite's driver and at most four files of its own", async () => {
  const it = await project([say("ok")], { "list.cjs": LIST_SCRIPTS });
  const run = it.start(["run", "go", "--model", MODELS.chat], {
    NODE_OPTIONS: `--require ${it.at("list.cjs")}`,
  });
  (await run.done).exits(0);

  const scripts: string[] = JSON.parse(it.read("scripts.json"));
  const packages = scripts.flatMap((url) => /.*node_modules\/([^/]+)/.exec(url)?.[1] ?? []);
  expect(new Set(packages)).toEqual(new Set(["better-sqlite3", "bindings", "file-uri-to-path"]));
  const own = scripts.filter((url) => url.includes(DIST));
  expect(own.map((url) => path.basename(url))).toContain("runner.cjs");
  expect(own.map((url) => path.basename(url))).not.toContain("mcp-sdk.js");
  expect(own.length).toBeLessThanOrEqual(4);
  expect(scripts.filter((url) => /^node:(https|tls|zlib)$/.test(url))).toEqual([]);
});

/** What bundling the MCP SDK adds to dist/, in place of the packages that it would install. */
const MCP_SDK_BYTES = 69 * KIB;

test("the bundles stay small", () => {
  const sizeOf = (name: string) => fs.statSync(path.join(DIST, name)).size;
  const modules = fs.readdirSync(DIST).filter((name) => name.endsWith(".js"));
  expect(sizeOf("runner.cjs")).toBeLessThan(2500 * KIB);
  expect(modules.reduce((sum, name) => sum + sizeOf(name), 0)).toBeLessThan(3500 * KIB + MCP_SDK_BYTES);
});

test("the compiled form is kept after a run, and one that V8 refuses is replaced", async () => {
  const it = await project(() => say("ok"));
  const copy = scratchFolder();
  fs.cpSync(DIST, `${copy}/dist`, { recursive: true, filter: (file) => !/\.cache|\/types$/.test(file) });
  fs.copyFileSync(`${ROOT}/package.json`, `${copy}/package.json`);
  fs.symlinkSync(`${ROOT}/node_modules`, `${copy}/node_modules`);
  const run = async () => {
    const args = [`${copy}/dist/cli.js`, "run", "go", "--model", MODELS.chat];
    (await follow(spawn(process.execPath, args, { cwd: it.cwd, env: it.env })).done).exits(0);
    const kept = fs.readdirSync(`${copy}/dist`).filter((name) => name.includes(".cache"));
    expect(kept).toHaveLength(1);
    return { file: `${copy}/dist/${kept[0]}`, ...fs.statSync(`${copy}/dist/${kept[0]}`) };
  };

  const first = await run();
  expect((await run()).ino).toBe(first.ino);
  fs.truncateSync(first.file, 1000);
  expect((await run()).size).toBeGreaterThan(100 * KIB);
});
