// `lawful acp`, driven by the official SDK's client.
import { Writable } from "node:stream";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";
import { expect, test } from "vitest";
import { DEPLOY, POLICY_FILE } from "../approvals/support.ts";
import { bash } from "../support/commands.ts";
import { isAlive, project, set, until } from "../support/project.ts";
import { call, finishing, MODELS, refuse, say, think, together } from "../support/strict-provider.ts";
import { dyn, fixture } from "../tools/mcp/support.ts";

type Project = Awaited<ReturnType<typeof project>>;

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

const choose = (optionId: string) => ({ outcome: { outcome: "selected", optionId } });
const never = () => new Promise(() => {});

async function editor(it: Project, flags: string[] = [], onPermission: (context) => unknown = never) {
  const started = it.start(["acp", "--model", MODELS.anthropic, ...flags]);
  const [updates, asked] = [[], []];
  const input = new ReadableStream({
    start(controller) {
      started.child.stdout.on("data", (text) => controller.enqueue(Buffer.from(text)));
      started.child.stdout.on("end", () => controller.close());
    },
  });
  const { agent } = client({ name: "test" })
    .onNotification("session/update", ({ params }) => void updates.push({ ...params.update, ...params }))
    .onRequest("session/request_permission", (context) => {
      asked.push(context);
      return onPermission(context);
    })
    .connect(ndJsonStream(Writable.toWeb(started.child.stdin), input));
  const clientInfo = { name: "test-editor", version: "1" };
  expect(await agent.request("initialize", { protocolVersion: 1, clientInfo })).toMatchObject({
    protocolVersion: 1,
  });
  const place = { cwd: it.cwd, mcpServers: [] };
  return {
    ...{ ...started, agent, updates, asked },
    create: async (more = {}) => (await agent.request("session/new", { ...place, ...more })).sessionId,
    load: (sessionId: string, more = {}) => agent.request("session/load", { ...place, sessionId, ...more }),
    prompt: (sessionId: string, prompt: string | object[] = "go") =>
      agent.request("session/prompt", {
        sessionId,
        prompt: typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt,
      }),
    text: (kind = "agent_message_chunk", id?: string) =>
      updates
        .filter(({ sessionUpdate, sessionId }) => sessionUpdate === kind && sessionId === (id ?? sessionId))
        .map(({ content }) => content.text ?? "")
        .join(""),
    /** Each call as the editor now shows it. */
    calls() {
      const calls = new Map();
      for (const update of updates.filter(({ toolCallId }) => toolCallId)) {
        expect(calls.has(update.toolCallId)).toBe(update.sessionUpdate === "tool_call_update");
        calls.set(update.toolCallId, { ...calls.get(update.toolCallId), ...update });
      }
      return [...calls.values()].map(({ sessionUpdate: _kind, update: _update, ...shown }) => shown);
    },
    async quit() {
      started.child.stdin.end();
      const ended = (await started.done).exits(0);
      expect(ended.lines.filter(({ jsonrpc }) => jsonrpc !== "2.0")).toEqual([]);
      return ended;
    },
  };
}

const diffsOf = ({ content }) => content.filter(({ type }) => type === "diff");

test("replies stream, calls have their diffs, and a later editor loads the same history", async () => {
  const SECRET = "q8Zr41LmTx07VbNc";
  const it = await project(
    [
      together(think("Hm."), say("Looking."), call("read_file", { path: "a.txt", offset: 1 })),
      together(
        call("write_file", { path: "b.txt", content: "new\n" }),
        bash(
          "echo three >> a.txt; rm gone.txt; echo API_TOKEN=z9Yx72KpWq15MnBv > .env; printf '\\0' > bin; exit 3",
        ),
      ),
      say("Done."),
      say("Again."),
    ],
    { "a.txt": "one\ntwo\n", "gone.txt": "x\n", ".env": `API_TOKEN=${SECRET}\n` },
  );
  const first = await editor(it);
  const id = await first.create();
  expect(await first.prompt(id, "the task")).toMatchObject({ stopReason: "end_turn" });
  expect([first.text("agent_thought_chunk"), first.text()]).toEqual(["Hm.", "Looking.Done."]);
  const [read, write, command] = first.calls();
  expect(read).toMatchObject({
    kind: "read",
    status: "completed",
    locations: [{ path: it.at("a.txt"), line: 2 }],
  });
  expect(write.kind).toBe("edit");
  expect(diffsOf(write)).toEqual([{ type: "diff", path: it.at("b.txt"), oldText: null, newText: "new\n" }]);
  expect(command).toMatchObject({ kind: "execute", status: "failed", rawOutput: { exit_code: 3 } });
  expect(diffsOf(command)).toMatchObject([
    { path: it.at(".env") },
    { path: it.at("a.txt"), oldText: "one\ntwo\n", newText: "one\ntwo\nthree\n" },
    { path: it.at("gone.txt"), oldText: "x\n", newText: "" },
  ]);
  expect(JSON.stringify(command.content)).toContain("bin (not text");
  expect((await first.quit()).stdout).not.toContain(SECRET);

  const second = await editor(it);
  const { sessions } = await second.agent.request("session/list", { cwd: it.cwd });
  expect(sessions).toMatchObject([{ sessionId: id, title: "the task" }]);
  await expect(second.load(id, { cwd: it.root })).rejects.toThrow(`works in ${it.cwd}`);
  await second.load(id);
  expect([second.text("user_message_chunk"), second.text()]).toEqual(["the task", "Looking.Done."]);
  expect(second.calls()).toEqual(first.calls());
  await second.prompt(id);
  expect(second.text()).toMatch(/Again\.$/);
  expect((await second.quit()).stdout).not.toContain(SECRET);
  expect((await it.lawful("replay", id, "--json")).exits(0).last.ok).toBe(true);
});

test("a question is a permission request, and outlasts the editor", async () => {
  const it = await project([DEPLOY, DEPLOY, say("Done."), DEPLOY, say("Done.")], { "house.ts": POLICY_FILE });
  const first = await editor(it, ["--laws", "house.ts"]);
  const id = await first.create();
  first.prompt(id).catch(() => {});
  await until("it asks", () => first.asked.length > 0);
  expect(JSON.stringify(first.asked[0].params.toolCall.content)).toContain("a person approves a deploy");
  await first.quit();
  expect((await it.lawful("approvals", "--json")).lines).toHaveLength(1);

  const answers = [choose("allow"), choose("deny"), never()];
  const second = await editor(it, ["--laws", "house.ts"], () => answers.shift());
  await second.load(id);
  expect((await second.prompt(id)).stopReason).toBe("end_turn");
  expect(it.read("runs")).toBe("x\n");
  expect(second.calls().map(({ status }) => status)).toEqual(["completed", "failed"]);

  // An answer from elsewhere ends the editor's request.
  const answered = second.prompt(id);
  await until("it asks", () => second.asked.length === 3);
  (await it.lawful("approve", (await it.lawful("approvals", "--json")).last.id)).exits(0);
  expect((await answered).stopReason).toBe("end_turn");
  expect(second.asked[2].signal.aborted).toBe(true);
  await second.quit();
  expect((await it.lawful("show", id, "--json")).data("approval.decided")).toMatchObject([
    { approved: true, by: "test-editor, over ACP" },
    { approved: false },
    { approved: true },
  ]);
});

test("an unanswered question is no success, and a cancel withdraws it", async () => {
  const it = await project([DEPLOY], { "house.ts": POLICY_FILE });
  const answers = [choose("no such option"), never()];
  const zed = await editor(it, ["--laws", "house.ts"], () => answers.shift());
  const sessionId = await zed.create();
  await expect(zed.prompt(sessionId)).rejects.toThrow(/waits for approval_/);
  const again = zed.prompt(sessionId);
  await until("it asks again", () => zed.asked.length === 2);
  await zed.agent.notify("session/cancel", { sessionId });
  expect((await again).stopReason).toBe("cancelled");
  await zed.quit();
  expect([it.exists("runs"), (await it.lawful("approvals", "--json")).lines]).toEqual([false, []]);
});

test("sessions run at once, a cancel stops one, and closing stdin stops the rest", async () => {
  const it = await project((request) => {
    const name = /task (\w+)/.exec(request.raw.slice(request.raw.indexOf('"messages"')))?.[1];
    return name === "quick" ? say("Quick.") : bash(`echo working; echo $$ > ${name}; sleep 600`);
  });
  const zed = await editor(it, set({ checkpoints: false }));
  const [a, b, c] = await Promise.all([zed.create(), zed.create(), zed.create()]);
  const cancelled = zed.prompt(a, "task a");
  zed.prompt(b, "task b").catch(() => {});
  const pids = [await it.pidIn("a"), await it.pidIn("b")];
  await until("output is shown", () =>
    zed.calls().every(({ content }) => JSON.stringify(content).includes("working")),
  );
  await zed.prompt(c, "task quick");
  expect([zed.text(undefined, a), zed.text(undefined, c)]).toEqual(["", "Quick."]);
  await zed.agent.notify("session/cancel", { sessionId: a });
  expect((await cancelled).stopReason).toBe("cancelled");
  expect(pids.map(isAlive)).toEqual([false, true]);
  await zed.quit();
  expect(isAlive(pids[1])).toBe(false);
});

test("each way that a turn ends has its reason, and bad input its cause", async () => {
  const cut = together(say("a"), finishing("length"));
  const it = await project([
    together(say("No."), finishing("refusal")),
    cut,
    cut,
    cut,
    refuse(401),
    ...Array(5).fill(bash("date +%N")),
  ]);
  const zed = await editor(it, set({ maxRounds: 3 }));
  const stop = async () => (await zed.prompt(await zed.create())).stopReason;
  expect([await stop(), await stop()]).toEqual(["refusal", "max_tokens"]);
  await expect(stop()).rejects.toMatchObject({ data: { lawful: { status: "failed" } } });
  expect(await stop()).toBe("max_turn_requests");
  expect(zed.text()).toContain("maxRounds");

  const sessionId = await zed.create();
  await expect(zed.create({ cwd: "here" })).rejects.toThrow("absolute path");
  await expect(zed.create({ cwd: it.at("none") })).rejects.toThrow("directory that exists");
  await expect(zed.prompt(sessionId, " ")).rejects.toThrow("the prompt is empty");
  const hasty = zed.prompt(sessionId);
  await zed.agent.notify("session/cancel", { sessionId });
  expect(await hasty).toMatchObject({ stopReason: "cancelled", _meta: { lawful: { status: "cancelled" } } });
  await zed.agent.request("session/close", { sessionId });
  await expect(zed.prompt(sessionId)).rejects.toThrow(/not found/i);
  await zed.quit();
  expect((await it.lawful("acp", "--set", "maxRound=1")).exits(2).stderr).toContain("maxRounds");
});

test("the editor's servers and resources reach the model, and a tool's logs stay off stdout", async () => {
  const it = await project([together(dyn(), call("noisy")), say("Done.")], {
    "noisy.mjs": `import { defineTool } from "lawful"; import { z } from "zod";
      export const noisy = defineTool({ name: "noisy", description: "Logs.", input: z.object({}),
        execute() { console.log("NOISE"); process.stdout.write("NOISE\\n"); return "ok"; } });`,
  });
  const zed = await editor(it, set({ extensions: ["./noisy.mjs"] }));
  const id = await zed.create({ mcpServers: [{ name: "ide/tools", ...fixture(), env: [] }] });
  await zed.prompt(id, [
    { type: "text", text: "Compare " },
    { type: "resource", resource: { uri: "file:///work/a%20b.ts#L2:3", text: "UNSAVED" } },
    { type: "text", text: " with " },
    { type: "image", mimeType: "image/png", data: PIXEL },
    { type: "resource_link", name: "c.ts", uri: "file:///work/c.ts" },
  ]);
  expect(it.provider.requests[0].raw).toMatch(
    /Compare \[\/work\/a b\.ts#L2:3\] with \[\/work\/c\.ts\].*UNSAVED/,
  );
  expect(it.provider.requests[0].raw).toContain(PIXEL);
  expect(it.results()[0]).toContain("ide-tools/");
  await zed.load(id);
  expect(zed.updates).toContainEqual(
    expect.objectContaining({ content: { type: "image", mimeType: "image/png", data: PIXEL } }),
  );
  expect((await zed.quit()).stderr).toContain("NOISE\nNOISE");
});

test("a subagent's calls are shown under its name, and its words are not", async () => {
  const it = await project(({ raw, results }) => {
    if (!raw.includes('"the task"'))
      return results.length > 0 ? say("Child's words.") : bash("echo 1 > made");
    return raw.includes("tool_result") ? say("Done.") : call("spawn_agent", { prompt: "help", name: "aide" });
  });
  const zed = await editor(it);
  await zed.prompt(await zed.create(), "the task");
  const made = zed.calls().find(({ title }) => title === "[aide] bash echo 1 > made");
  expect(diffsOf(made)).toMatchObject([{ newText: "1\n" }]);
  expect(zed.text()).not.toContain("Child's words.");
  await zed.quit();
});
