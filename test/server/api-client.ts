// What a client does with the routes, for the tests of the API.
import { createParser } from "eventsource-parser";
import { expect, onTestFinished } from "vitest";
import type { DaemonOptions } from "../../engine/apps/server/daemon.ts";
import { project, until } from "../support/project.ts";
import { MODELS, type Script } from "../support/strict-provider.ts";
import { daemonOn } from "./support.ts";

export type Seen = ReturnType<typeof JSON.parse>;

export const idOf = (prefix: string, digit: string | number) => `${prefix}_${String(digit).repeat(32)}`;
export const textMessage = (text: string) => ({
  message: { role: "user", content: [{ type: "text", text }] },
});
export const upTo = (last: number) => Array.from({ length: last }, (_, index) => index + 1);
export const typesOf = (events: Seen[]) => events.map(({ type }) => type);
export const sequencesOf = (events: Seen[]) => events.flatMap(({ sequence }) => sequence ?? []);
export const withSettings = (settings: Record<string, unknown>) => ({
  defaults: { model: MODELS.chat, settings },
});

/** `events` fills as the stream is read. */
export function reading(body: AsyncIterable<Uint8Array>) {
  const [names, events]: [string[], Seen[]] = [[], []];
  const parser = createParser({
    onEvent({ event = "", id, data }) {
      names.push(event);
      if (event === "connected") return;
      events.push(JSON.parse(data));
      expect(events.at(-1)).toMatchObject({ id, type: event });
    },
  });
  async function read() {
    const decoder = new TextDecoder();
    for await (const chunk of body) parser.feed(decoder.decode(chunk, { stream: true }));
  }
  const has = (type: string, count = 1) =>
    until(`${type} is streamed`, () => names.filter((name) => name === type).length >= count);
  return { names, events, has, ended: read() };
}

export function clientOf(daemon: Awaited<ReturnType<typeof daemonOn>>) {
  const { api } = daemon;
  async function ok(method: string, route: string, body?: unknown) {
    const reply = await api(method, route, body);
    expect(reply.status, reply.text).toBeLessThan(300);
    return reply.body;
  }
  const get = (route: string) => ok("GET", route);
  const send = (id: string, text = "go") => ok("POST", `/sessions/${id}/messages`, textMessage(text));
  const reaches = (id: string, status: string) =>
    until(`${id} is ${status}`, async () => (await get(`/sessions/${id}`)).status === status);
  onTestFinished(() => expect(daemon.warnings).toEqual([]));

  return {
    ...{ daemon, api, ok, get, send, reaches },
    create: async (body: object = {}): Promise<string> => (await ok("POST", "/sessions", body)).id,
    events: async (id: string, query = ""): Promise<Seen[]> =>
      (await get(`/sessions/${id}/events?${query}`)).data,
    /** The status and the words of a request that fails. */
    async refusal(method: string, route: string, body?: unknown) {
      const reply = await api(method, route, body);
      expect(reply.headers.get("content-type"), reply.text).toBe("application/problem+json");
      return `${reply.status} ${reply.body.detail}`;
    },
    async turn(id: string, text?: string) {
      await send(id, text);
      await reaches(id, "idle");
      return get(`/sessions/${id}/result`);
    },
    async stream(id: string, query = "", headers = {}) {
      const response = await daemon.app.request(`/api/v1/sessions/${id}/sse?${query}`, { headers });
      expect(response.headers.get("content-type")).toBe("text/event-stream");
      return reading(response.body as AsyncIterable<Uint8Array>);
    },
  };
}

export async function serving(script: Script = [], options: Partial<DaemonOptions> = {}, files = {}) {
  const scratch = await project(script, files);
  return { scratch, provider: scratch.provider, ...clientOf(await daemonOn(scratch, options)) };
}
