// What a user does first with an installed package. Each path loads files or packages of its own.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { request } from "node:http";
import path from "node:path";
import { createInterface } from "node:readline";
import { json, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { type Installation, ROOT } from "./installation.ts";

const example = (name: string) => fs.readFileSync(path.join(ROOT, "docs/examples", name), "utf8");

/** What the model read of each call, all of which must succeed. */
function toolResults(it: Installation, name: string, model: string, ...flags: string[]): string[] {
  it.write(`${name}/a.ts`, "export function first() {}\n");
  const lines = it.lawful("run", "go", "--model", model, "--name", name, "--cwd", name, ...flags);
  const calls = lines.filter(({ type }) => type === "tool.completed").map(({ data }) => data);
  assert.deepEqual(
    calls.filter(({ success }) => !success),
    [],
  );
  assert.equal(lines.at(-1).status, "answered");
  return calls.map((call) => call.text);
}

async function ask(socketPath: string, route: string, body?: object) {
  const options = { socketPath, path: `/api/v1${route}`, headers: { "content-type": "application/json" } };
  const sent = request({ ...options, method: body ? "POST" : "GET" }).end(JSON.stringify(body));
  const [response] = await once(sent, "response");
  const reply = await json(response);
  assert.ok(response.statusCode < 300, JSON.stringify(reply));
  return reply as { id: string };
}

export const USES: Record<string, (it: Installation) => void | Promise<void>> = {
  "run, with the tools for commands and files"(it) {
    const model = it.scripted(
      "tools",
      ["bash", { command: "echo $((6 * 7)); seq -f 'function f%g() {}' 3000 > long.ts" }],
      ["grep_files", { pattern: "first" }],
      ["read_file", { path: "long.ts", limit: 5 }],
      ["read_file", { path: "a.ts" }],
      ["edit_file", { path: "a.ts", old_text: "first", new_text: "second" }],
    );
    assert.match(toolResults(it, "tools", model).join("\n"), /42.*a\.ts.*f1\(\)/s);
    assert.match(it.read("tools/a.ts"), /second/);
  },

  "replay, with a page and a user's trace laws"(it) {
    it.write("house-rules.ts", example("audit/house-rules.ts"));
    const audit = it.lawful("replay", "tools", "--html", "page.html", "--laws", "house-rules.ts").at(-1);
    assert.deepEqual([audit.ok, audit.findings], [true, []]);
    assert.match(it.read("page.html"), /<script/);
  },

  "laws, the shipped ones"(it) {
    const verdicts = new Set(it.lawful("laws").map(({ verdict }) => verdict));
    assert.ok(verdicts.has("proved") && verdicts.has("exhaustive"), [...verdicts].join());
  },

  "laws, of a user's file"(it) {
    it.write("mine.ts", example("laws/corrected.ts"));
    assert.deepEqual(
      it.lawful("laws", "mine.ts").map(({ verdict }) => verdict),
      ["proved"],
    );
  },

  "the python tool"(it) {
    const model = it.scripted("python", ["python", { code: "x = 6" }], ["python", { code: "print(x * 7)" }]);
    assert.match(toolResults(it, "python", model).at(-1) ?? "", /42/);
  },

  "an MCP server"(it) {
    const server = path.join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    const servers = JSON.stringify({ all: { command: "node", args: [server, "stdio"] } });
    const model = it.scripted("mcp", ["dyn", { name: "all/get-sum", arguments: { a: 40, b: 2 } }]);
    assert.match(toolResults(it, "mcp", model, "--set", `mcpServers=${servers}`).join(), /42/);
  },

  "an isolated subagent"(it) {
    const child = it.scripted("child", ["bash", { command: "pwd -P > where" }]);
    const spawn = { prompt: "go", workspace: "isolated", model: child };
    toolResults(it, "parent", it.scripted("parent", ["spawn_agent", spawn]));
    assert.match(it.read("parent/where"), /\/workspaces\/session_/);
  },

  async serve(it) {
    const server = it.start("serve", "--json", "--model", it.scripted("served"));
    const [warnings, ended] = [text(server.stderr), once(server, "close")];
    try {
      const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
      const { value: first } = await lines.next();
      const { socket } = JSON.parse(first ?? assert.fail(await warnings));
      const { id } = await ask(socket, "/sessions", {});
      await ask(socket, `/sessions/${id}/messages`, {
        message: { role: "user", content: [{ type: "text", text: "go" }] },
      });
      for (
        let tries = 0;
        !JSON.stringify(await ask(socket, `/sessions/${id}/messages`)).includes("Done.");
        tries++
      ) {
        assert.ok(tries < 600, "the session did not answer");
        await sleep(100);
      }
    } finally {
      server.kill("SIGTERM");
      await ended;
    }
    assert.match(await warnings, /^lawful: stopping.*\n$/);
  },

  "doctor and prune"(it) {
    assert.equal(it.lawful("doctor").at(-1).ok, true);
    assert.ok(it.lawful("prune", "--older-than", "0s")[0].pruned.some(({ name }) => name === "parent"));
  },

  "a strict TypeScript program, with and without skipLibCheck"(it) {
    it.write("program.ts", fs.readFileSync(path.join(import.meta.dirname, "program.ts"), "utf8"));
    const tsc = [
      "node_modules/typescript/bin/tsc",
      "program.ts",
      "--strict",
      "--types",
      "node",
      "--target",
      "es2022",
    ];
    it.run("node", ...tsc, "--noEmit", "--module", "preserve", "--skipLibCheck");
    it.run("node", ...tsc, "--module", "nodenext", "--skipLibCheck", "false");
    assert.equal(
      it.run("node", "program.js", it.scripted("typed", ["double", { n: 21 }])),
      "42 answered 0\n",
    );
  },
};
