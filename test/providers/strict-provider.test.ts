// The other tests lean on the strict provider's refusals, so each of them is shown to happen.
import { describe, expect, onTestFinished, test } from "vitest";
import { call, MODELS, say, startProvider, think, together } from "../support/strict-provider.ts";
import {
  ALL_MODELS,
  callId,
  callPart,
  connect,
  encode,
  failureOf,
  headFor,
  roundOf,
  user,
} from "./client.ts";

/** Spoils the second request of a sound conversation, and gives the server's complaint. */
async function complaint(model: string, { entries = (history) => history, text = (body) => body }) {
  const server = await startProvider([together(think("Hm."), call("read_file", { path: "a" })), say("ok")]);
  onTestFinished(() => server.close());
  const chat = connect(model, server.env);
  await chat.round();
  const body = text(encode(headFor(model), entries(chat.history)).join(""));
  expect(failureOf(await chat.send({ body: [Buffer.from(body)] })).status).toBe(400);
  expect(server.violations).toHaveLength(1);
  return server.violations[0];
}

const replace = (from: string | RegExp, to: string) => ({ text: (body: string) => body.replace(from, to) });

describe.each(ALL_MODELS)("%s", (model) => {
  const stray = { role: "results", results: [{ callId: callId(7), text: "x", isError: false }] };

  test.each([
    ["call without a result", { entries: ([first, reply]) => [first, reply, user("well?")] }],
    [
      "call without a result",
      { entries: ([first, reply, results]) => [first, reply, user("well?"), results] },
    ],
    ["result without a call", { entries: (history) => [...history, stray] }],
    ["duplicate call id", { entries: (history) => [...history, ...history.slice(1)] }],
    ["invalid arguments", { entries: ([first]) => [first, ...roundOf(model, [callPart("f", "[]")])] }],
    ["illegal call id", replace(/"(call_)?id":"/, "$&list_dir:")],
    ["illegal tool name", replace("read_file", "read.file")],
    ["blank user text", replace("hello", " ")],
    ["blank result text", replace(/result of .*?}/, "")],
    ["ill-formed string", replace("hello", "\\ud83d")],
    ["NUL in a string", replace("hello", "\\u0000")],
    ["altered or foreign thinking", replace("Hm.", "Hm!")],
    ["altered or foreign thinking", replace('"model":"', '"model":"other-')],
  ])("%s (%#)", async (violation, spoil) => {
    expect(await complaint(model, spoil)).toContain(violation);
  });
});

test("half-written arguments are refused", async () => {
  const entries = ([first]) => [first, ...roundOf(MODELS.chat, [callPart("f", '{"path":"hal')])];
  expect(await complaint(MODELS.chat, { entries })).toContain("invalid arguments");
});

test("a fifth cache breakpoint is refused", async () => {
  const marked = '{"type":"text","text":"x","cache_control":{"type":"ephemeral"}},';
  expect(await complaint(MODELS.anthropic, replace('"system":[', `$&${marked.repeat(3)}`))).toContain(
    "breakpoints",
  );
});

test("a request beyond the script is a violation", async () => {
  const server = await startProvider([]);
  onTestFinished(() => server.close());
  await connect(MODELS.chat, server.env).send();
  expect(server.violations).toEqual(["Error: the script has no reply 1"]);
});
