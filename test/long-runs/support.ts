import * as z from "zod";
import { defineTool } from "../../engine/index.ts";
import { library } from "../support/library.ts";
import type { Request } from "../support/provider/request.ts";
import { call, MODELS, type Reply, say } from "../support/strict-provider.ts";

/** Prints so many different lines, with no process to wait for. */
export const print = defineTool({
  name: "print",
  description: "Prints lines.",
  input: z.object({ label: z.string(), lines: z.int(), line: z.string().default("of some ordinary output") }),
  readOnly: true,
  execute: ({ label, lines, line }) =>
    Array.from({ length: lines }, (_, at) => `${label} line ${at} ${line}\n`).join(""),
});

export const printing = (round: number, lines = 100) => call("print", { label: `round ${round}`, lines });

export const isSummary = (request: Request) => request.tools.length === 0;

interface Scene {
  settings?: object;
  model?: string;
  summarize?: (request: Request) => Reply;
  tools?: unknown[];
}

/** A session in a 16,000-token window. `reply` gets the number of the round, which summaries do not count. */
export async function longRun(reply: (round: number, request: Request) => Reply, scene: Scene = {}) {
  const { settings, model = MODELS.chat, summarize = () => say("THE-SUMMARY"), tools = [] } = scene;
  let round = 0;
  const it = await library((request) => (isSummary(request) ? summarize(request) : reply(++round, request)));
  const session = await it.create({
    model,
    tools: [print, ...tools],
    settings: { contextWindow: 16_000, ...settings },
  });
  return {
    ...it,
    session,
    rounds: () => it.requests.filter((request) => !isSummary(request)),
    summaries: () => it.requests.filter(isSummary),
    strategies: () => it.data("context.compacted").map(({ strategy_used }) => strategy_used),
  };
}

export const forRounds = (count: number, lines?: number) => (round: number) =>
  round <= count ? printing(round, lines) : say("Done.");

export const largest = (requests: Request[]) =>
  Math.max(...requests.map(({ raw }) => Buffer.byteLength(raw) / 4));
