// Two servers' routes and a worker, in the test's own process.
import { expect, onTestFinished, test } from "vitest";
import { Worker } from "../../engine/apps/cluster/worker.ts";
import { clientOf, sequencesOf, upTo } from "../server/api-client.ts";
import { daemonOn } from "../server/support.ts";
import { describeOnPostgres } from "../support/postgres.ts";
import { call, say } from "../support/strict-provider.ts";
import { onDatabase } from "./support.ts";

describeOnPostgres("dispatch", (postgres) => {
  test("a session made on one server is run by a worker, and steered and watched on another", async () => {
    const scratch = await onDatabase(postgres, [
      call("bash", { command: "echo x >> n" }),
      say("one"),
      say("two"),
    ]);
    const [first, second] = [clientOf(await daemonOn(scratch)), clientOf(await daemonOn(scratch))];
    const warnings: string[] = [];
    const { home, env } = scratch;
    const worker = await Worker.start({
      home,
      env,
      idleMs: 60_000,
      maxSessions: 10,
      warn: (it) => warnings.push(it),
    });
    onTestFinished(() => worker.drain(AbortSignal.abort()));

    const id = await first.create({ cwd: scratch.cwd });
    const stream = await first.stream(id);
    await second.send(id);
    await stream.has("turn.completed");
    expect(await second.ok("POST", `/sessions/${id}/unload`)).toEqual({ unloaded: true });
    await second.send(id);
    await stream.has("turn.completed", 2);

    expect((await first.get(`/sessions/${id}/result`)).answer).toBe("two");
    expect(sequencesOf(stream.events)).toEqual(upTo((await second.get(`/sessions/${id}`)).last_sequence));
    expect([scratch.read("n"), warnings]).toEqual(["x\n", []]);
  });
});
