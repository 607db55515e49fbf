import { once } from "node:events";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { serve } from "@hono/node-server";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { library } from "../../support/library.ts";
import { project, set, until } from "../../support/project.ts";
import { say, together } from "../../support/strict-provider.ts";
import { modernServer } from "./modern-server.mjs";
import { afterDyn, dyn, fixture, has, toolsIn } from "./support.ts";

const STDIO = { command: process.execPath, args: [path.join(import.meta.dirname, "modern-server.mjs")] };

async function modernOverHttp() {
  const log: string[] = [];
  const { fetch } = createMcpHandler(() => modernServer((line: string) => log.push(line)), {
    legacy: "reject",
  });
  const server = serve({
    fetch: (request) => fetch(request),
    port: 0,
    hostname: "127.0.0.1",
    overrideGlobalObjects: false,
  });
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { log, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp` };
}

test("the command reaches servers that speak only 2026-07-28, beside an older one", async () => {
  const { url } = await modernOverHttp();
  const region = "Öland";
  const calls = [
    dyn(),
    dyn("pipe/größe", { region }),
    dyn("web/größe", { region }),
    dyn("old/echo", { value: "a" }),
  ];
  const it = await project([together(...calls), say("Done.")]);
  (await it.run(...set({ mcpServers: { pipe: STDIO, web: { url }, old: fixture() } }))).exits(0);

  const [listing, ...results] = it.results();
  expect(results).toEqual(["large: Öland", "large: Öland", "a"]);
  for (const name of ["pipe", "web"])
    expect(listing).toContain(
      `${name}/ says of itself: {"name":"atlas","instructions":"Name regions in full."}`,
    );
  // A list cannot go in a header, and stdio has no headers.
  expect(toolsIn(listing).filter(({ name }) => name.endsWith("unsendable"))).toMatchObject([
    { name: "pipe/unsendable" },
  ]);
  expect(it.provider.requests[0].raw).toContain('dyn: \\"old\\", \\"pipe\\", \\"web\\"');
  expect(it.read("plain.log")).toMatch(/^initialize\n/);
  await it.replaysClean();
});

test("a model that skips the listing gets the instructions with its first result", async () => {
  const call = () => dyn("s/größe", { region: "x" });
  const it = await afterDyn([call(), call()], { mcpServers: { s: STDIO } });
  expect(it.outputs).toEqual([has("Name regions in full."), "large: x"]);
});

test("over HTTP, a call of 2026-07-28 is cancelled by closing its stream", async () => {
  const { url, log } = await modernOverHttp();
  const it = await library([dyn("h/hang")]);
  const session = await it.create({ settings: { mcpServers: { h: { url } } } });
  const running = session.run("go");
  await until("it is called", () => log.includes("called"));
  await Promise.all([session.cancel(), running]);
  await until("it is cancelled", () => log.includes("cancelled"));
});
