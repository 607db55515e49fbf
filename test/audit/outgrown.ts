// A run whose context outgrows a small window, so that it is summarised.
import type { CreateOptions } from "../../engine/index.ts";
import { library, tool } from "../support/library.ts";
import { call, say } from "../support/strict-provider.ts";

const ROUNDS = 6;

export async function outgrown(settings: CreateOptions["settings"] = {}) {
  let [rounds, pages] = [0, 0];
  const it = await library(({ tools }) => {
    if (tools.length === 0) return say("THE GIST");
    return ++rounds <= ROUNDS ? call("page") : say("Done.");
  });
  const session = await it.create({
    tools: [tool("page", () => `page ${++pages} `.repeat(1000))],
    settings: { contextWindow: 12_000, compaction: { strategy: "summarization" }, ...settings },
  });
  await session.run("the task");
  return it;
}
