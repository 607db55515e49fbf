// The built `lawful serve` on a scratch project, driven through its socket.
import { expect } from "vitest";
import { socketCall } from "../../engine/apps/cli/live/socket-call.ts";
import { type project, until } from "../support/project.ts";
import { call, MODELS } from "../support/strict-provider.ts";

type Scratch = Awaited<ReturnType<typeof project>>;

export const API_KEY = "key-of-the-tests-0123456789";

/** A command that notes its start in the files `n` and `pid`, and runs until the file `go` exists. */
export const HELD = call("bash", {
  command: "echo x >> n; echo $$ > pid; until [ -e go ] || [ ! -e n ]; do sleep 0.05; done; echo released",
});

export async function serving(scratch: Scratch, ...flags: string[]) {
  const { child, seen, done } = scratch.start(["serve", "--json", "--model", MODELS.chat, ...flags], {
    LAWFUL_API_KEY: API_KEY,
  });
  await until("the server listens", () => {
    expect(child.exitCode, seen.stderr).toBeNull();
    return seen.stdout.includes("\n");
  });
  const { url, socket } = seen.lines[0];

  async function api(method: string, route: string, body?: unknown) {
    const response = await socketCall(socket)(method, route, body);
    return { status: response.status, body: JSON.parse((await response.text()) || "null") };
  }
  async function events(id: string, type: string) {
    const { data } = (await api("GET", `/sessions/${id}/events?types=${type}`)).body;
    return data.map((event: { data: unknown }) => event.data);
  }
  const send = (id: string, text: string) =>
    api("POST", `/sessions/${id}/messages`, { message: { content: [{ type: "text", text }] } });

  return {
    ...{ child, seen, done, url, socket, api, events, send },
    /** A new session in the project, which has been sent this text. */
    async begin(text = "the task", fields = {}): Promise<string> {
      const { id } = (await api("POST", "/sessions", { cwd: scratch.cwd, ...fields })).body;
      expect((await send(id, text)).status).toBe(201);
      return id;
    },
    reaches: (id: string, type: string, count = 1) =>
      until(`${type} comes`, async () => (await events(id, type)).length >= count),
    loaded: async (): Promise<number> => (await api("GET", "/stats")).body.sessions_loaded,
    async kill() {
      child.kill("SIGKILL");
      await done;
    },
  };
}
