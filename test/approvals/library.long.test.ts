// Questions and answers through the library: what an answer covers, and what a question survives.
import { describe, expect, test } from "vitest";
import type { Approval, RunResult } from "../../engine/index.ts";
import { command, happened, policy } from "../../laws/index.ts";
import { after, agents, ROOT_TASK, spawn, subagentProject } from "../subagents/support.ts";
import { gate, library } from "../support/library.ts";
import { until } from "../support/project.ts";
import { call, say } from "../support/strict-provider.ts";
import { DEPLOY, deploys } from "./support.ts";

const laws = [deploys];
const idIn = ({ approvals }: RunResult) => approvals?.[0]?.id ?? "";

async function waiting(settings = {}, script = [DEPLOY, say("Done.")]) {
  const it = await library(script);
  const session = await it.create({ laws, settings });
  const result = await session.run("Deploy.");
  expect([result.status, it.exists("runs")]).toEqual(["waiting", false]);
  return { ...it, session, result, id: idIn(result), inbox: it.engine.approvals };
}

describe("an answer", () => {
  test("runs the call that was shown once, and the journal says who gave it and why", async () => {
    const it = await waiting();
    expect(await it.inbox.list("main")).toMatchObject([
      {
        id: it.id,
        says: deploys.says,
        cwd: it.cwd,
        tool_call: { name: "bash", arguments: { command: "echo x >> runs; touch deployed" } },
      },
    ]);
    expect((await it.session.resume()).status).toBe("waiting");
    await it.inbox.approve(it.id.slice(0, 15), { by: "ops", reason: "checked" });
    await expect(it.inbox.deny(it.id)).rejects.toThrow("was approved already, by ops");
    expect(await it.inbox.list()).toEqual([]);

    expect((await it.session.resume()).status).toBe("answered");
    expect(it.read("runs")).toBe("x\n");
    expect(it.data("approval.decided")).toMatchObject([
      { id: it.id, approved: true, by: "ops", reason: "checked" },
    ]);
    await expect(it.inbox.approve(it.id)).rejects.toThrow("no question");
    expect((await it.audit()).findings).toEqual([]);
  });

  test("covers no later call with the same arguments, and grants no new rounds", async () => {
    const it = await waiting({ maxRounds: 2 }, [DEPLOY, DEPLOY]);
    await it.inbox.approve(it.id);
    const second = await it.session.resume();
    expect([second.status, it.read("runs")]).toEqual(["waiting", "x\n"]);
    await it.inbox.deny(idIn(second));
    expect(await it.session.resume()).toMatchObject({ status: "limit", reason: "max_rounds" });
  });

  test("does not start the call when a session is only opened, or cancelled", async () => {
    const it = await waiting();
    await it.session.close();
    await it.inbox.approve(it.id);
    await (await it.engine.openSession("main", { laws })).cancel();
    expect([
      it.exists("runs"),
      it.data("approval.withdrawn").length,
      it.data("turn.cancelled").length,
    ]).toEqual([false, 1, 1]);
  });

  test("that is badly formed is refused, and the question stays", async () => {
    const it = await waiting();
    await expect(it.inbox.approve(it.id, { reasons: "x" })).rejects.toThrow('the nearest is "reason"');
    await expect(it.inbox.approve(it.id, { reason: "x".repeat(5000) })).rejects.toThrow("at most 4000");
    for (const id of ["", "approval_", "%", "a\0"])
      await expect(it.inbox.approve(id)).rejects.toThrow("no question");
    expect(await it.inbox.get(it.id)).toMatchObject({ id: it.id });
  });
});

describe("a question", () => {
  test("expires by the wall clock, also while no process has the session", async () => {
    const it = await waiting({ approvalTimeoutMs: 60_000 });
    await it.session.close();
    it.clock.date = new Date(it.clock.date.getTime() + 60_000);
    expect(await it.inbox.list()).toEqual([]);
    await expect(it.inbox.approve(it.id)).rejects.toThrow("has expired");
    await (await it.engine.openSession("main", { laws })).resume();
    expect([it.exists("runs"), it.results()[0]]).toEqual([
      false,
      expect.stringContaining("nobody answered in time"),
    ]);
  });

  test("keeps an answer that came in time, however late the session is resumed", async () => {
    const it = await waiting({ approvalTimeoutMs: 60_000, timeoutMs: 1000 });
    await it.inbox.approve(it.id);
    it.clock.date = new Date(it.clock.date.getTime() + 120_000);
    it.clock.advance(120_000);
    expect([(await it.session.resume()).status, it.read("runs")]).toEqual(["answered", "x\n"]);
  });

  test("ends with a rewind, and a fork gets no approval", async () => {
    const it = await waiting({}, [DEPLOY, say("Fork."), say("Rewound.")]);
    const asked = it.events.find(({ type }) => type === "approval.requested")?.sequence ?? 0;
    await it.inbox.approve(it.id);
    expect((await (await it.session.fork(asked)).resume()).answer).toBe("Fork.");
    await it.session.rewind(asked);
    expect((await it.session.resume()).answer).toBe("Rewound.");
    expect([it.exists("runs"), await it.inbox.list()]).toEqual([false, []]);
  });

  test("goes with its session", async () => {
    const it = await waiting();
    await it.session.close();
    await it.engine.deleteSession("main");
    expect(await it.inbox.list()).toEqual([]);
  });

  test("gives a job its wait first, and the model later hears that the job was stopped", async () => {
    const it = await library([call("bash", { command: "sleep 600" }), DEPLOY, say("Done.")]);
    const session = await it.create({ laws, settings: { toolBlockingBudgetMs: 100, jobWaitMs: 5000 } });
    const running = session.run("Deploy.");
    await it.seen("tool.started");
    it.clock.advance(100);
    await it.seen("turn.blocked");
    expect(it.data("turn.suspended")).toEqual([]);
    it.clock.advance(5000);
    const id = idIn(await running);
    await session.close();
    await it.engine.approvals.approve(id);
    await (await it.engine.openSession("main", { laws })).resume();
    expect(it.requests.at(-1)?.userTexts.join()).toMatch(/sleep 600\) was stopped/);
  });
});

describe("onApproval", () => {
  test("answers within one run", async () => {
    const it = await library([DEPLOY, DEPLOY, say("Done.")]);
    const answers = [{ approved: true }, { approved: false, reason: "once is enough" }];
    const session = await it.create({ laws, onApproval: async () => answers.shift() });
    expect([(await session.run("Deploy.")).status, it.read("runs")]).toEqual(["answered", "x\n"]);
    expect(it.results()[1]).toContain("once is enough");
  });

  test("is aborted by an answer from elsewhere, which counts instead", async () => {
    const it = await library([DEPLOY, say("Done.")]);
    const asked = gate<Approval>();
    let wasAborted = false;
    const onApproval = async (approval: Approval, { signal }: { signal: AbortSignal }) => {
      asked.open(approval);
      await new Promise((resolve) => signal.addEventListener("abort", resolve));
      wasAborted = true;
      return { approved: true };
    };
    const running = (await it.create({ laws, onApproval })).run("Deploy.");
    await it.engine.approvals.deny((await asked.opened).id);
    expect([(await running).status, wasAborted, it.exists("runs")]).toEqual(["answered", true, false]);
  });

  test.each([
    ["throws", () => Promise.reject(new Error("chat is down")), "chat is down"],
    ["returns no answer object", () => "yes", "an answer must be"],
  ])("approves nothing if it %s", async (_, onApproval, message) => {
    const it = await library([DEPLOY]);
    await expect((await it.create({ laws, onApproval })).run("Deploy.")).rejects.toThrow(message);
    expect([it.exists("runs"), (await it.engine.approvals.list()).length]).toEqual([false, 1]);
  });
});

describe("a subagent's question", () => {
  const tree = () =>
    subagentProject({
      [ROOT_TASK]: [spawn("middle"), spawn("sibling"), agents("collect"), say("All done.")],
      middle: [spawn("leaf"), agents("collect"), say("Middle done.")],
      leaf: [DEPLOY, say("Leaf done.")],
      sibling: [call("bash", { command: "touch sibling" }), say("Sibling done.")],
    });

  test("climbs to the root while its sibling finishes, and survives a close", async () => {
    const it = await tree();
    const session = await it.create({ laws });
    const result = await session.run(ROOT_TASK);
    expect([result.status, it.exists("sibling"), it.statuses()]).toEqual(["waiting", true, ["answered"]]);
    await session.close();
    const [{ id, root_session_id, session_id }] = await it.engine.approvals.list("main");
    expect([id, root_session_id, session_id === session.id]).toEqual([idIn(result), session.id, false]);

    const unanswered = await it.engine.openSession("main", { laws });
    expect(idIn(await unanswered.resume())).toBe(id);
    await unanswered.close();
    await it.engine.approvals.approve(id);
    const reopened = await it.engine.openSession("main", { laws });
    expect([(await reopened.resume()).answer, it.read("runs")]).toEqual(["All done.", "x\n"]);
    // Nobody polled while it waited.
    expect([it.asked(ROOT_TASK).length, it.asked("middle").length]).toEqual([4, 3]);
    expect(it.told().at(-1)).toContain("Middle done.");
    await reopened.close();
    await it.allReplayClean();
  });

  test("reaches the root's onApproval, and no timer runs out meanwhile", async () => {
    const it = await tree();
    const onApproval = async () => {
      await it.seen("turn.suspended");
      it.clock.advance(10_000_000);
      return { approved: true };
    };
    const result = await it.run({ laws, onApproval, settings: { timeoutMs: 1000 } });
    expect([result.answer, it.read("runs"), it.statuses()]).toEqual([
      "All done.",
      "x\n",
      ["answered", "answered"],
    ]);
  });

  test("is withdrawn when the root is cancelled, also after a close", async () => {
    const it = await tree();
    const session = await it.create({ laws });
    await session.run(ROOT_TASK);
    await session.close();
    await (await it.engine.openSession("main", { laws })).cancel();
    expect([await it.engine.approvals.list(), it.statuses()]).toEqual([[], ["answered", "cancelled"]]);
  });

  test("is judged again when its answer arrives, by what the tree has done since", async () => {
    const frozen = policy({
      says: "no deploy in a freeze",
      deny: command("touch deployed"),
      when: happened(command("touch freeze")),
    });
    const it = await subagentProject({
      [ROOT_TASK]: [
        spawn("leaf"),
        after(() => it.data("child.asking").length, call("bash", { command: "touch freeze" })),
        say("Done."),
      ],
      leaf: [DEPLOY, say("Leaf done.")],
    });
    const onApproval = () =>
      until("the freeze starts", () => it.exists("freeze")).then(() => ({ approved: true }));
    await it.run({ laws: [deploys, frozen], onApproval });
    expect([it.exists("runs"), it.told("leaf")[0]]).toEqual([
      false,
      expect.stringContaining("no deploy in a freeze"),
    ]);
  });
});
