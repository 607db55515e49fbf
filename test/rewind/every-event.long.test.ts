import { expect, test } from "vitest";
import type { Session } from "../../engine/index.ts";
import { heldTool, library, tool } from "../support/library.ts";
import { call, finishing, MODELS, refuse, say, think, together } from "../support/strict-provider.ts";
import { expectSound } from "./support.ts";

/** Parallel calls, a cut reply, a retry, a job, mail and a change of model. Later requests get "Fine." */
async function richSession(model: string) {
  const held = heldTool();
  const tools = [held.tool, tool("look", () => "seen", { readOnly: true })];
  const replies = [
    together(think("Hm."), call("look"), call("look")),
    together(say("And"), finishing("length")),
    refuse(500, "Not now."),
    call("held"),
    say("Waiting."),
  ];
  const it = await library((_, number) => replies[number - 1] ?? say("Fine."));
  const first = await it.create({ tools, model: MODELS.anthropic });
  const running = first.run("First.");
  await held.started;
  await first.send("A note.");
  it.clock.advance(30_000);
  await it.seen("turn.waiting");
  held.end("The job's output.");
  await running;
  await first.close();

  const session = await it.engine.openSession("main", { tools, model });
  await session.run("Second.");
  const events = it.events.flatMap(({ sequence, type }) => (sequence ? [{ sequence, type }] : []));
  return { ...it, session, events };
}

test.each(Object.entries(MODELS))("in %s, a fork and a rewind at any event go on alike", async (_, model) => {
  const { session, events, requests, engine } = await richSession(model);
  const lastSent = () => requests.at(-1)?.raw ?? "";
  const firstOf = (type: string) => events.find((event) => event.type === type)?.sequence ?? Infinity;

  for (const { sequence } of events) {
    const fork = await session.fork(sequence);
    expect((await fork.run("Go on.")).status).toBe("answered");
    const ofFork = lastSent();
    await fork.close();

    // From the second time, this goes back into a branch that was abandoned.
    await session.rewind(sequence);
    expect((await session.run("Go on.")).status).toBe("answered");
    expect(lastSent().split("Go on.")).toHaveLength(2);
    expect(lastSent().includes("First.")).toBe(sequence >= firstOf("input.message"));

    const knowsOfJob = lastSent().includes("Still running, as");
    expect(lastSent().includes("The job's output.")).toBe(knowsOfJob);
    // The job's checkpoint is the event before its end, in the same record.
    if (knowsOfJob && sequence < firstOf("job.ended") - 1)
      expect(ofFork).toContain("stayed with the original");
    else expect(ofFork).toBe(lastSent());
    if (model === MODELS.chat) await expectSound(engine, fork.id);
  }
  await expectSound(engine, "main");
});

test("with no prompt, a turn goes on from any event, and no call runs again", async () => {
  const it = await richSession(MODELS.chat);
  const started = it.data("tool.started").length;
  const answers = async (session: Session) => expect((await session.resume()).status).toBe("answered");
  for (const { sequence } of it.events.slice(1)) {
    const fork = await it.session.fork(sequence);
    await answers(fork);
    await fork.close();
    await it.session.rewind(sequence);
    await answers(it.session);
  }
  expect(it.data("tool.started")).toHaveLength(started);
  expect(await it.audit()).toMatchObject({ findings: [] });
});
