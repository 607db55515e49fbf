import { describe, expect, test } from "vitest";
import { heldTool, library, tool } from "../support/library.ts";
import { until } from "../support/project.ts";
import { call, MODELS, refuse, say, together } from "../support/strict-provider.ts";
import { longRun, printing } from "./support.ts";

const told = (it, words: string) => it.requests.map(({ raw }) => raw.split(words).length - 1);

/** Two images of one size. */
const PIXELS = [
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
];

describe("a model that goes in circles", () => {
  test("is warned after four identical results, and stopped after the next", async () => {
    const it = await longRun(() => printing(0, 1));
    expect(await it.session.run("go")).toMatchObject({
      status: "limit",
      reason: "no_progress",
      bound: { name: "maxRepeats", used: 5, limit: 4 },
    });
    expect(told(it, "no progress")).toEqual([0, 0, 0, 0, 1]);
    await it.session.resume();
    expect(it.requests).toHaveLength(10);
    expect((await it.audit()).findings).toEqual([]);
  });

  test.each([
    ["in a circle of three calls", (round: number) => printing(round % 3, 1)],
    ["with one batch", () => together(printing(1, 1), printing(2, 1))],
    ["with a call that cannot run", () => call("nonesuch")],
    ["waiting for no job", () => call("jobs", { action: "wait" })],
  ])("is stopped %s too", async (_, reply) => {
    const it = await longRun(reply);
    expect((await it.session.run("go")).reason).toBe("no_progress");
    expect(it.requests.length).toBeLessThan(16);
  });

  test.each([
    ["the artifact of a cut output", "seq 1 100000; exit 1"],
    ["the process that it leaves", "sleep 60 & exit 1"],
  ])("is stopped although the engine names %s anew each time", async (_, command) => {
    const it = await library(() => call("bash", { command }));
    expect((await (await it.create()).run("go")).reason).toBe("no_progress");
    expect(it.requests).toHaveLength(5);
  });

  test("is stopped when a job keeps failing in the same way, whichever id it waits for", async () => {
    const failing = [];
    const slow = tool("slow", () => new Promise((_, reject) => failing.push(reject)));
    const it = await library((_, number) =>
      number % 2 ? call("slow") : call("jobs", { action: "wait", id: it.data("job.started").at(-1).job_id }),
    );
    const result = (await it.create({ tools: [slow] })).run("go");
    for (const round of [1, 2, 3, 4, 5]) {
      await until("it runs", () => failing.length === round);
      it.clock.advance(30_000);
      await it.seen("tool.started", 2 * round);
      failing.at(-1)(new Error("It broke."));
    }
    expect((await result).reason).toBe("no_progress");
    expect(it.data("tool.completed").slice(0, 2)).toMatchObject([
      { status: "detached", success: null },
      { tool_name: "jobs", job_status: "failed", success: false },
    ]);
    expect((await it.audit()).findings).toEqual([]);
  });

  test("is left alone while anything is new, and starts afresh if it heeds the warning", async () => {
    let count = 0;
    const script = [
      ...Array(6).fill(call("counter")),
      ...[1, 2, 3, 4, 5, 6].flatMap((round) => [printing(round, 1), printing(0, 1)]),
      ...Array(2).fill(printing(0, 1)),
      ...[printing(7, 1), printing(0, 1), printing(0, 1), say("Done.")],
    ];
    const it = await longRun((round) => script[round - 1], { tools: [tool("counter", () => ++count)] });
    expect((await it.session.run("go")).status).toBe("answered");
    expect(it.data("input.advice")).toHaveLength(1);
  });

  test("is left alone while only its images or its warnings are new", async () => {
    let count = 0;
    const shoot = tool("shoot", () => it.write("shot.png", Buffer.from(PIXELS[++count % 2], "base64")));
    const warn = tool("warn", ({ diagnostic }) => diagnostic(`attempt ${++count}`));
    const script = [
      ...Array(4).fill(together(call("shoot"), call("read_file", { path: "shot.png" }))),
      ...Array(6).fill(call("warn")),
    ];
    const it = await longRun((round) => script[round - 1] ?? say("Done."), { tools: [shoot, warn] });
    expect((await it.session.run("go")).status).toBe("answered");
    expect(it.data("input.advice")).toEqual([]);
  });

  test("is not stopped with the guard off", async () => {
    const it = await longRun((round) => (round < 9 ? printing(0, 1) : say("Done.")), {
      settings: { maxRepeats: null },
    });
    expect((await it.session.run("go")).status).toBe("answered");
  });
});

describe("slow work", () => {
  const settings = { toolBlockingBudgetMs: 0, jobWaitMs: 0 };

  test("that times out three times brings a warning, and then a stop", async () => {
    const held = heldTool();
    const it = await longRun(() => call("held"), { settings, tools: [held.tool] });
    expect(await it.session.run("go")).toMatchObject({
      reason: "no_progress",
      bound: { name: "maxTimeouts", used: 4, limit: 3 },
    });
    expect(told(it, "timed out 3 times")).toEqual([0, 0, 0, 1]);
    held.end("");
  });

  test("may be waited for without end", async () => {
    const held = heldTool();
    const reply = (round: number) =>
      round === 1 ? call("held") : round < 12 ? call("jobs", { action: "wait" }) : say("Done.");
    const it = await longRun(reply, { settings, tools: [held.tool] });
    expect((await it.session.run("go")).status).toBe("answered");
    expect(it.data("input.advice")).toEqual([]);
    held.end("");
  });

  test("that ends by itself has not timed out, however often it is run", async () => {
    const it = await longRun((round) => (round < 9 ? call("slow") : say("Done.")), {
      settings,
      tools: [tool("slow", () => "ok")],
    });
    expect((await it.session.run("go")).status).toBe("answered");
    expect([it.data("job.ended").length, it.data("input.advice")]).toEqual([8, []]);
  });
});

describe("near a limit the model is told once to wrap up, and the stop has both numbers", () => {
  test("of rounds", async () => {
    const it = await longRun((round) => printing(round, 1), { settings: { maxRounds: 10 } });
    expect((await it.session.run("go")).bound).toEqual({
      name: "maxRounds",
      used: 10,
      limit: 10,
      unit: "rounds",
    });
    expect(told(it, "8 rounds of 10 rounds. Wrap up")).toEqual([...Array(8).fill(0), 1, 1]);
  });

  test("of time", async () => {
    const it = await longRun(
      (round) => {
        it.clock.advance(95);
        return printing(round, 1);
      },
      { settings: { timeoutMs: 1000 } },
    );
    expect((await it.session.run("go")).bound).toEqual({
      name: "timeoutMs",
      used: 1045,
      limit: 1000,
      unit: "ms",
    });
    expect(told(it, "Wrap up")).toEqual([...Array(9).fill(0), 1, 1]);
  });
});

describe("fallbackModels", () => {
  const settings = {
    fallbackModels: [MODELS.anthropic, MODELS.responses],
    retryDeadlineMs: 2500,
    maxRounds: 2,
  };

  test("take over in order from a provider that stays down, and the next run tries it again", async () => {
    let isDown = true;
    const it = await library(({ format, results }) => {
      if (isDown && format === "chat") return refuse(503, "Down.");
      if (format === "anthropic") return refuse(429, "Spent.", {}, "insufficient_quota");
      return results.length === 0 ? call("list_directory") : say("Done.");
    });
    const session = await it.create({ settings });
    expect((await session.run("go")).status).toBe("answered");
    isDown = false;
    await session.run("again");
    expect(it.requests.map(({ format }) => format)).toEqual([
      "chat",
      "chat",
      "anthropic",
      "responses",
      "responses",
      "chat",
    ]);
    expect(it.data("output.message.completed").map(({ model }) => model)).toEqual([
      MODELS.responses,
      MODELS.responses,
      MODELS.chat,
    ]);
    expect(await it.audit()).toMatchObject({ findings: [], requests_rebuilt: 6 });
  });

  test("do not hide a refused key, and run out", async () => {
    const refused = await library(() => refuse(401, "No."));
    expect((await (await refused.create({ settings })).run("go")).reason).toBe("auth");
    expect(refused.requests).toHaveLength(1);

    const down = await library(() => refuse(500, "Down."));
    expect((await (await down.create({ settings })).run("go")).reason).toBe("server");
    expect(down.data("provider.fallback")).toHaveLength(2);
  });

  test("are checked before anything starts", async () => {
    const it = await library();
    await expect(it.create({ settings: { fallbackModels: ["nonesuch"] } })).rejects.toThrow("nonesuch");
  });
});
