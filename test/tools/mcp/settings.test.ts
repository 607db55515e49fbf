// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings name variables this way

import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { layerOfFlags, mergeLayers } from "../../../engine/base/settings/layers.ts";
import { bash } from "../../support/commands.ts";
import { library, tool } from "../../support/library.ts";
import { KEY, say, together } from "../../support/strict-provider.ts";
import { dyn, fixture, has, httpServer, like } from "./support.ts";

test("secrets stay out of the journal, last over resume and fork, and go with delete and import", async () => {
  const it = await library([
    together(dyn("s/env"), bash('echo "${#GH_TOKEN} $GH_TOKEN"')),
    say("One."),
    dyn("s/env"),
    say("Two."),
  ]);
  const secrets = [
    "literal-api-key-value",
    "token-from-the-variable",
    "header-value",
    "in-query",
    "db-password-value",
  ];
  Object.assign(it.env, { GH_TOKEN: secrets[1], UNRELATED: "unrelated" });
  const env = { API_KEY: secrets[0], GH: "${GH_TOKEN}", MODE: "plain" };
  const mcpServers = {
    s: { ...fixture("plain", `db://me:${secrets[4]}@db`), env },
    h: {
      url: `${(await httpServer()).url}/?q=${secrets[3]}`,
      headers: { A: secrets[2], B: "Bearer ${GH_TOKEN}" },
    },
  };
  const main = await it.create({
    settings: { mcpServers, writableFolders: [it.root], passEnv: ["GH_TOKEN"] },
  });
  await main.run("go");
  await main.close();
  const [seen, echoed] = it.results();
  expect(JSON.parse(seen)).toMatchObject({
    API_KEY: has("[key hidden]"),
    GH: has("[key hidden]"),
    MODE: "plain",
    cwd: it.cwd,
  });
  expect(seen).not.toMatch(/UNRELATED|OPENAI|ANTHROPIC/);
  expect(echoed).toMatch(/^23 \[key hidden\]/);
  expect(it.data("session.created")[0].settings).toMatchObject({
    mcpServers: {
      s: { env: { GH: "${GH_TOKEN}", MODE: like(/^\$\{secret:/) } },
      h: { headers: { B: "Bearer ${GH_TOKEN}" } },
    },
  });

  const holders = () =>
    fs
      .readdirSync(it.home, { recursive: true, encoding: "utf8" })
      .map((name) => path.join(it.home, name))
      .filter((file) => fs.statSync(file).isFile() && !/journal\.db|lock$/.test(file))
      .filter((file) => secrets.some((secret) => it.read(file).includes(secret)));
  expect(holders().map((file) => fs.statSync(file).mode & 0o777)).toEqual([0o600]);
  const exported = (await it.lawful("export", "main")).exits(0).stdout;
  const recorded = exported + JSON.stringify(it.events);
  expect(secrets.filter((secret) => recorded.includes(secret))).toEqual([]);

  const again = await it.engine.openSession("main", { settings: { mcpServers } });
  expect(it.data("session.configured")).toEqual([]);
  const fork = await again.fork(1);
  await Promise.all([again.close(), fork.close()]);
  await it.engine.deleteSession("main");
  const branch = await it.engine.openSession(fork.id);
  await branch.run("more");
  await branch.close();
  expect(JSON.parse(it.results()[0])).toMatchObject({ API_KEY: has("[key hidden]"), MODE: "plain" });

  fs.rmSync(holders()[0]);
  await expect(it.engine.openSession(fork.id)).rejects.toThrow(
    /no longer in the session's folder; give it again/,
  );
  await (await it.engine.openSession(fork.id, { settings: { mcpServers } })).close();
  await it.engine.deleteSession(fork.id);
  expect(holders()).toEqual([]);

  it.write("run.jsonl", exported);
  const imported = (await it.lawful("import", "run.jsonl", "--json")).exits(0).last;
  expect(imported.dropped_settings).toEqual(["mcpServers", "writableFolders", "passEnv"]);
});

describe("the setting", () => {
  test("is refused with a cause, and with none of its values", async () => {
    const it = await library();
    const url = "http://127.0.0.1:1/?k=SECRET";
    const cases: [unknown, RegExp][] = [
      ["SECRET", /mcpServers must be an object/],
      [{ s: url }, /mcpServers.s must be an object with command or url/],
      [{ s: { command: "x", env: ["K=SECRET"] } }, /s.env must be an object/],
      [{ s: { url, headers: { "Authorization: SECRET": "" } } }, /s.headers must be an object/],
      [{ s: { url, headers: { A: "SECRET\nB" } } }, /headers.A holds a line break/],
      [{ s: { url, header: { A: "SECRET" } } }, /the nearest is "headers"/],
      [{ s: { url: "ftp:SECRET" } }, /not an http or https URL/],
      [{ s: { url, type: "sse" } }, /"sse" transport is not supported/],
      [{ s: { url, command: "x" } }, /mixes two kinds/],
      [{ s: { env: { K: "SECRET" } } }, /no command and no url/],
      [{ s: { command: "x", args: ["${ABSENT}"] } }, /needs the variable ABSENT; set it/],
      [{ s: { command: "x", env: { K: KEY } } }, /provider's key/],
      [{ remote: { url } }, /reserved/],
      [{ "a/b": { url } }, /no \/ or \*/],
    ];
    for (const [mcpServers, message] of cases) {
      const error = await it.create({ settings: { mcpServers } as object }).catch((thrown) => thrown);
      expect(error).toMatchObject({ code: "bad_input", message: like(message) });
      expect(error.message).not.toMatch(/SECRET|sk-/);
    }
    expect(() => layerOfFlags([`{"mcpServers": {"s": {"url": "${url}"}}}`])).toThrow(/mcpServers…"$/);

    const settings = { mcpServers: { s: fixture() } };
    await expect(it.create({ settings, tools: [tool("dyn", () => "")] })).rejects.toThrow(
      /built-in tool "dyn"/,
    );
    it.write(".lawful/settings.json", JSON.stringify(settings));
    await expect(it.create()).rejects.toThrow(/a project may not set "mcpServers"/);
    expect(it.exists(it.home)).toBe(false);
  });

  test("keeps a server's headers only for its own origin", () => {
    const headers = { Authorization: "made-up" };
    const moved = (url: string) =>
      mergeLayers(
        { mcpServers: { s: { url: "http://127.0.0.1:1/a", headers } } },
        { mcpServers: { s: { url } } },
      ).mcpServers;
    expect(moved("http://127.0.0.1:1/b")).toEqual({ s: { url: "http://127.0.0.1:1/b", headers } });
    expect(moved("http://127.0.0.1:2/a")).toEqual({ s: { url: "http://127.0.0.1:2/a" } });
  });

  test("merges by key, unless a server changes its kind", () => {
    const server = { type: "stdio", command: "x", env: { A: "1" } };
    const flags = [
      "mcpServers.a.env.B=two",
      "mcpServers.b.url=http://127.0.0.1",
      "mcpServers.c.disabled=true",
    ];
    expect(
      mergeLayers({ mcpServers: { a: server, b: server, c: server } }, layerOfFlags(flags)).mcpServers,
    ).toEqual({
      a: { ...server, env: { A: "1", B: "two" } },
      b: { url: "http://127.0.0.1" },
      c: { ...server, disabled: true },
    });
  });
});
