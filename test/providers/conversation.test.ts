import { describe, expect, test } from "vitest";
import {
  billing,
  call,
  finishing,
  KEY,
  MODELS,
  raw,
  say,
  sse,
  streamOf,
  think,
  together,
} from "../support/strict-provider.ts";
import { ALL_MODELS, callPart, connect, replyOf, roundOf, serve, talk, user } from "./client.ts";

describe.each(ALL_MODELS)("%s", (model) => {
  test("thinking, text and parallel calls stream in, and go back with their results", async () => {
    const calls = [call("read_file", { path: "a" }), call("read_file", { path: "b" })];
    const chat = await talk(model, [together(think("Two files."), say("Reading."), ...calls), say("Done.")]);

    expect((await chat.round()).parts).toEqual([
      { type: "thinking", text: "Two files.", opaque: expect.any(String) },
      { type: "text", text: "Reading." },
      callPart("read_file", '{"path":"a"}'),
      callPart("read_file", '{"path":"b"}'),
    ]);
    expect([chat.streamed("thinking"), chat.streamed("text")]).toEqual(["Two files.", "Reading."]);
    expect(await chat.round()).toMatchObject({ finish: "stop", parts: [{ type: "text", text: "Done." }] });

    const second = chat.requests[1];
    expect(second).toMatchObject({ system: "Be brief.", tools: ["read_file"], userTexts: ["hello"] });
    expect(second.steps.map(({ kind }) => kind).join(" ")).toBe(
      "user thinking assistant call call result result",
    );
    expect(second.results).toEqual(['result of {"path":"a"}', 'result of {"path":"b"}']);
    expect(second.headers["x-api-key"] ?? second.headers.authorization).toContain(KEY);
  });

  test("the four kinds of usage come out disjoint", async () => {
    const usage = { input_tokens: 7, output_tokens: 20, cache_read_tokens: 300, cache_creation_tokens: 4000 };
    const chat = await talk(model, [together(say("hi"), billing(usage))]);
    expect((await chat.round()).usage).toEqual(usage);
  });

  test.each(["length", "refusal"] as const)("a reply that ends for %s says so", async (finish) => {
    const chat = await talk(model, [together(say("well"), finishing(finish))]);
    expect((await chat.round()).finish).toBe(finish);
  });

  test("a server that reuses a call id every round gets unique, stable ones back", async () => {
    const chat = await talk(model, () => call("read_file"));
    for (let round = 0; round < 4; round++) await chat.round();
    const ids = chat.requests.map(({ steps }) =>
      steps.flatMap((step) => (step.kind === "call" ? [step.id] : [])),
    );
    expect(new Set(ids[3]).size).toBe(3);
    expect(ids[3].slice(0, 2)).toEqual(ids[2]);
  });

  test.each(["stop", "length"] as const)("half-written arguments are not repaired (%s)", async (finish) => {
    const half = '{"path":"a","content":"hal';
    const chat = await talk(model, [together(call("write_file", half), finishing(finish))]);
    expect(replyOf(await chat.send()).parts).toEqual([callPart("write_file", half)]);
  });

  test("empty arguments are a call, unless the output limit cut the reply", async () => {
    const cut = together(call("read_file", { path: "a" }), call("jobs", ""), finishing("length"));
    const chat = await talk(model, [call("jobs", ""), cut]);
    expect(replyOf(await chat.send()).parts).toEqual([callPart("jobs", "")]);
    expect(replyOf(await chat.send()).parts).toEqual([callPart("read_file", '{"path":"a"}')]);
  });

  test("an illegal tool name does not spoil later requests", async () => {
    const chat = await talk(model, [together(call("a.b/c"), call("x".repeat(99)), call("")), say("ok")]);
    const { parts } = await chat.round();
    expect(parts).toEqual(["a_b_c", "x".repeat(64), "unnamed"].map((name) => callPart(name, "{}")));
    await chat.round();
  });

  test("blank text neither comes in nor goes out", async () => {
    const chat = await talk(model, [say(" \n"), say("ok")]);
    expect(replyOf(await chat.send()).parts).toEqual([]);
    chat.history.push(...roundOf(model, [{ type: "text", text: "\n\n" }, callPart("read_file", "{}")]));
    await chat.round();
    expect(chat.requests[1].steps.map(({ kind }) => kind)).toEqual(["user", "call", "result"]);
  });

  test("NUL and half a surrogate pair are replaced wherever they are, and nothing else is", async () => {
    const chat = await talk(model, [say("ok")], { system: "a\0b" });
    chat.history[0] = user("cut \ud83d, whole 😀, written out \\u0000");
    const args = String.raw`{"\u0000":"\uD83D \ud83d\ude00 \\ud83d"}`;
    chat.history.push(...roundOf(model, [callPart("read_file", args)]));
    await chat.send({ note: "\udc00\0" });

    const [{ system, userTexts, steps }] = chat.requests;
    expect(system).toBe("a�b");
    expect(userTexts).toEqual(["cut �, whole 😀, written out \\u0000", "��"]);
    const sent = steps.flatMap((step) => (step.kind === "call" ? [JSON.parse(step.arguments)] : []));
    expect(sent).toEqual([{ "�": "� 😀 \\ud83d" }]);
  });

  test("characters split between events and between chunks arrive whole", async () => {
    const byteByByte = raw(async (response, request) => {
      const { content, ending } = streamOf(say("你😀好"), request);
      for (const byte of Buffer.from(sse(...content, ...ending).replaceAll("\n", "\r\n"))) {
        await new Promise((written) => response.write(Buffer.of(byte), written));
      }
      response.end();
    });
    const chat = await talk(model, [byteByByte]);
    expect((await chat.round()).parts).toEqual([{ type: "text", text: "你😀好" }]);
    expect(chat.deltas.map(({ text }) => text)).toEqual(["你", "😀好"]);
  });

  test("user messages may follow each other and a tool's result; a note comes last and only once", async () => {
    const chat = await talk(model, [call("read_file"), say("a"), say("b")]);
    await chat.round();
    chat.history.push(user("one"), user("two"));
    await chat.send({ note: "a job runs" });
    await chat.send();
    const said = chat.requests.map(({ userTexts }) => userTexts.join("\n\n"));
    expect(said).toEqual(["hello", "hello\n\none\n\ntwo\n\na job runs", "hello\n\none\n\ntwo"]);
  });

  test("a request needs neither tools nor a system prompt", async () => {
    const chat = await talk(model, [say("ok")], { system: "", tools: [] });
    await chat.round();
    expect(chat.requests[0].raw).not.toMatch(/tools|system|instructions/);
  });

  test.each([...ALL_MODELS.filter((other) => other !== model), `${model}-mini`])(
    "after a change to %s in mid-turn, the calls go on and the thinking stays behind",
    async (other) => {
      const server = await serve([together(think("Mine."), call("read_file")), say("ok")]);
      const before = connect(model, server.env);
      await before.round();
      const after = connect(other, server.env, { thinking: "low" });
      after.history.push(...before.history.slice(1));
      await after.round();
      expect(server.requests[1].steps.map(({ kind }) => kind)).toEqual(["user", "call", "result"]);
    },
  );

  test("thinking that cannot go back exactly does not go back", async () => {
    const chat = await talk(model, [together(think("a\0b"), call("read_file")), say("ok")]);
    await chat.round();
    await chat.round();
    expect(chat.requests[1].steps.map(({ kind }) => kind)).toEqual(["user", "call", "result"]);
  });
});

test.each([MODELS.anthropic, MODELS.responses])("%s gets no thinking that led to nothing", async (model) => {
  const chat = await talk(model, [together(think("Hm."), say("So")), say("ok")]);
  const { parts } = replyOf(await chat.send());
  chat.history.push(...roundOf(model, parts.toReversed()), user("go on"));
  await chat.round();
  expect(chat.requests[1].steps.map(({ kind }) => kind)).toEqual(["user", "assistant", "user"]);
});
