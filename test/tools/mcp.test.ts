// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings name variables this way
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { layerOfFlags, merged } from "../../engine/settings/layers.ts";
import { dyn as dynTool } from "../../engine/tools/dyn.ts";
import { bash } from "../support/commands.ts";
import { library, tool } from "../support/library.ts";
import { follow, isAlive, project, ROOT, set, until } from "../support/project.ts";
import { call, KEY, MODELS, say, together } from "../support/strict-provider.ts";
import { afterDyn, dyn, fixture, httpServer, streaming } from "./mcp/support.ts";

const has = (text: string) => expect.stringContaining(text);
const like = (pattern: RegExp) => expect.stringMatching(pattern);
const toolsIn = (listing: string) =>
  listing
    .split("\n")
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));

test("the reference servers work over stdio and HTTP, and the journal replays", async () => {
  const reference = (name: string, argument: string) => ({
    command: process.execPath,
    args: [path.join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), argument],
  });
  const web = follow(spawn(process.execPath, [path.join(ROOT, "test/tools/mcp/everything-http.mjs")]));
  await until("it listens", () => /port \d+\./.test(web.seen.stdout));
  const url = `http://127.0.0.1:${/port (\d+)/.exec(web.seen.stdout)?.[1]}/mcp`;

  const it = await afterDyn(
    [
      dyn(),
      dyn("all/get-sum", { a: 2, b: 3 }),
      dyn("web/echo", { message: "café" }),
      dyn("web/get-tiny-image"),
      dyn("files/write_file", { path: "note.txt", content: "hello" }),
      dyn("all/get-sum", { a: "two" }),
    ],
    {
      mcpServers: {
        web: { type: "http", url },
        files: reference("filesystem", "."),
        all: reference("everything", "stdio"),
      },
    },
  );
  const names = toolsIn(it.told[0]).map(({ name }) => name);
  expect(names).toEqual(names.toSorted());
  expect(toolsIn(it.told[0]).find(({ name }) => name === "web/echo")).toMatchObject({
    description: like(/echo/i),
    inputSchema: { required: ["message"] },
  });
  expect(it.told.slice(1, 4)).toEqual([has("is 5"), "Echo: café", has("[Image: image/png, 20x20")]);
  expect(it.read("note.txt")).toBe("hello");
  expect(it.statuses).toEqual([...Array(5).fill("finished"), "failed"]);
  expect(it.data("tool.started")).toHaveLength(6);
  await it.session.close();
  await until("the server hears of the end", () => /termination request/.test(web.seen.stdout));
  expect(await it.audit()).toMatchObject({ ok: true, findings: [] });
});

describe("a server on stdio", () => {
  test("has 1 MiB of stderr drained, fails a call that it exits in or overfills, and starts again", async () => {
    const hello = dyn("s/echo", { value: "hello" });
    const it = await afterDyn([hello, dyn("s/exit"), dyn("s/echo", { value: "x", times: 2 ** 24 }), hello], {
      mcpServers: { s: fixture("noisy"), unused: fixture("unused") },
    });
    expect(it.told).toEqual([
      "hello",
      like(/exited with code 3.*not repeated.*last words/),
      has("more than 16 MiB"),
      "hello",
    ]);
    expect(it.read("noisy.log").match(/call exit/g)).toHaveLength(1);
    expect(it.read("noisy.log").match(/initialize\n/g)).toHaveLength(3);
    expect(it.exists("unused.log")).toBe(false);
  });

  test("that pages for ever, has odd tools or does not start costs the others nothing", async () => {
    const mcpServers = {
      ...Object.fromEntries(["circling", "endless", "odd", "many"].map((mode) => [mode, fixture(mode)])),
      broken: { ...fixture("broken"), env: { LOGIN: "hunter2" } },
      missing: { command: "./absent" },
      off: { ...fixture(), disabled: true },
    };
    const it = await afterDyn(
      [dyn(), dyn("odd/"), dyn("odd/a.b/c"), dyn("many/t19*"), dyn("odd/a.b/d"), dyn("secnd"), dyn("off/")],
      { mcpServers },
    );
    const [all, odd, reached, some, ...wrong] = it.told;
    expect(all.split("\n").slice(0, 7)).toEqual([
      like(/^broken\/ is not available.*exited with code 1.*cannot log in with \[hidden\]/),
      like(/^circling\/ has 2 tools; its pages go round/),
      like(/^endless\/ has 100 tools; only its first 100 pages/),
      like(/^many\/ has 2000 tools; .*cut/),
      like(/^missing\/ is not available.*absent was not found/),
      "odd/ has 2 tools; 2 malformed tools left out",
      like(/^Not all fits/),
    ]);
    expect(toolsIn(odd)).toMatchObject([{ name: "odd/a.b/c" }, { name: "odd/bad", inputSchema: null }]);
    expect(reached).toBe("reached");
    expect(toolsIn(some)).toHaveLength(111);
    expect(toolsIn(some)[0]).toMatchObject({ name: "many/t19", inputSchema: { type: "object" } });
    expect(Buffer.byteLength(some)).toBeLessThanOrEqual(51_200);
    expect(wrong).toEqual([
      has("names are: odd/a.b/c"),
      has("names are: circling/second"),
      has("No server matches"),
    ]);
  });

  test("has every kind of result reported, within the output window", async () => {
    const give = (result: unknown) => dyn("s/give", { result });
    const others = [
      { type: "audio", mimeType: "audio/wav", data: "AAAA" },
      { type: "resource_link", name: "notes", uri: "x:1" },
      { type: "resource", resource: { uri: "x:2", text: "inside" } },
      { type: "hologram" },
    ];
    const it = await afterDyn(
      [
        give({ content: [], structuredContent: { n: 1 } }),
        give({ content: [{ type: "text", text: "no luck" }], isError: true }),
        give({ content: others }),
        give(null),
        dyn("s/images"),
        dyn("s/echo", { value: "line\n", times: 5000 }),
      ],
      { mcpServers: { s: fixture() } },
    );
    expect(it.told.slice(0, 5)).toEqual([
      '{"n":1}',
      like(/^no luck\n.*Error/s),
      like(/audio\/wav, 3 bytes.*notes: x:1.*x:2\]\ninside.*unknown kind/s),
      has("answer is malformed"),
      like(/Image: image\/png, 1x1.*no PNG.*damaged/s),
    ]);
    expect(it.statuses).toEqual(["finished", "failed", "finished", "failed", "finished", "finished"]);
    const [images, long] = it.data("tool.completed").slice(4);
    expect(images.images).toMatchObject([{ media_type: "image/png", width: 1 }]);
    expect(it.told[5].match(/^line$/gm)).toHaveLength(2000);
    expect(fs.statSync(String(long.output?.artifact)).size).toBe(25_000);
  });

  test("has a slow call go on as a job, is told to cancel it, and ends with the session", async () => {
    const it = await library([
      together(dyn("s/breed"), dyn("s/hang")),
      call("jobs", { action: "list" }),
      say("Done."),
    ]);
    const session = await it.create({ settings: { mcpServers: { s: fixture() }, killGraceMs: 50 } });
    const running = session.run("go");
    await until("it is called", () => it.exists("plain.log") && /hang/.test(it.read("plain.log")));
    it.clock.advance(30_000);
    await until("the model has answered", () => it.requests.length === 3);
    expect(it.data("tool.completed")[1].status).toBe("detached");

    await Promise.all([session.close(), running]);
    expect(it.data("job.ended")).toMatchObject([{ status: "cancelled" }]);
    expect(it.read("plain.log")).toContain("notifications/cancelled");
    expect([await it.pidIn("server.pid"), await it.pidIn("grandchild.pid")].filter(isAlive)).toEqual([]);
  });

  test("dies with a killed engine, and so does its daemon", async () => {
    const it = await project([together(dyn("s/breed"), dyn("s/hang"))]);
    const { child } = it.begin(...set({ mcpServers: { s: fixture() } }));
    const pids = [await it.pidIn("server.pid"), await it.pidIn("grandchild.pid")];
    expect(pids.filter(isAlive)).toEqual(pids);
    child.kill("SIGKILL");
    await until("both are dead", () => !pids.some(isAlive));
  });
});

test("over HTTP, a lost, huge or refused answer fails its call once, and headers stay at their origin", async () => {
  const elsewhere = await httpServer();
  const huge = "x".repeat(2 ** 24 + 1);
  const tools: Parameters<typeof httpServer>[0] = {
    lost: (response) => streaming(response).write(": working\n\n", () => response.destroy()),
    paused: (response) => streaming(response).end("id: 1\nretry: 1\ndata:\n\n"),
    hugeEvent: (response) => streaming(response).write(`data: ${huge}`),
    hugeBody: (response) => response.end(huge),
    forgotten: (response) => response.writeHead(404).end("who is literal-team, at sig=a-signature?"),
    fine: (response, answer) => response.end(answer),
  };
  const server = await httpServer(tools);
  const headers = { "X-Team": "literal-team" };
  const it = await afterDyn(
    [...Object.keys(tools).map((name) => dyn(`h/${name}`)), dyn("near/fine"), dyn("far/")],
    {
      mcpServers: {
        h: { url: `http://me:pass%20word@${server.host}/mcp?sig=a-signature`, headers },
        near: { url: `${server.url}/moved?to=/mcp`, headers },
        far: { url: `${server.url}/moved?to=${elsewhere.url}`, headers },
      },
    },
  );
  expect(it.told).toEqual([
    has("not repeated"),
    "answered",
    has("more than 16 MiB"),
    has("more than 16 MiB"),
    has("HTTP 404 who is [hidden], at [hidden]?"),
    "answered",
    "answered",
    has("another origin"),
  ]);
  expect(["lost", "paused", "forgotten"].map(server.count)).toEqual([1, 1, 1]);
  expect(server.seen.filter(({ what, url }) => what === "initialize" && url?.includes("sig"))).toHaveLength(
    3,
  );
  expect(server.seen.find(({ what }) => what === "GET")?.headers).toMatchObject({
    authorization: `Basic ${btoa("me:pass word")}`,
    "x-team": "literal-team",
    "mcp-session-id": "one",
    "last-event-id": "1",
  });
  expect(elsewhere.seen).toEqual([]);
});

test("over HTTP, a stopped call is cancelled and its stream is closed", async () => {
  let closed = 0;
  const server = await httpServer({
    hang: (response) =>
      streaming(response)
        .on("close", () => closed++)
        .flushHeaders(),
  });
  const it = await library([dyn("h/hang")]);
  const session = await it.create({ settings: { mcpServers: { h: { url: server.url } } } });
  const running = session.run("go");
  await until("it is called", () => server.count("hang") === 1);
  await Promise.all([session.close(), running]);
  expect(server.seen.slice(-2).map(({ what }) => what)).toEqual(["notifications/cancelled", "DELETE"]);
  await until("the stream is closed", () => closed === 1);
});

test("a policy judges the exact name, and no other spelling or invalid call reaches a tool", async () => {
  const spellings = ["S/exit", "s/exit ", "s//exit", "exit", "s/exit\n", "s/exit*", `s/${"x".repeat(300)}`];
  const invalid = [{ name: "s/exit", arguments: "{}" }, { name: "s/env", args: {} }, { arguments: { a: 1 } }];
  const it = await afterDyn(
    [
      dyn("s/exit"),
      ...spellings.map((name) => dyn(name)),
      ...invalid.map((input) => call("dyn", input)),
      dyn("s/a.b/c"),
    ],
    { mcpServers: { s: fixture() }, policy: { denyTools: ["s/exit"] } },
  );
  expect(it.statuses[0]).toBe("refused");
  expect(it.told.slice(-4)).toEqual([...Array(3).fill(has("arguments are invalid")), "reached"]);
  expect(it.read("plain.log").match(/tools\/call.*/g)).toEqual(["tools/call a.b/c"]);
  expect(Buffer.byteLength(JSON.stringify(dynTool.spec))).toBeLessThan(600);
});

test("after midnight, with servers answering in another order, a request's prefix is the same", async () => {
  const it = await library([dyn(), say("One."), dyn(), say("Two.")]);
  const mcpServers = { a: fixture("a", "${A_AWAITS}"), b: fixture("b", "${B_AWAITS}") };
  Object.assign(it.env, { A_AWAITS: "b.log", B_AWAITS: "" });
  const first = await it.create({ settings: { mcpServers } });
  await first.run("go");
  await first.close();

  it.clock.date = new Date("2030-01-02T00:01:00Z");
  it.write("a.log", "");
  Object.assign(it.env, { A_AWAITS: "", B_AWAITS: "a.log" });
  await (await it.engine.openSession("main")).run("again");

  const [before, after] = [it.requests[1], it.requests[3]].map(({ raw }) => JSON.parse(raw));
  expect(JSON.stringify({ ...after, messages: after.messages.slice(0, before.messages.length) })).toBe(
    it.requests[1].raw,
  );
  expect(it.results()).toEqual([has('"b/echo"'), it.results()[0]]);
  expect(it.data("session.configured")).toEqual([]);
});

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
  const main = await it.create({ settings: { mcpServers, writableFolders: [it.root] } });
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
  expect(imported.dropped_settings).toEqual(["mcpServers", "writableFolders"]);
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

  test("merges by key, unless a server changes its kind", () => {
    const server = { type: "stdio", command: "x", env: { A: "1" } };
    const flags = [
      "mcpServers.a.env.B=two",
      "mcpServers.b.url=http://127.0.0.1",
      "mcpServers.c.disabled=true",
    ];
    expect(
      merged({ mcpServers: { a: server, b: server, c: server } }, layerOfFlags(flags)).mcpServers,
    ).toEqual({
      a: { ...server, env: { A: "1", B: "two" } },
      b: { url: "http://127.0.0.1" },
      c: { ...server, disabled: true },
    });
  });

  test("gives dyn to a session from before it existed, and only then", async () => {
    const it = await library([say("Resumed."), dyn("s/a.b/c"), say("Done.")]);
    it.write(
      path.join(it.home, "journal.db"),
      fs.readFileSync(path.join(ROOT, "test/frozen/format-1/journal.db")),
    );
    const old = await it.engine.openSession("chat-fork", {
      model: MODELS.chat,
      settings: { mcpServers: {} },
    });
    await old.resume();
    await old.close();
    await (await it.engine.openSession("chat-fork", { settings: { mcpServers: { s: fixture() } } })).run(
      "more",
    );
    expect(it.requests[1].tools).toEqual([...it.requests[0].tools, "dyn"]);
    expect(it.results().at(-1)).toBe("reached");
  });
});
