// A session's use of a stored login: it sends the token and refreshes it, and never starts a sign-in.
import { messageOf } from "../../../base/errors.ts";
import type { Secrets } from "../../../base/secrets/secrets.ts";
import { BadResponse } from "../http-body.ts";
import { extractWWWAuthenticateParams, OAuthError, refreshAuthorization } from "../sdk.ts";
import { oauthFetch } from "./fetch.ts";
import { type Login, loginFile, maskLogin, readLogin, withLoginLock, writeLogin } from "./store.ts";

const REFRESH_EARLY_MS = 30_000;
/** A server's own words go into a command that the user may paste, so they hold nothing that a shell would read. */
const PLAIN_SCOPE = /^[\w:./@+-]{1,200}$/;
const MAX_SCOPES = 50;

export interface LoginContext {
  home: string;
  env: NodeJS.ProcessEnv;
  secrets: Secrets;
  /** Tells the operator, who does not read what the model reads. */
  warn(message: string): void;
}

export function challengeIn(header: unknown): ReturnType<typeof extractWWWAuthenticateParams> {
  const headers = { "www-authenticate": String(header ?? "") };
  return extractWWWAuthenticateParams(new Response(null, { headers }));
}

function isExpiring({ tokens: { expires_in: seconds }, issuedAt }: Login): boolean {
  if (seconds === undefined) return false;
  return Date.now() >= issuedAt + Math.max(seconds * 1000 - REFRESH_EARLY_MS, seconds * 500);
}

function shellWord(text: string): string {
  return /^[\w.@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export class Tokens {
  readonly #name: string;
  readonly #url: URL;
  readonly #context: LoginContext;
  readonly #file: string;

  constructor(name: string, url: URL, context: LoginContext) {
    this.#name = name;
    this.#url = url;
    this.#context = context;
    this.#file = loginFile(context.home, url);
  }

  /** Read for each request, so that a sign-in or a sign-out takes effect in a running session. */
  #read(): Login | undefined {
    const login = readLogin(this.#file);
    if (login !== undefined) maskLogin(this.#context.secrets, login);
    return login;
  }

  /** Undefined if nobody has signed in. */
  async current(): Promise<string | undefined> {
    const login = this.#read();
    const token = login?.tokens.access_token;
    if (login === undefined || !isExpiring(login)) return token;
    // The old one may still work. If it does not, the next refresh reports why.
    return (await this.replace(token).catch(() => undefined)) ?? token;
  }

  /** A token in place of one that was refused, or undefined if that needs a new sign-in. */
  async replace(refused: string | undefined): Promise<string | undefined> {
    if (refused === undefined) return undefined;
    return withLoginLock(this.#file, () => {
      const login = this.#read();
      return login?.tokens.access_token === refused ? this.#refresh(login) : login?.tokens.access_token;
    });
  }

  async #refresh(login: Login): Promise<string | undefined> {
    const { discovery, client, tokens } = login;
    if (tokens.refresh_token === undefined) return undefined;
    try {
      const fresh = await refreshAuthorization(discovery.authorizationServerUrl, {
        metadata: discovery.authorizationServerMetadata,
        resource: discovery.resourceMetadata?.resource,
        clientInformation: client,
        refreshToken: tokens.refresh_token,
        fetchFn: oauthFetch(this.#url, this.#context.env),
      });
      const renewed = { ...login, tokens: { scope: tokens.scope, ...fresh }, issuedAt: Date.now() };
      maskLogin(this.#context.secrets, renewed);
      writeLogin(this.#file, renewed);
      return fresh.access_token;
    } catch (error) {
      if (error instanceof OAuthError && /^(invalid|unauthorized)_/.test(error.code)) return undefined;
      throw new BadResponse(`its token could not be refreshed (${messageOf(error)})`);
    }
  }

  /** What to run after this refusal, or null if signing in would not help. The operator is told too. */
  advice(status: number, header: unknown): string | null {
    const { error, scope = "" } = challengeIn(header);
    const needsScope = status === 403 && error === "insufficient_scope";
    if (status !== 401 && !needsScope) return null;
    const wanted = needsScope ? `${this.#read()?.tokens.scope ?? ""} ${scope}`.split(" ") : [];
    const scopes = [...new Set(wanted.filter((it) => PLAIN_SCOPE.test(it)))].slice(0, MAX_SCOPES).join(" ");
    const command = `lawful mcp login ${shellWord(this.#name)}${scopes && ` --scope ${shellWord(scopes)}`}`;
    const need = needsScope ? "needs more permissions" : "needs a sign-in";
    this.#context.warn(
      `the MCP server ${this.#name} ${need}; run "${command}", with this run's --mcp-config or --set if it had one`,
    );
    return `it ${need}, which only the user can give, by running "${command}"`;
  }
}
