// What goes back to a provider. The strict provider also refuses unpaired calls, repeated or illegal ids,
// blank blocks, and thinking that was altered or comes from another model.
import { describe, expect, test } from "vitest";
import { library, tool } from "../support/library.ts";
import {
  billing,
  call,
  chatChunk,
  finishing,
  MODELS,
  type Request,
  raw,
  say,
  sse,
  streamOf,
  think,
  together,
} from "../support/strict-provider.ts";

const look = tool("look", () => "");

function stepsOf(request: Request | undefined, kind: string) {
  return request?.steps.filter((step) => step.kind === kind);
}

describe.each(Object.values(MODELS))("%s", (model) => {
  test.each(["stop", "length"] as const)(
    "half-written arguments never run, on a finish of %s",
    async (finish) => {
      const half = together(call("write_file", '{"path":"a","content":"hal'), finishing(finish));
      const { create, exists, requests, results } = await library([half, call("look", ""), say("ok")]);
      await (await create({ model, tools: [look] })).run("go");
      expect(exists("a")).toBe(false);
      expect(results()).toEqual([expect.stringMatching(/Nothing was run.*JSON/), "[No output]"]);
      expect(stepsOf(requests[2], "call")).toMatchObject([{ arguments: "{}" }, { arguments: "{}" }]);
    },
  );

  test("a blank or cut reply is not an answer, and the model is told", async () => {
    const { create, requests } = await library([
      together(think("hm"), say(" \n")),
      together(say("The ans"), finishing("length")),
      say("whole"),
    ]);
    expect(await (await create({ model })).run("go")).toMatchObject({ status: "answered", answer: "whole" });
    expect(requests[2]?.userTexts.join()).toMatch(/was empty.*was cut off/);
    expect(stepsOf(requests[2], "assistant")).toMatchObject([{ text: "The ans" }]);
  });

  test.each([
    ["blank_reply", 3, say("")],
    ["cut_reply", 3, together(say("a"), finishing("length"))],
    ["refusal", 1, together(say("no"), finishing("refusal"))],
  ])("a run fails as %s after %d such replies, and resumes", async (reason, times, reply) => {
    const { create } = await library([...Array(times).fill(reply), say("ok")]);
    const session = await create({ model });
    expect(await session.run("go")).toMatchObject({ status: "failed", reason, answer: "" });
    expect(await session.resume()).toMatchObject({ answer: "ok" });
  });

  test("a resumed request is byte-identical on another day, with the tools in another order", async () => {
    const round = together(think("hm"), say("é\u2028😀"), call("a", '{ "n": 1e3 }'), call("b"));
    const scratch = await library((_, n) => (n === 1 ? round : say("ok")));
    const { create, engine, clock, requests, write, data } = scratch;
    const [a, b] = [tool("a", () => "\uFEFFa\0"), tool("b", () => "\ud800")];
    const session = await create({ model, tools: [a, b] });
    await session.run("go");
    await session.close();

    clock.date = new Date("2030-01-02T00:01:00Z");
    write("AGENTS.md", "Instructions that came later.");
    await (await engine.openSession("main", { tools: [b, a] })).run("more");
    // A cache breakpoint marks the last block, so it is the one thing that moves.
    const [before = "", after = ""] = requests
      .slice(1)
      .map(({ raw }) => raw.replaceAll(',"cache_control":{"type":"ephemeral"}', ""));
    const prefix = before.replace(/[\]}]+$/, "");
    expect(after.slice(0, prefix.length)).toBe(prefix);
    expect(data("session.configured")).toEqual([]);
  });
});

test("across changes of provider, ids stay legal and stable, and thinking goes only to its origin", async () => {
  const { create, engine, requests, audit } = await library((request, n) =>
    n % 2 === 1 ? together(think(`by ${request.model}`), call("look"), call("look")) : say("ok"),
  );
  await (await create()).close();
  for (const model of [...Object.values(MODELS), "anthropic/claude-opus-4-6", MODELS.anthropic]) {
    const session = await engine.openSession("main", { model, tools: [look] });
    expect(await session.run("go")).toMatchObject({ answer: "ok" });
    await session.close();
  }
  const afterCalls = requests.filter((_, index) => index % 2 === 1);
  expect(afterCalls.map((request) => stepsOf(request, "thinking")?.length)).toEqual([1, 1, 1, 1, 2]);
  expect(stepsOf(afterCalls[4], "call")).toHaveLength(10);
  expect(stepsOf(afterCalls[4], "call")?.slice(0, 2)).toEqual(stepsOf(afterCalls[0], "call"));
  expect(await audit()).toMatchObject({ ok: true, findings: [] });
});

test("thinking that was cut before its signature does not go back", async () => {
  const unsigned = raw((response, request) => {
    const { content, ending } = streamOf(together(think("hm"), say("so"), finishing("length")), request);
    response.end(
      sse(...content.filter((event) => !JSON.stringify(event).includes("signature_delta")), ...ending),
    );
  });
  const { create, requests } = await library([unsigned, say("ok")]);
  await (await create({ model: MODELS.anthropic })).run("go");
  expect(requests[1]?.steps.map(({ kind }) => kind)).toEqual(["user", "assistant", "user"]);
});

test("calls run though they share index 0, have odd ids or none, object arguments, and a finish of stop", async () => {
  const write = (path: string, id?: string) =>
    chatChunk({
      tool_calls: [{ index: 0, id, function: { name: "write_file", arguments: { path, content: path } } }],
    });
  const reply = (...calls: object[]) =>
    raw((response) => response.end(sse(...calls, chatChunk({}, "stop"), "[DONE]")));
  const { create, engine, read } = await library([
    reply(write("a", "list_dir:0"), write("b", "list_dir:1")),
    reply(write("c")),
    say("ok"),
    say("still ok"),
  ]);
  const session = await create();
  await session.run("go");
  await session.close();
  expect(["a", "b", "c"].map(read)).toEqual(["a", "b", "c"]);
  const moved = await engine.openSession("main", { model: MODELS.anthropic });
  expect(await moved.run("more")).toMatchObject({ answer: "still ok" });
});

test("an image file does not enter history", async () => {
  const { create, write, results } = await library([call("read_file", { path: "wide.png" }), say("ok")]);
  const header = Buffer.from("89504e470d0a1a0a0000000d494844520000232800002328", "hex");
  write("wide.png", Buffer.concat([header, Buffer.alloc(100_000, 0xfe)]));
  await (await create({ model: MODELS.anthropic })).run("go");
  expect(results()).toEqual([expect.stringMatching(/^.{0,300}$/)]);
  expect(results()[0]).toMatch(/binary|not text/);
});

test("a server that cuts the prompt silently gets one warning, which names the shortfall", async () => {
  const cut = billing({ input_tokens: 2051 });
  const { create, data } = await library([
    say("honest"),
    together(call("look"), cut),
    together(say("ok"), cut),
  ]);
  const session = await create({ tools: [look] });
  await session.run("abc ".repeat(20_000));
  expect(data("provider.warning")).toEqual([]);
  await session.run("again");
  expect(data("provider.warning")).toMatchObject([{ kind: "prompt_shortfall", reported_tokens: 2051 }]);
  expect(data("provider.warning")[0]?.estimated_tokens).toBeGreaterThanOrEqual(20_000);
});
