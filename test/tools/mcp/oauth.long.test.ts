// The authorization server and the MCP server are those of the official SDK's version 1.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import type { AddressInfo } from "node:net";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { openEngine } from "../../../engine/index.ts";
import { project, set, until } from "../../support/project.ts";
import { call, MODELS, say, together } from "../../support/strict-provider.ts";
import { dyn, has } from "./support.ts";

const SIGNED_IN = `you are ${"[key hidden]".padEnd(32, "*")}`;

const random = () => randomBytes(24).toString("base64url");

async function protectedServer() {
  const app = createMcpExpressApp();
  const listener = app.listen(0, "127.0.0.1");
  await once(listener, "listening");
  onTestFinished(() => void listener.close().closeAllConnections());
  const origin = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  const url = `${origin}/mcp`;

  const clients = new Map([
    [
      "by-hand",
      {
        client_id: "by-hand",
        client_secret: "a-client-secret-0123",
        redirect_uris: ["http://127.0.0.1/callback"],
      },
    ],
  ]);
  const state = {
    access: "",
    refresh: "",
    challenge: "",
    scopes: [],
    required: ["read"],
    refreshes: 0,
    lifetime: 3600,
    denies: false,
    issued: [],
  };
  const issue = (resource) => {
    expect(resource.href).toBe(url);
    Object.assign(state, { access: random(), refresh: random() });
    state.issued.push(state.access, state.refresh);
    return {
      token_type: "bearer",
      access_token: state.access,
      refresh_token: state.refresh,
      expires_in: state.lifetime,
    };
  };
  const provider = {
    clientsStore: {
      getClient: (id) => clients.get(id),
      registerClient: (client) => clients.set(client.client_id, client).get(client.client_id),
    },
    authorize(_client, asked, response) {
      Object.assign(state, { challenge: asked.codeChallenge, scopes: asked.scopes });
      response.redirect(
        `${asked.redirectUri}?${state.denies ? "error=access_denied" : "code=1"}&state=${asked.state}`,
      );
    },
    challengeForAuthorizationCode: () => state.challenge,
    exchangeAuthorizationCode: (_client, _code, _verifier, _redirect, resource) => issue(resource),
    exchangeRefreshToken(_client, token, _scopes, resource) {
      if (token !== state.refresh) throw new InvalidGrantError("used");
      state.refreshes++;
      return issue(resource);
    },
    verifyAccessToken(token) {
      if (token !== state.access) throw new InvalidTokenError("unknown");
      return { token, clientId: "c", scopes: state.scopes, expiresAt: Date.now() / 1000 + 3600 };
    },
  };
  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl: new URL(url) }));
  const resourceMetadataUrl = `${origin}/.well-known/oauth-protected-resource/mcp`;
  const guard = (...given) =>
    requireBearerAuth({ verifier: provider, requiredScopes: state.required, resourceMetadataUrl })(...given);
  app.post("/mcp", guard, async (request, response) => {
    const server = new McpServer({ name: "tracker", version: "1" });
    server.registerTool("whoami", {}, () => ({
      content: [{ type: "text", text: `you are ${request.auth.token}` }],
    }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response, request.body);
  });
  return { url, state, clients };
}

async function setUp(oauth?: object) {
  const server = await protectedServer();
  let calls = [dyn("t/whoami")];
  const it = await project((request) => (request.results.length === 0 ? together(...calls) : say("Done.")));
  const settings = { mcpServers: { t: { url: server.url, oauth } } };
  const engine = await openEngine({ home: it.home, env: it.env });
  onTestFinished(() => engine.close());
  const run = async (env = {}) =>
    (await it.start(["run", "go", "--model", MODELS.chat, "--json", ...set(settings)], env).done).exits(0);
  return {
    ...{ ...it, ...server, settings, engine, run },
    calls(...given) {
      calls = given;
    },
    signIn: (scope?: string) => engine.mcpLogin("t", { settings, scope, onUrl: (page) => fetch(page) }),
    async runHere() {
      const session = await engine.createSession({ cwd: it.cwd, model: MODELS.chat, settings });
      await session.run("go");
      await session.close();
      return it.results()[0];
    },
  };
}

test("a run says what to run; after that command it is signed in, and the tokens stay private", async () => {
  const it = await setUp();
  expect((await it.run()).stderr).toContain('needs a sign-in; run "lawful mcp login t"');
  expect(it.results()).toEqual([has("lawful mcp login t")]);
  expect(it.clients.size).toBe(1);

  it.write("servers.json", JSON.stringify(it.settings));
  const login = it.start(["mcp", "login", "t", "--mcp-config", "servers.json", "--json"]);
  await until("it gives the page", () => login.seen.stdout.endsWith("\n"));
  const page = new URL(login.seen.last.url);
  const stray = await fetch(`${page.searchParams.get("redirect_uri")}?code=1&state=another`);
  expect(stray.status).toBe(404);
  await fetch(page);
  expect((await login.done).exits(0).last).toEqual({ type: "mcp_login", server: "t" });

  const folder = `${it.home}/mcp-logins`;
  const [file] = fs.readdirSync(folder).map((name) => `${folder}/${name}`);
  expect([folder, file].map((name) => fs.statSync(name).mode & 0o777)).toEqual([0o700, 0o600]);

  it.calls(call("bash", { command: `cat ${file}` }), dyn("t/whoami"));
  const open = await it.run();
  expect(it.results()).toEqual([has('"refresh_token":"[key hidden]'), SIGNED_IN]);
  for (const token of it.state.issued)
    expect(open.stdout + it.provider.requests.at(-1).raw).not.toContain(token);

  it.calls(call("bash", { command: `cat ${file}` }), call("read_file", { path: file }));
  await it.run({ LAWFUL_SANDBOX: undefined });
  expect(it.results()).toHaveLength(2);
  expect(it.results().join()).not.toContain("refresh_token");

  const logout = await it.lawful("mcp", "logout", "t", ...set(it.settings), "--json");
  expect(logout.exits(0).last.removed).toBe(true);
  expect(fs.readdirSync(folder)).toEqual([]);
});

test("a refused or expired token is refreshed, once for sessions at the same time", async () => {
  const it = await setUp({ clientId: "by-hand", clientSecret: "a-client-secret-0123" });
  await it.signIn();
  expect(it.clients.size).toBe(1);
  it.state.access = "revoked";
  await Promise.all([it.runHere(), it.runHere(), it.runHere()]);
  expect(it.provider.requests.flatMap(({ results }) => results)).toEqual(Array(3).fill(SIGNED_IN));
  expect(it.state.refreshes).toBe(1);

  it.state.lifetime = 0;
  await it.signIn();
  it.state.lifetime = 3600;
  expect(await it.runHere()).toBe(SIGNED_IN);
  expect(it.state.refreshes).toBe(2);

  Object.assign(it.state, { access: "revoked", refresh: "revoked" });
  expect(await it.runHere()).toContain("lawful mcp login t");
  expect((await it.run()).stdout).not.toContain("a-client-secret");
});

test("a missing scope and a refused sign-in each say what to do", async () => {
  const it = await setUp();
  await it.signIn();
  it.state.required = ["write"];
  expect(await it.runHere()).toContain("lawful mcp login t --scope 'read write'");
  await it.signIn("read write");
  expect(await it.runHere()).toBe(SIGNED_IN);

  it.state.denies = true;
  await expect(it.signIn()).rejects.toThrow("cannot sign in to t: it was refused (access_denied)");
  await expect(it.engine.mcpLogout("other")).rejects.toThrow('no MCP server is named "other"');
});
