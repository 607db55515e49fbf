import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { openProvider } from "../../engine/adapters/providers/index.ts";
import { KEY_VARIABLES } from "../../engine/base/settings/providers.ts";
import { MODELS, say } from "../support/strict-provider.ts";
import { callPart, connect, failureOf, serve } from "./client.ts";

const LOOPBACK = { ANTHROPIC_BASE_URL: "http://127.0.0.1:1", OPENAI_BASE_URL: "http://127.0.0.1:1/v1" };

function complaint(model: string, env = {}): string {
  try {
    openProvider(model, { ...LOOPBACK, ...env });
  } catch (error) {
    expect(error.code).toBe("bad_input");
    expect(error.message).not.toMatch(/\n|hunter2/);
    return error.message;
  }
  throw new Error(`${model} was accepted`);
}

describe("names and environment", () => {
  test.each(["", "gpt-5", "google/gemini", "anthropic/", "compat/a\nb", "constructor/x"])(
    "%j is not a model",
    (model) => {
      expect(complaint(model)).toContain("write anthropic/NAME");
    },
  );

  test.each([
    [MODELS.anthropic, {}, "ANTHROPIC_API_KEY is not set"],
    [MODELS.responses, { OPENAI_API_KEY: " \n" }, "OPENAI_API_KEY is not set"],
    [MODELS.responses, { OPENAI_API_KEY: "hunter2\nmore" }, "OPENAI_API_KEY holds a line break"],
    [MODELS.chat, { OPENAI_API_KEY: "“hunter2”" }, "outside ASCII"],
    [MODELS.chat, { OPENAI_BASE_URL: "" }, "OPENAI_BASE_URL is not set"],
    [MODELS.chat, { OPENAI_BASE_URL: "localhost:11434/v1" }, "OPENAI_BASE_URL is not an http"],
    [MODELS.chat, { OPENAI_BASE_URL: "http://me:hunter2@" }, "OPENAI_BASE_URL is not an http"],
    [MODELS.chat, { OPENAI_BASE_URL: "http://me:hunter2%@127.0.0.1:1" }, "OPENAI_BASE_URL is not an http"],
    [MODELS.chat, { HTTP_PROXY: "socks5://me:hunter2@127.0.0.1:1" }, "HTTP_PROXY is not an http"],
  ])("%s with %j cannot start", (model, env, message) => {
    expect(complaint(model, env)).toContain(message);
  });

  test.each(["", "/", "/v1", "/v1/"])(
    "ANTHROPIC_BASE_URL may end in %j, and the key is trimmed",
    async (ending) => {
      const { env, requests } = await serve([say("hi")]);
      await connect(MODELS.anthropic, {
        ANTHROPIC_BASE_URL: env.ANTHROPIC_BASE_URL + ending,
        ANTHROPIC_API_KEY: " key\r\n",
      }).round();
      expect(requests).toMatchObject([{ url: "/v1/messages", headers: { "x-api-key": "key" } }]);
    },
  );

  test("compat needs no key, and a base URL keeps its query", async () => {
    const { env, requests } = await serve([say("hi")]);
    await connect(MODELS.chat, { OPENAI_BASE_URL: `${env.OPENAI_BASE_URL}/?api-version=1` }).round();
    expect(requests[0].url).toBe("/v1/chat/completions?api-version=1");
    expect(requests[0].headers).not.toHaveProperty("authorization");
  });

  test("the variables that hold keys are listed", () => {
    expect(KEY_VARIABLES).toEqual([
      "ANTHROPIC_API_KEY",
      "OPENAI_API_KEY",
      "ANTHROPIC_AUTH_TOKEN",
      "ANTHROPIC_CUSTOM_HEADERS",
    ]);
  });
});

describe("script files", () => {
  function script(text: string): string {
    const folder = mkdtempSync(join(tmpdir(), "lawful-script-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, "replies.json"), text);
    return `script/${join(folder, "replies.json")}`;
  }

  test("replies come in order from a file as an editor saves it, until it runs out", async () => {
    const text =
      '\uFEFF[\r\n// look first\r\n{"calls": [{"name": "f", "arguments": {"a": 1}}]},\r\n{"text": "Done."},\r\n]';
    const chat = connect(script(text), {});
    expect((await chat.round()).parts).toEqual([callPart("f", '{"a":1}')]);
    expect((await chat.round()).parts).toEqual([{ type: "text", text: "Done." }]);
    expect(chat.streamed("text")).toBe("Done.");
    expect(failureOf(await chat.send())).toMatchObject({
      kind: "rejected",
      message: expect.stringContaining("add reply 3"),
    });
  });

  test("a cancelled attempt plays nothing", async () => {
    const chat = connect(script('[{"text": "hi"}]'), {});
    expect(failureOf(await chat.send({ signal: AbortSignal.abort() })).kind).toBe("aborted");
    expect(chat.deltas).toEqual([]);
  });

  test.each([
    ["", "is not a script"],
    ['[{"text": }]', "line 1"],
    ['[{"txet": "hi"}]', "txet"],
    ['[{}, {"calls": [{"name": "a.b", "arguments": {}}]}]', "[1].calls[0].name"],
    ['[{"calls": [{"name": "f", "arguments": "{}"}]}]', "[0].calls[0].arguments"],
  ])("%j is refused with its place", (text, message) => {
    expect(complaint(script(text))).toContain(message);
  });

  test("a missing file is named", () => {
    expect(complaint(`${script("[]")}.gone`)).toMatch(/cannot read .*replies\.json\.gone/);
  });
});
