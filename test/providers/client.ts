// Drives a provider as the engine does: entries go through the encoder, and replies join the history.
import { expect, onTestFinished } from "vitest";
import { openProvider, wireFor } from "../../engine/adapters/providers/index.ts";
import { createEncoder } from "../../engine/adapters/providers/renderer.ts";
import type {
  Attempt,
  AttemptOutcome,
  ConversationEntry,
  Environment,
  ReplyBlock,
  RequestHead,
  StreamDelta,
} from "../../engine/core/provider.ts";
import { MODELS, raw, type Script, sse, startProvider } from "../support/strict-provider.ts";

export const ALL_MODELS = Object.values(MODELS);

/** No test waits this long, so a guard fires only where a test shortens it. */
export const LONG_TIMEOUTS = { firstTokenMs: 600_000, streamGapMs: 600_000, quietMs: 600_000 };

export function headFor(model: string, changes: Partial<RequestHead> = {}): RequestHead {
  const parameters = { type: "object", properties: { path: { type: "string" } } };
  const tools = [{ name: "read_file", description: "Reads a file.", parameters }];
  const wire = { ...wireFor([model], { OPENAI_BASE_URL: "http://127.0.0.1/v1" }), cache_key: "key" };
  return { model, system: "Be brief.", tools, maxOutputTokens: null, thinking: null, wire, ...changes };
}

export const callId = (number: number) => `call_${number.toString(16).padStart(32, "0")}`;

export const user = (text: string): ConversationEntry => ({ role: "user", text });

/** A reply as history, with a result for each of its calls. */
export function roundOf(model: string, parts: ReplyBlock[], round = 1): ConversationEntry[] {
  const past = parts.map((part, index) =>
    part.type === "tool_call" ? { ...part, id: callId(round * 1000 + index) } : part,
  );
  const results = past
    .filter((part) => part.type === "tool_call")
    .map((part) => ({ callId: part.id, text: `result of ${part.arguments}`, isError: false }));
  const assistant: ConversationEntry = { role: "assistant", model, parts: past };
  return results.length > 0 ? [assistant, { role: "results", results }] : [assistant];
}

export function encode(
  head: RequestHead,
  entries: ConversationEntry[],
  note: string | null = null,
): string[] {
  const encoder = createEncoder(head);
  return [encoder.head, ...entries.map((entry) => encoder.append(entry)), encoder.tail(note)];
}

export const bodyOf = (...args: Parameters<typeof encode>) => JSON.parse(encode(...args).join(""));

export function connect(model: string, env: Environment, changes: Partial<RequestHead> = {}) {
  const provider = openProvider(model, env);
  onTestFinished(() => provider.close());
  const history = [user("hello")];
  const deltas: StreamDelta[] = [];

  function send({ note = null, ...attempt }: Partial<Attempt> & { note?: string | null } = {}) {
    return provider.send({
      body: encode(headFor(model, changes), history, note).map((piece) => Buffer.from(piece)),
      repliesSoFar: history.filter(({ role }) => role === "assistant").length,
      guards: LONG_TIMEOUTS,
      signal: new AbortController().signal,
      onDelta: (delta) => deltas.push(delta),
      ...attempt,
    });
  }

  async function round() {
    const reply = replyOf(await send());
    history.push(...roundOf(model, reply.parts, history.length));
    return reply;
  }

  const streamed = (kind: StreamDelta["kind"]) =>
    deltas.flatMap((delta) => (delta.kind === kind ? [delta.text] : [])).join("");

  return { provider, history, deltas, streamed, send, round };
}

/** A strict provider that fails the test if it had to refuse anything. */
export async function serve(...args: Parameters<typeof startProvider>) {
  const server = await startProvider(...args);
  onTestFinished(async () => {
    await server.close();
    expect(server.violations).toEqual([]);
  });
  return server;
}

export async function talk(model: string, script: Script, changes: Partial<RequestHead> = {}) {
  const server = await serve(script);
  return { ...server, ...connect(model, server.env, changes) };
}

export const events = (...list: (object | string)[]) => raw((response) => response.end(sse(...list)));

export function replyOf(outcome: AttemptOutcome) {
  if (outcome.kind !== "reply") throw new Error(`expected a reply, got: ${outcome.message}`);
  return outcome;
}

export function failureOf(outcome: AttemptOutcome) {
  if (outcome.kind !== "failure")
    throw new Error(`expected a failure, got: ${JSON.stringify(outcome.parts)}`);
  return { ...outcome, ...outcome.failure };
}

export const callPart = (name: string, args: string): ReplyBlock => ({
  type: "tool_call",
  name,
  arguments: args,
});
