// A scratch project on a database of its own, with built servers and workers.
import { expect } from "vitest";
import { socketCall } from "../../engine/apps/cli/live/socket-call.ts";
import { reading } from "../server/api-client.ts";
import type { serving } from "../server/process.ts";
import type { PostgresServer } from "../support/postgres.ts";
import { type follow, project, until } from "../support/project.ts";
import type { Script } from "../support/strict-provider.ts";

export async function onDatabase(postgres: PostgresServer, script: Script) {
  const [scratch, database] = [await project(script), await postgres.newDatabase()];
  Object.assign(scratch.env, { LAWFUL_DATABASE_URL: database });
  const worker = (...flags: string[]) => working(scratch.start(["worker", "--json", ...flags]));
  return { ...scratch, database, worker };
}

export async function working(started: ReturnType<typeof follow>) {
  const { child, seen } = started;
  await until("the worker works", () => {
    expect(child.exitCode, seen.stderr).toBeNull();
    return seen.stdout.includes("\n");
  });
  return {
    ...started,
    says: (words: string) => until(`it says "${words}"`, () => seen.stderr.includes(words)),
  };
}

export async function watching({ socket }: Awaited<ReturnType<typeof serving>>, id: string) {
  const response = await socketCall(socket)("GET", `/sessions/${id}/sse`);
  const stream = reading(response.body as AsyncIterable<Uint8Array>);
  // The server is killed when the test ends.
  stream.ended.catch(() => {});
  return stream;
}
