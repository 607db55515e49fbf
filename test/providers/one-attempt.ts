// Makes one attempt in a process of its own and prints the outcome. Its argument is firstTokenMs.
import { openProvider } from "../../engine/adapters/providers/index.ts";
import { createEncoder } from "../../engine/adapters/providers/renderer.ts";

if (!process.env.ANTHROPIC_BASE_URL) throw new Error("point ANTHROPIC_BASE_URL at a test server");

const model = "anthropic/claude-sonnet-4-6";
const encoder = createEncoder({ model, system: "", tools: [], maxOutputTokens: null, thinking: null });
const provider = openProvider(model, process.env);
const outcome = await provider.send({
  body: [Buffer.from(encoder.head + encoder.append({ role: "user", text: "hello" }) + encoder.tail(null))],
  repliesSoFar: 0,
  guards: { firstTokenMs: Number(process.argv[2]), streamGapMs: 600_000, quietMs: 600_000 },
  signal: new AbortController().signal,
  onDelta() {},
});
provider.close();
console.log(JSON.stringify(outcome));
