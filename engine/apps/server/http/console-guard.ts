// Reads the facts of a request to the console, and words its refusal.
import type { IncomingMessage } from "node:http";
import { isIP, type Socket } from "node:net";
import type { Caller } from "../../../../model/hosting/access.ts";
import {
  approvalRefusal,
  type ConsoleRefusal,
  type ConsoleRequest,
  consoleCaller,
  consoleRefusal,
} from "../../../../model/hosting/console.ts";
import { Problem } from "../problem.ts";
import { isSandboxedPeer } from "./tcp-peer.ts";

const PAGE = /^\/(console\.(js|css|svg))?(\?|$)/;
const CONSOLE_ROUTES = /^\/api\/v1\/console\//;
const HOST = /^(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?$/;

export interface ConsoleAccess {
  /** A server has other routes too, whose clients are not browsers. */
  isServer: boolean;
  /** The names by which it may be reached, beside localhost. */
  hostNames: readonly string[];
}

function originOf(origin: string | undefined, host: string): ConsoleRequest["origin"] {
  if (origin === undefined) return "none";
  return origin === `http://${host}` || origin === `https://${host}` ? "own" : "foreign";
}

export class ConsoleGuard {
  readonly #isServer: boolean;
  readonly #hostNames: string[];
  readonly #isSandboxed = new WeakMap<Socket, Promise<boolean>>();

  constructor({ isServer, hostNames }: ConsoleAccess) {
    this.#isServer = isServer;
    this.#hostNames = ["localhost", ...hostNames.map((name) => name.toLowerCase())];
  }

  covers({ url = "" }: IncomingMessage): boolean {
    return !this.#isServer || PAGE.test(url) || CONSOLE_ROUTES.test(url);
  }

  #peerIsSandboxed(socket: Socket): Promise<boolean> {
    const known = this.#isSandboxed.get(socket) ?? isSandboxedPeer(socket);
    this.#isSandboxed.set(socket, known);
    return known;
  }

  #problem(refusal: ConsoleRefusal): Problem {
    const key = this.#isServer ? "the server's LAWFUL_API_KEY" : 'the token that "lawful ui" printed';
    if (refusal === "needs_key")
      return new Problem(401, "unauthorized", `send ${key} in the Authorization header`);
    const details = {
      foreign_host: "the console does not answer to this host name; use its address, or give --allow-host",
      foreign_origin: "the console takes no requests from another site's page; a proxy must pass Host on",
      sandboxed: "a session's commands may not use the console or the approvals",
    };
    return new Problem(403, refusal, details[refusal]);
  }

  async #factsOf(request: IncomingMessage, hasKey: boolean): Promise<ConsoleRequest> {
    const { headers, method, url = "", socket } = request;
    const host = headers.host?.toLowerCase() ?? "";
    const [, address, name = address ?? ""] = HOST.exec(host) ?? [];
    return {
      hostIsKnown: isIP(name) !== 0 || this.#hostNames.includes(name),
      origin: originOf(headers.origin, host),
      asksPage: (method === "GET" || method === "HEAD") && PAGE.test(url),
      hasKey,
      // Only a caller with the key can make it search the processes.
      isSandboxed: hasKey && (await this.#peerIsSandboxed(socket)),
    };
  }

  /** For a server's approval routes, once the caller has shown either of its keys. */
  async approvalProblem(request: IncomingMessage): Promise<Problem | null> {
    const refusal = approvalRefusal(await this.#factsOf(request, true));
    return refusal && this.#problem(refusal);
  }

  async judge(
    request: IncomingMessage,
    hasKey: boolean,
  ): Promise<{ caller: Caller; problem: Problem | null }> {
    const facts = await this.#factsOf(request, hasKey);
    const refusal = consoleRefusal(facts);
    return { caller: consoleCaller(facts, this.#isServer), problem: refusal && this.#problem(refusal) };
  }
}
