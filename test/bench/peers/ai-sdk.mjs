// The same work in the Vercel AI SDK's tool loop, which stores nothing. Its telemetry is off unless it is asked for.
import { readFileSync } from "node:fs";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { stepCountIs, streamText, tool } from "ai";
import * as z from "zod";

const provider = createOpenAICompatible({ name: "bench", baseURL: process.env.OPENAI_BASE_URL });

const run = streamText({
  model: provider("bench"),
  prompt: "go",
  tools: {
    read_file: tool({
      inputSchema: z.object({ path: z.string() }),
      execute: ({ path }) => readFileSync(path, "utf8"),
    }),
  },
  stopWhen: stepCountIs(2000),
  // By default it keeps every step's request, which would be gigabytes here.
  experimental_include: { requestBody: false },
});
await run.text;
