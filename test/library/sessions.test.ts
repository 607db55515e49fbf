import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { openEngine } from "../../engine/index.ts";
import { gate, heldTool, library, tool } from "../support/library.ts";
import { until } from "../support/project.ts";
import { call, MODELS, say, stall, together } from "../support/strict-provider.ts";

describe("turns", () => {
  test("a second prompt continues the conversation, also after the session is opened again", async () => {
    const { create, engine, requests, audit } = await library([say("one"), say("two"), say("three")]);
    const session = await create();
    expect(await session.run("\uFEFFa")).toMatchObject({ status: "answered", answer: "one" });
    expect(await session.run("b")).toMatchObject({ answer: "two" });
    await session.close();

    const again = await engine.openSession(session.id.slice(0, 16));
    expect(await again.resume()).toMatchObject({ answer: "two" });
    expect(await again.run("c")).toMatchObject({ answer: "three" });
    expect(requests.at(-1)?.userTexts).toEqual(["\uFEFFa", "b", "c"]);
    expect(await audit()).toMatchObject({ ok: true, findings: [] });
  });

  test("a message or a command's end waits until every call of the batch has its result", async () => {
    const held = heldTool();
    const { create, requests } = await library([together(call("held"), call("quick")), say("done")]);
    const session = await create({ model: MODELS.anthropic, tools: [held.tool, tool("quick", () => "q")] });
    const running = session.run("go");
    await held.started;
    await session.send("also this");
    await session.bash("echo mine");
    held.end("h");
    await running;
    expect(requests[1]?.steps.slice(3)).toMatchObject([
      { kind: "result", text: "h" },
      { kind: "result", text: "q" },
      { kind: "user", text: "also this" },
      { kind: "user", text: expect.stringMatching(/user's own command.*\nmine/) },
    ]);
  });

  test("a prompt given while the model is answering joins the turn, and both callers get its result", async () => {
    const reply = gate();
    const { create, data, seen } = await library((_, n) => reply.opened.then(() => say(`reply ${n}`)));
    const session = await create();
    const results = Promise.all([session.run("a"), session.run("b")]);
    await seen("input.message", 2);
    reply.open();
    expect((await results).map(({ answer }) => answer)).toEqual(["reply 2", "reply 2"]);
    expect(data("turn.started")).toHaveLength(1);
  });

  test("sessions of one engine run side by side, each with its own conversation", async () => {
    const allAsked = gate();
    const { create } = await library(async (request, n) => {
      if (n === 8) allAsked.open();
      await allAsked.opened;
      return say(request.userTexts.join());
    });
    const names = [..."abcdefgh"];
    const results = await Promise.all(names.map(async (name) => (await create({ name })).run(name)));
    expect(results.map(({ answer }) => answer)).toEqual(names);
  });

  test("a command of your own gives its result, or detaches with its output so far", async () => {
    const { create, clock, seen, data } = await library();
    const session = await create();
    expect(await session.bash("echo no; exit 3")).toMatchObject({
      success: false,
      exit_code: 3,
      text: "no\n",
    });

    const slow = session.bash("echo begun; sleep 600");
    await until("it prints", () => data("tool.progress").some(({ output }) => output === "begun\n"));
    clock.advance(30_000);
    expect(await slow).toMatchObject({ status: "detached", text: "begun\n" });
    await session.close();
    await seen("job.ended", 2);
    expect(data("job.ended")[1]).toMatchObject({ status: "cancelled", owner: "user" });
  });
});

describe("cancel and close", () => {
  test("a cancelled turn resumes with the same request", async () => {
    const { create, requests, seen } = await library([stall(say("hal")), say("whole")]);
    const session = await create();
    const running = session.run("go");
    await seen("output.message.delta");
    await session.cancel();
    expect(await running).toMatchObject({ status: "cancelled", answer: "" });
    expect(await session.resume()).toMatchObject({ status: "answered", answer: "whole" });
    expect(requests[1]?.raw).toBe(requests[0]?.raw);
  });

  test("a prompt given while a turn is being cancelled starts the next turn", async () => {
    const held = heldTool();
    const { create, seen } = await library([call("held"), say("fresh")]);
    const session = await create({ tools: [held.tool] });
    const first = session.run("go");
    await held.started;
    const [cancelled, second] = [session.cancel(), session.run("do this instead")];
    await seen("turn.stopping");
    held.end("late");
    await cancelled;
    expect(await first).toMatchObject({ status: "cancelled" });
    expect(await second).toMatchObject({ status: "answered", answer: "fresh" });
  });

  test.each(["cancel", "close"] as const)("%s straight after run cancels that run", async (stop) => {
    const { create } = await library(() => stall(say("never")));
    const session = await create();
    const [result] = await Promise.all([session.run("go"), session[stop]()]);
    expect(result).toMatchObject({ status: "cancelled", reason: stop });
  });

  test("cancel stops the jobs that an answered turn left running", async () => {
    const { create, data } = await library([call("bash", { command: "sleep 600" }), say("started")]);
    const session = await create({ settings: { toolBlockingBudgetMs: 0, jobWaitMs: 0 } });
    expect((await session.run("go")).abandoned_jobs).toHaveLength(1);
    await session.cancel();
    expect(data("job.ended")).toMatchObject([{ status: "cancelled" }]);
  });

  test("every caller of engine.close waits until the sessions have stopped", async () => {
    const { create, engine, data, seen } = await library([stall(say("hal"))]);
    const running = (await create()).run("go");
    await seen("output.message.delta");
    void engine.close();
    await engine.close();
    expect(data("turn.cancelled")).toHaveLength(1);
    expect(await running).toMatchObject({ status: "cancelled", reason: "close" });
  });
});

describe("the inbox", () => {
  test("a message left for a closed session is recorded once, however often its key is repeated", async () => {
    const { create, engine, requests } = await library([say("ok"), say("ok")]);
    await (await create()).close();
    await engine.send("main", "first", { key: "k" });
    await engine.send("main", "a repeat", { key: "k" });
    const session = await engine.openSession("main");
    await session.resume();
    await session.close();
    await engine.send("main", "a late repeat", { key: "k" });
    await (await engine.openSession("main")).run("second");
    expect(requests[1]?.userTexts).toEqual(["first", "second"]);
  });

  test("a message left for an open, idle session comes before its next prompt", async () => {
    const { create, engine, requests } = await library([say("ok"), say("ok")]);
    const session = await create({ model: MODELS.anthropic });
    await engine.send("main", "earlier");
    await session.run("later");
    expect(requests[0]?.userTexts).toEqual(["earlier", "later"]);
    await engine.send("main", "one more");
    await session.resume();
    expect(requests[1]?.userTexts.at(-1)).toBe("one more");
  });

  test("a message from another engine reaches a running turn", async () => {
    const held = heldTool();
    const { create, home, env, seen, requests } = await library([call("held"), say("ok")]);
    const running = (await create({ tools: [held.tool] })).run("go");
    await held.started;
    const other = await openEngine({ home, env });
    await other.send("main", "from outside");
    await other.close();
    await seen("input.message", 2);
    held.end("h");
    await running;
    expect(requests[1]?.userTexts).toEqual(["go", "from outside"]);
  });

  test("a message sent through the same engine is answered by the turn that is running", async () => {
    const scratch = await library(async (_, n) => {
      if (n === 1) await scratch.engine.send("main", "wait, also this");
      return say(`reply ${n}`);
    });
    expect(await (await scratch.create()).run("go")).toMatchObject({ answer: "reply 2" });
  });
});

describe("errors", () => {
  test.each([
    [{ cwd: "/no/such/folder" }, /no\/such\/folder/],
    [{ cwd: undefined }, /directory/],
    [{ cwd: 7 }, /cwd/],
    [{ name: 7 }, /name/],
    [{ model: "nobody/x" }, /nobody/],
    [{ tools: {} }, /tools/],
    [{ tools: [tool("bash", () => "")] }, /two tools/],
    [{ settings: { maxRound: 1 } }, /maxRounds/],
  ])("createSession with %j is refused, and nothing is stored", async (options, cause) => {
    const { create, home } = await library();
    const message = expect.stringMatching(cause);
    await expect(create(options as object)).rejects.toMatchObject({ code: "bad_input", message });
    expect(fs.existsSync(home)).toBe(false);
  });

  test("each misuse has its code, and leaves the session working", async () => {
    const { create, engine, lawful } = await library([say("fine")]);
    const session = await create();
    const refuses = (action: Promise<unknown>, code: string) =>
      expect(action).rejects.toMatchObject({ code });
    await refuses(create(), "bad_input");
    await refuses(session.run(" \n"), "bad_input");
    await refuses(session.resume(), "bad_input");
    await refuses(engine.openSession("other"), "bad_input");
    await refuses(engine.openSession(undefined as never), "bad_input");
    await refuses(engine.send("main", "hi", { key: {} as never }), "bad_input");
    await refuses(engine.openSession("main"), "session_owned");
    await refuses(engine.deleteSession("main"), "session_owned");
    // Trying the lock from its own process must not have released it.
    (await lawful("resume", "main", "hi")).exits(4);
    expect(await session.run("go")).toMatchObject({ answer: "fine" });

    await session.close();
    for (const action of [session.run("x"), session.send("x"), session.bash("true"), session.cancel()]) {
      await refuses(action, "session_closed");
    }
    await engine.close();
    await refuses(create({ name: "late" }), "session_closed");
  });
});
