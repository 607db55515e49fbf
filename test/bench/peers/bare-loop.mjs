// The floor for a durable agent: it encodes each message once and syncs one SQLite commit a round. It checks nothing.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import Database from "better-sqlite3";

const journal = new Database(`${process.env.LAWFUL_HOME}/rounds.db`);
journal.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rounds (messages TEXT)");
const record = journal.prepare("INSERT INTO rounds VALUES (?)");

const history = Buffer.allocUnsafeSlow(16 * 1024 * 1024);
let length =
  history.write(
    JSON.stringify({ model: "bench", stream: true, messages: [{ role: "user", content: "go" }] }),
  ) - 2;

async function nextReply() {
  const sent = request(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST" });
  sent.end(history.subarray(0, length + history.write("]}", length)));
  const [response] = await once(sent, "response");
  let stream = "";
  await once(
    response.on("data", (bytes) => (stream += bytes)),
    "end",
  );
  return JSON.parse(/^data: (.*)/.exec(stream)[1]).choices[0].delta;
}

for (let reply = await nextReply(); reply.tool_calls; reply = await nextReply()) {
  const [{ id, function: called }] = reply.tool_calls;
  const result = {
    role: "tool",
    tool_call_id: id,
    content: readFileSync(JSON.parse(called.arguments).path, "utf8"),
  };
  const messages = `,${JSON.stringify(reply)},${JSON.stringify(result)}`;
  record.run(messages);
  length += history.write(messages, length);
}
journal.close();
