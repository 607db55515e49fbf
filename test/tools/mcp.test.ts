// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings name variables this way
import { spawn } from "node:child_process";
import path from "node:path";
import { expect, test } from "vitest";
import { dyn as dynTool } from "../../engine/features/mcp/dyn.ts";
import { library } from "../support/library.ts";
import { follow, ROOT, until } from "../support/project.ts";
import { call, say } from "../support/strict-provider.ts";
import { afterDyn, dyn, fixture, has, like, toolsIn } from "./mcp/support.ts";

test("the reference servers work over stdio and HTTP, and the journal replays", async () => {
  const reference = (name: string, argument: string) => ({
    command: process.execPath,
    args: [path.join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), argument],
  });
  const web = follow(spawn(process.execPath, [path.join(ROOT, "test/tools/mcp/everything-http.mjs")]));
  await until("it listens", () => /port \d+\./.test(web.seen.stdout));
  const url = `http://127.0.0.1:${/port (\d+)/.exec(web.seen.stdout)?.[1]}/mcp`;

  const it = await afterDyn(
    [
      dyn(),
      dyn("all/get-sum", { a: 2, b: 3 }),
      dyn("web/echo", { message: "café" }),
      dyn("web/get-tiny-image"),
      dyn("files/write_file", { path: "note.txt", content: "hello" }),
      dyn("all/get-sum", { a: "two" }),
    ],
    {
      mcpServers: {
        web: { type: "http", url },
        files: reference("filesystem", "."),
        all: reference("everything", "stdio"),
      },
    },
  );
  const names = toolsIn(it.outputs[0]).map(({ name }) => name);
  expect(names).toEqual(names.toSorted());
  expect(toolsIn(it.outputs[0]).find(({ name }) => name === "web/echo")).toMatchObject({
    description: like(/echo/i),
    inputSchema: { required: ["message"] },
  });
  expect(it.outputs.slice(1, 4)).toEqual([has("is 5"), "Echo: café", has("[Image: image/png, 20x20")]);
  expect(it.read("note.txt")).toBe("hello");
  expect(it.statuses).toEqual([...Array(5).fill("finished"), "failed"]);
  expect(it.data("tool.started")).toHaveLength(6);
  await it.session.close();
  await until("the server hears of the end", () => /termination request/.test(web.seen.stdout));
  expect(await it.audit()).toMatchObject({ ok: true, findings: [] });
});

test("a policy judges the exact name, and no other spelling or invalid call reaches a tool", async () => {
  const spellings = ["S/exit", "s/exit ", "s//exit", "exit", "s/exit\n", "s/exit*", `s/${"x".repeat(300)}`];
  const invalid = [{ name: "s/exit", arguments: "{}" }, { name: "s/env", args: {} }, { arguments: { a: 1 } }];
  const it = await afterDyn(
    [
      dyn("s/exit"),
      ...spellings.map((name) => dyn(name)),
      ...invalid.map((input) => call("dyn", input)),
      dyn("s/a.b/c"),
    ],
    { mcpServers: { s: fixture() }, policy: { denyTools: ["s/exit"] } },
  );
  expect(it.statuses[0]).toBe("refused");
  expect(it.outputs.slice(-4)).toEqual([...Array(3).fill(has("Nothing was run")), "reached"]);
  expect(it.read("plain.log").match(/tools\/call.*/g)).toEqual(["tools/call a.b/c"]);
  expect(Buffer.byteLength(JSON.stringify(dynTool.spec))).toBeLessThan(600);
});

test("after midnight, with servers answering in another order, a request's prefix is the same", async () => {
  const it = await library([dyn(), say("One."), dyn(), say("Two.")]);
  const mcpServers = { a: fixture("a", "${A_AWAITS}"), b: fixture("b", "${B_AWAITS}") };
  Object.assign(it.env, { A_AWAITS: "b.log", B_AWAITS: "" });
  const first = await it.create({ settings: { mcpServers } });
  await first.run("go");
  await first.close();

  it.clock.date = new Date("2030-01-02T00:01:00Z");
  it.write("a.log", "");
  Object.assign(it.env, { A_AWAITS: "", B_AWAITS: "a.log" });
  await (await it.engine.openSession("main")).run("again");

  const [before, after] = [it.requests[1], it.requests[3]].map(({ raw }) => JSON.parse(raw));
  expect(JSON.stringify({ ...after, messages: after.messages.slice(0, before.messages.length) })).toBe(
    it.requests[1].raw,
  );
  expect(it.results()).toEqual([has('"b/echo"'), it.results()[0]]);
  expect(it.data("session.configured")).toEqual([]);
});
