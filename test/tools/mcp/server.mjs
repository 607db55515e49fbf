// An MCP server on stdio that misbehaves as its first argument says. It logs what it gets to MODE.log.
import { spawn } from "node:child_process";
import fs from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const [mode = "plain", awaited] = process.argv.slice(2);
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const log = (line) => fs.appendFileSync(`${mode}.log`, `${line}\n`);
const text = (text) => ({ content: [{ type: "text", text }] });
const listed = (name, description = `Does ${name}.`) => ({
  name,
  description,
  inputSchema: { type: "object" },
});

const TOOLS = {
  "a.b/c": () => text("reached"),
  echo: ({ value, times = 1 }) => text(value.repeat(times)),
  env: () => text(JSON.stringify({ ...process.env, cwd: process.cwd(), argv: process.argv.slice(3) })),
  exit() {
    fs.writeSync(2, "last words\n");
    process.exit(3);
  },
  hang: () => new Promise(() => {}),
  give: ({ result }) => result,
  images: () => ({
    content: [
      { type: "image", mimeType: "image/jpeg", data: PIXEL },
      { type: "image", mimeType: "image/png", data: btoa("<svg/>") },
      { type: "image", mimeType: "image/png", data: PIXEL.slice(0, 60) },
    ],
  }),
  breed() {
    process.on("SIGTERM", () => {});
    const child = spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
    fs.writeFileSync("server.pid", `${process.pid}\n`);
    fs.writeFileSync("grandchild.pid", `${child.pid}\n`);
    return text("bred");
  },
};

const PAGES = {
  circling: (cursor) => ({ tools: [listed(cursor ? "second" : "first")], nextCursor: "again" }),
  endless: (cursor = "0") => ({ tools: [listed(`t${cursor}`)], nextCursor: String(Number(cursor) + 1) }),
  many: () => ({ tools: Array.from({ length: 2001 }, (_, n) => listed(`t${n}`, "word ".repeat(80))) }),
  odd: () => ({
    tools: [
      { name: "bad", inputSchema: "none", outputSchema: { type: "object", $ref: "#/nowhere" } },
      { description: "It has no name." },
      listed("line\nbreak"),
      listed("a.b/c"),
    ],
  }),
};

async function resultOf({ method, params }) {
  if (method === "initialize") {
    while (awaited?.endsWith(".log") && !/tools\/list/.test(fs.readFileSync(awaited, { flag: "a+" })))
      await sleep(10);
    const serverInfo = { name: mode, version: "1" };
    return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo };
  }
  if (method === "tools/call") return TOOLS[params.name](params.arguments);
  return PAGES[mode]?.(params.cursor) ?? { tools: Object.keys(TOOLS).map((name) => listed(name)) };
}

if (mode === "broken") {
  fs.writeSync(2, `cannot log in with ${process.env.LOGIN}\n`);
  process.exit(1);
}
if (mode === "noisy") {
  console.log("a banner that is no JSON");
  await new Promise((drained) => process.stderr.write("x".repeat(2 ** 20), drained));
}

createInterface({ input: process.stdin }).on("line", async (line) => {
  const message = JSON.parse(line);
  log(`${message.method} ${message.params?.name ?? ""}`.trim());
  if (message.id === undefined) return;
  // The code and the text with which the SDK reports a closed connection.
  if (mode === "refusing")
    return console.log(
      JSON.stringify({
        jsonrpc: "2.0",
        id: message.id,
        error: { code: -32000, message: "Database: Connection closed" },
      }),
    );
  console.log(JSON.stringify({ jsonrpc: "2.0", id: message.id, result: await resultOf(message) }));
});
