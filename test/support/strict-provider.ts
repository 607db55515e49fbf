// A provider on loopback that speaks all three wire formats, follows a script, and answers 400 to
// any request that a strict provider would refuse.
import { once } from "node:events";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import * as z from "zod";
import { checkRequest } from "./provider/check.ts";
import { type Reply, refuse } from "./provider/replies.ts";
import { demand, type Format, type Request } from "./provider/request.ts";
import { sse, streamOf } from "./provider/streams.ts";

export * from "./provider/replies.ts";
export type { Format, Request, Step } from "./provider/request.ts";
export { chatChunk, sse, streamOf } from "./provider/streams.ts";

export const KEY = "sk-strict-provider-0123456789";

/** A model for each wire format. Any other name under the same prefix works too. */
export const MODELS = {
  anthropic: "anthropic/claude-sonnet-4-6",
  responses: "openai/gpt-5",
  chat: "compat/local-model",
} as const;

/** The replies in order, or a function of the request and its number, which counts from 1. */
export type Script =
  readonly Reply[] | ((request: Request, number: number) => Reply | undefined | Promise<Reply | undefined>);

export interface StrictProvider {
  /** The base URLs and keys that point every prefix at this server. */
  env: Record<"ANTHROPIC_BASE_URL" | "ANTHROPIC_API_KEY" | "OPENAI_BASE_URL" | "OPENAI_API_KEY", string>;
  /** The requests that passed the checks. */
  requests: Request[];
  /** Why each of the others was refused, and each request that the script had no reply for. */
  violations: string[];
  server: http.Server;
  close(): Promise<void>;
}

const FORMAT_AT: Record<string, Format> = {
  "/v1/messages": "anthropic",
  "/v1/responses": "responses",
  "/v1/chat/completions": "chat",
};

function readRequest({ url = "", headers }: IncomingMessage, body: Buffer): Request {
  const format = FORMAT_AT[url.replace(/\?.*/, "")];
  demand(format, `nothing is served at ${url}`);
  if (format === "anthropic")
    demand(headers["x-api-key"] && headers["anthropic-version"], "no key or version");
  if (format === "responses") demand(headers.authorization, "no key");
  demand(headers["content-length"], "no Content-Length");

  const raw = new TextDecoder("utf-8", { fatal: true }).decode(body);
  const conversation = checkRequest(format, raw);
  const texts = (kind: "user" | "result"): string[] =>
    conversation.steps.flatMap((step) => (step.kind === kind ? [step.text] : []));
  return { ...conversation, format, url, headers, raw, userTexts: texts("user"), results: texts("result") };
}

async function respond(response: ServerResponse, reply: Reply, request: Request | null): Promise<void> {
  if (reply.kind === "refusal") {
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
    response.end(JSON.stringify({ error: { message: reply.message, code: reply.code } }));
    return;
  }
  demand(request, "only a refusal can answer an unreadable request");
  response.setHeader("content-type", "text/event-stream");
  if (reply.kind === "raw") {
    await reply.handler(response, request);
    return;
  }
  const { content, ending, error } = streamOf(reply.kind === "broken" ? reply.answer : reply, request);
  if (reply.kind === "answer") response.end(sse(...content, ...ending));
  else if (reply.how === "error") response.end(sse(...content, error));
  else if (reply.how === "close") response.end(sse(...content));
  else response.write(sse(...content));
}

export async function startProvider(script: Script, tls?: https.ServerOptions): Promise<StrictProvider> {
  const requests: Request[] = [];
  const violations: string[] = [];

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const chunks = await incoming.toArray().catch(() => null);
    if (chunks === null) return; // A client that dies in mid-request has broken no rule.
    try {
      const request = readRequest(incoming, Buffer.concat(chunks));
      const number = requests.push(request);
      const reply = typeof script === "function" ? await script(request, number) : script[number - 1];
      demand(reply, `the script has no reply ${number}`);
      await respond(response, reply, request);
    } catch (error) {
      const violation = error instanceof z.ZodError ? z.prettifyError(error) : String(error);
      violations.push(violation);
      if (response.headersSent) response.destroy();
      else await respond(response, refuse(400, violation), null);
    }
  }

  const server = tls ? https.createServer(tls, serve) : http.createServer(serve);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    env: {
      ANTHROPIC_BASE_URL: origin,
      ANTHROPIC_API_KEY: KEY,
      OPENAI_BASE_URL: `${origin}/v1`,
      OPENAI_API_KEY: KEY,
    },
    requests,
    violations,
    server,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
