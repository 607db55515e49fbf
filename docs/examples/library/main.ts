import { openEngine } from "lawful";
import { countWords } from "./tools.ts";

const engine = await openEngine();
const session = await engine.createSession({ cwd: ".", model: process.argv[2], tools: [countWords] });

const running = session.run("How long is README.md?");
for await (const event of session.watch()) {
  if (event.type === "tool.completed") console.log(event.data.tool_name, event.data.text);
  if (event.type.match(/^turn\.(completed|failed|limited|cancelled|suspended)$/)) break;
}
console.log((await running).answer);
await engine.close();
