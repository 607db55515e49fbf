// What the build bundles: the modules that `lawful run` loads from outside its script, and the license notices.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { licenseNotices } from "../../.tools/licenses.ts";
import manifest from "../../package.json" with { type: "json" };
import { project, ROOT, scratchFolder, set } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";
import { PUBLIC, page, web } from "../support/web.ts";
import { dyn, fixture } from "../tools/mcp/support.ts";

/** Every host resolves to a public address, and a connection to that address goes to loopback instead. */
const LOOPBACK_NETWORK = `
  const { Socket } = require("node:net");
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (...args) {
    const [options] = args.flat();
    if (options.host === "${PUBLIC}") options.host = "127.0.0.1";
    return connect.apply(this, args);
  };
  require("node:dns/promises").lookup = async () => [{ address: "${PUBLIC}" }];`;

test("`lawful run` converts HTML and calls an MCP server", async () => {
  const { origin } = await web({ "/": page("<h1>Title</h1>", "text/html") });
  const url = `http://site.test:${new URL(origin).port}/`;
  const calls = together(call("web_fetch", { url }), dyn("s/echo", { value: "echoed" }));
  const it = await project([calls, say("Done.")], { "network.cjs": LOOPBACK_NETWORK });
  Object.assign(it.env, { NODE_OPTIONS: `--require ${it.at("network.cjs")}` });
  (await it.run(...set({ mcpServers: { s: fixture() } }))).exits(0);
  expect(it.results()).toEqual([`[URL: ${url}]\n# Title`, "echoed"]);
});

test("every package that the engine imports is either installed with it or has its license in dist/", () => {
  const sources = fs
    .readdirSync(`${ROOT}/engine`, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".ts") && !name.endsWith(".test.ts"))
    .map((name) => fs.readFileSync(`${ROOT}/engine/${name}`, "utf8"))
    .join("\n")
    .replace(/^import type [^;]*;/gm, "");
  const bundled = Object.keys(manifest.devDependencies).filter(
    (name) =>
      !(name in manifest.peerDependencies) && new RegExp(`(from |import\\()"${name}["/]`).test(sources),
  );
  expect(bundled).toContain("@modelcontextprotocol/client");

  const [, ...parts] = fs.readFileSync(`${ROOT}/dist/THIRD-PARTY-LICENSES.txt`, "utf8").split(/^={80}\n/m);
  const names = parts.filter((_, index) => index % 2 === 0).map((heading) => heading.split(" ")[0]);
  expect(names).toEqual(expect.arrayContaining(bundled));
  expect(
    names.filter((_, index) => !/permission|permitted|licensed under/i.test(parts[2 * index + 1])),
  ).toEqual([]);
});

test("a bundled package without a license fails the build, unless it names a standard one", () => {
  const folder = scratchFolder();
  const noticeOf = (fields: object) => {
    fs.writeFileSync(
      path.join(folder, "package.json"),
      JSON.stringify({ name: "bare", version: "1.0.0", ...fields }),
    );
    return licenseNotices([folder]);
  };
  fs.writeFileSync(path.join(folder, "LICENSE"), "\n");
  expect(() => noticeOf({})).toThrow("bare is bundled, but has no license");
  expect(() => noticeOf({ license: "UNLICENSED" })).toThrow("has no license");
  expect(noticeOf({ license: "ISC" }).match(/^Copyright.*/gm)).toEqual(["Copyright (c) the authors of bare"]);
});
