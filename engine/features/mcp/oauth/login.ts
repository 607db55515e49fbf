// Signs in to a remote server with the SDK's OAuth flow: discovery, registration, and a code with PKCE.
import { randomBytes } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import path from "node:path";
import { request } from "undici";
import manifest from "../../../../package.json" with { type: "json" };
import { badInput, messageOf } from "../../../base/errors.ts";
import { checkOptionNames } from "../../../base/options.ts";
import { Secrets } from "../../../base/secrets/secrets.ts";
import { givenLayer, layersOnDisk, mergeLayers } from "../../../base/settings/layers.ts";
import type { McpServers } from "../../../base/settings/mcp.ts";
import type { SettingsInput } from "../../../base/settings/schema.ts";
import { clip, oneLine } from "../../../base/text.ts";
import { TIMED_OUT, waitAtMost } from "../../../base/timeout.ts";
import { LOGIN_WAIT_MS, OAUTH_REQUEST_MS } from "../limits.ts";
import { type HttpTarget, planServers, type ServerPlan } from "../plan.ts";
import { auth, type OAuthClientProvider } from "../sdk.ts";
import { errorMasker } from "../server.ts";
import { listenForCallback } from "./callback.ts";
import { checkSecure, dispatcherFor, oauthFetch } from "./fetch.ts";
import { type Login, loginFile, withLoginLock, writeLogin } from "./store.ts";
import { challengeIn } from "./tokens.ts";

const MAX_CAUSE_LENGTH = 500;

export interface McpLogoutOptions {
  /** For a server that the home's settings do not list. */
  settings?: SettingsInput;
}

export interface McpLoginOptions extends McpLogoutOptions {
  /** Gets the page that the user must open in a browser on this machine. */
  onUrl(url: string): unknown;
  /** Separated by spaces. By default the server's `oauth.scopes`, or else those that it asks for. */
  scope?: string | undefined;
}

interface Place {
  home: string;
  env: NodeJS.ProcessEnv;
}

function remoteServer(
  name: string,
  settings: unknown,
  { home, env }: Place,
): ServerPlan & { target: HttpTarget } {
  const servers = (mergeLayers(layersOnDisk(home, home), givenLayer(settings)).mcpServers ??
    {}) as McpServers;
  const entry = Object.hasOwn(servers, name) ? servers[name] : undefined;
  if (entry === undefined) {
    const known = Object.keys(servers).join(", ") || "none";
    throw badInput(
      `no MCP server is named ${JSON.stringify(name)} (there are: ${known}); give the --mcp-config or --set that lists it`,
    );
  }
  const context = { cwd: path.resolve(), env, vault: new Map() };
  const [plan] = planServers({ [name]: { ...entry, disabled: false } }, context).servers;
  if (plan?.target.kind !== "http")
    throw badInput(`${name} is a stdio server, which has no sign-in; give it its key in env`);
  return { ...plan, target: plan.target };
}

/** A refusal says where to sign in and for which scopes. Without one, the SDK tries the well-known paths. */
async function challengeOf({ url, headers, proxy }: HttpTarget): Promise<ReturnType<typeof challengeIn>> {
  const dispatcher = dispatcherFor(proxy);
  try {
    const response = await request(url, {
      method: "POST",
      headers: {
        ...headers,
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }),
      signal: AbortSignal.timeout(OAUTH_REQUEST_MS),
      dispatcher,
    });
    response.body.on("error", () => {});
    return challengeIn(response.headers["www-authenticate"]);
  } finally {
    await dispatcher.destroy();
  }
}

/** The SDK's storage, in memory. Nothing is saved before the sign-in is complete. */
function providerFor(
  { url, oauth }: HttpTarget,
  redirect: { url: string; state: string },
  onUrl: McpLoginOptions["onUrl"],
): { provider: OAuthClientProvider; gathered: Partial<Login> } {
  const { clientId, clientSecret } = oauth;
  const gathered: Partial<Login> = {};
  if (clientId !== undefined) gathered.client = { client_id: clientId, client_secret: clientSecret };
  const keep = (part: Partial<Login>): void => void Object.assign(gathered, part);
  let verifier = "";
  const provider: OAuthClientProvider = {
    redirectUrl: redirect.url,
    clientMetadata: {
      client_name: manifest.name,
      redirect_uris: [redirect.url],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    sdkLogger: { warn() {} },
    state: () => redirect.state,
    clientInformation: () => gathered.client,
    saveClientInformation: (client) => keep({ client }),
    discoveryState: () => gathered.discovery,
    saveDiscoveryState: (discovery) => keep({ discovery }),
    tokens: () => undefined,
    saveTokens: (tokens) => keep({ tokens }),
    codeVerifier: () => verifier,
    saveCodeVerifier(value) {
      verifier = value;
    },
    async redirectToAuthorization(page) {
      checkSecure(page, url);
      await onUrl(page.href);
    },
  };
  return { provider, gathered };
}

async function signIn(target: HttpTarget, env: NodeJS.ProcessEnv, options: McpLoginOptions): Promise<Login> {
  const { url: serverUrl, oauth } = target;
  checkSecure(serverUrl, serverUrl);
  const { resourceMetadataUrl, scope: asked } = await challengeOf(target);
  const scope = options.scope ?? oauth.scopes ?? asked;
  const state = randomBytes(24).toString("base64url");
  const callback = await listenForCallback(state, oauth.callbackPort);
  try {
    const { provider, gathered } = providerFor(target, { url: callback.url, state }, options.onUrl);
    const flow = { serverUrl, resourceMetadataUrl, scope, fetchFn: oauthFetch(serverUrl, env) };
    await auth(provider, flow);
    const answer = await waitAtMost(LOGIN_WAIT_MS, callback.answer);
    if (answer === TIMED_OUT) throw new Error(`nobody signed in within ${LOGIN_WAIT_MS / 60_000} minutes`);
    const authorizationCode = answer.get("code");
    if (!authorizationCode)
      throw new Error(
        `it was refused (${answer.get("error_description") ?? answer.get("error") ?? "no code"})`,
      );
    await auth(provider, { ...flow, authorizationCode, iss: answer.get("iss") ?? undefined });

    const { discovery, client, tokens } = gathered;
    if (!discovery || !client || !tokens) throw new Error("it gave no token");
    return { discovery, client, tokens: { scope, ...tokens }, issuedAt: Date.now() };
  } finally {
    callback.close();
  }
}

export async function mcpLogin(name: string, options: McpLoginOptions, place: Place): Promise<void> {
  checkOptionNames("mcpLogin", options, ["onUrl", "scope", "settings"]);
  if (typeof options?.onUrl !== "function")
    throw badInput("mcpLogin needs onUrl, a function that shows the user the page to open");
  const plan = remoteServer(name, options.settings, place);
  if (plan.target.headers.authorization !== undefined)
    throw badInput(`mcpServers.${name} sends an Authorization of its own; remove that to sign in`);
  const login = await signIn(plan.target, place.env, options).catch((error: unknown) => {
    const cause = errorMasker(plan, new Secrets(place.env))(messageOf(error));
    const fix = /regist/i.test(cause)
      ? `register a client with the service, and set mcpServers.${name}.oauth.clientId`
      : "check the server's settings, and try again";
    throw badInput(`cannot sign in to ${name}: ${clip(oneLine(cause), MAX_CAUSE_LENGTH)}; ${fix}`);
  });
  const file = loginFile(place.home, plan.target.url);
  await withLoginLock(file, () => writeLogin(file, login));
}

/** False if nobody had signed in. */
export async function mcpLogout(name: string, options: McpLogoutOptions, place: Place): Promise<boolean> {
  checkOptionNames("mcpLogout", options, ["settings"]);
  const file = loginFile(place.home, remoteServer(name, options.settings, place).target.url);
  if (!existsSync(file)) return false;
  await withLoginLock(file, () => rmSync(file, { force: true }));
  return true;
}
