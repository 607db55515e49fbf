import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { library } from "../../support/library.ts";
import { isAlive, project, set, until } from "../../support/project.ts";
import { call, say, together } from "../../support/strict-provider.ts";
import { afterDyn, dyn, fixture, has, like, toolsIn } from "./support.ts";

describe("a server on stdio", () => {
  test("has 1 MiB of stderr drained, fails a call that it exits in or overfills, and starts again", async () => {
    const hello = dyn("s/echo", { value: "hello" });
    const it = await afterDyn([hello, dyn("s/exit"), dyn("s/echo", { value: "x", times: 2 ** 24 }), hello], {
      mcpServers: { s: fixture("noisy"), unused: fixture("unused") },
    });
    expect(it.outputs).toEqual([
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
    const [all, odd, reached, some, ...wrong] = it.outputs;
    expect(all.split("\n").slice(0, 7)).toEqual([
      like(/^broken\/ is not available.*exited with code 1.*cannot log in with \[key hidden\]/),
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
    expect(it.outputs.slice(0, 5)).toEqual([
      '{"n":1}',
      like(/^no luck\n.*Error/s),
      like(/audio\/wav, 3 bytes.*notes: x:1.*x:2\]\ninside.*unknown kind/s),
      has("answer is malformed"),
      like(/Image: image\/png, 1x1.*no PNG.*damaged/s),
    ]);
    expect(it.statuses).toEqual(["finished", "failed", "finished", "failed", "finished", "finished"]);
    const [images, long] = it.data("tool.completed").slice(4);
    expect(images.images).toMatchObject([{ media_type: "image/png", width: 1 }]);
    expect(it.outputs[5].match(/^line$/gm)).toHaveLength(2000);
    expect(fs.statSync(String(long.output?.artifact)).size).toBe(25_000);
  });

  test("has a slow call continue as a job, is told to cancel it, and ends with the session", async () => {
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

test("a server's own error is quoted, even one that reads like a closed connection", async () => {
  const it = await afterDyn([dyn("s/echo")], { mcpServers: { s: fixture("refusing") } });
  expect(it.outputs).toEqual([has("did not start: MCP error -32000: Database: Connection closed.")]);
});
