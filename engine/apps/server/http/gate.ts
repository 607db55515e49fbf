// What a request must pass before it reaches a route: the key, the rate and the limits on its body.
import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { type Caller, type CallerFacts, callerOf } from "../../../../model/hosting/access.ts";
import { type Rate, rateStep } from "../../../../model/hosting/request-limits.ts";
import { messageOf } from "../../../base/errors.ts";
import { Problem } from "../problem.ts";
import { keyCheck } from "./api-key.ts";
import { BodyReader } from "./body.ts";
import { type ConsoleAccess, ConsoleGuard } from "./console-guard.ts";

const SECOND = 1_000_000;
/** A caller that has been idle may send this many seconds' worth of requests at once. */
const BURST_SECONDS = 4;
/** A client that is still sending would lose its refusal if the connection were closed at once. */
const LINGER_MS = 2000;
const HEALTH = /^(\/api(\/v1)?)?\/health(\?|$)/;
const APPROVALS = /^\/api\/v1\/approvals(\/\w+(\/(approve|deny))?)?(\?|$)/;
/** What a URL parser would resolve or cut off, so that the request reached another route than it names. */
const REWRITTEN_PATH = /^[^?]*([\\#]|\/(\.|%2e){2}([/?]|$))/i;

export interface GateOptions {
  fetch(request: Request, env: { caller: Caller | undefined }): Response | Promise<Response>;
  /** Null if only the socket is open. */
  key: string | null;
  approvalKey: string | null;
  /** Absent if there is no console. */
  console?: ConsoleAccess;
  maxBodyBytes: number;
  /** Requests a second. */
  maxRate: number;
  warn(message: string): void;
}

async function refuse(request: IncomingMessage, response: ServerResponse, problem: Problem): Promise<void> {
  const reply = problem.response();
  const text = await reply.text();
  response.writeHead(problem.status, {
    ...Object.fromEntries(reply.headers),
    "content-length": Buffer.byteLength(text),
    ...(problem.status === 401 && { "www-authenticate": "Bearer" }),
  });
  response.end(text);
  request.resume();
  if (!request.complete) setTimeout(() => request.complete || request.socket.destroy(), LINGER_MS).unref();
}

export class HttpGate {
  readonly #deps: GateOptions;
  readonly #isKey: (authorization: string | undefined) => boolean;
  readonly #isApprovalKey: (authorization: string | undefined) => boolean;
  readonly #callers = new WeakMap<object, Caller>();
  readonly #console: ConsoleGuard | undefined;
  readonly #rate: Rate;
  readonly #chargedTo = new Map<Caller, number>();
  readonly #bodies: BodyReader;
  readonly #route: ReturnType<typeof getRequestListener>;

  constructor(deps: GateOptions) {
    const cost = Math.ceil(SECOND / deps.maxRate);
    this.#deps = deps;
    this.#isKey = deps.key === null ? () => false : keyCheck(deps.key);
    this.#isApprovalKey = deps.approvalKey === null ? () => false : keyCheck(deps.approvalKey);
    this.#console = deps.console && new ConsoleGuard(deps.console);
    this.#rate = { cost, credit: BURST_SECONDS * SECOND - cost };
    this.#bodies = new BodyReader(deps.maxBodyBytes);
    this.#route = getRequestListener(
      (request, { incoming }) => deps.fetch(request, { caller: this.#callers.get(incoming) }),
      {
        hostname: "localhost",
        // Extensions run in this process, and must find the usual Request and Response.
        overrideGlobalObjects: false,
        autoCleanupIncoming: false,
        errorHandler: (error) =>
          new Problem(400, "bad_input", `the request cannot be read: ${messageOf(error)}`).response(),
      },
    );
  }

  #charge(caller: Caller): void {
    const now = Math.floor(performance.now() * 1000);
    const { chargedTo, wait } = rateStep(this.#rate, this.#chargedTo.get(caller) ?? 0, now);
    this.#chargedTo.set(caller, chargedTo);
    if (wait === null) return;
    const detail = `over ${this.#deps.maxRate} requests a second; slow down, or raise the server's --max-rate`;
    throw new Problem(429, "rate_limited", detail, Math.ceil(wait / SECOND));
  }

  async #admit(via: CallerFacts["via"], request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { headers, method, url = "" } = request;
    const isReading = method === "GET" || method === "HEAD";
    const hasKey = this.#isKey(headers.authorization);
    const [hasApprovalKey, asksApprovals] = [this.#isApprovalKey(headers.authorization), APPROVALS.test(url)];
    const guard = via === "tcp" ? this.#console : undefined;
    const atConsole = guard?.covers(request) ? await guard.judge(request, hasKey) : null;
    const caller =
      atConsole?.caller ??
      callerOf({
        via,
        hasKey,
        hasApprovalKey,
        asksHealth: isReading && HEALTH.test(url),
        asksApprovals,
      });
    this.#callers.set(request, caller);
    this.#charge(caller);
    if (atConsole?.problem) throw atConsole.problem;
    if (caller === "stranger")
      throw new Problem(401, "unauthorized", "send the server's LAWFUL_API_KEY in the Authorization header");
    const problem = asksApprovals && atConsole === null && (await guard?.approvalProblem(request));
    if (problem) throw problem;
    if (REWRITTEN_PATH.test(url))
      throw new Problem(
        400,
        "bad_input",
        'a path may not hold "..", and "\\" and "#" must be percent-encoded; name it directly',
      );
    this.#bodies.check(Number(headers["content-length"] ?? 0));
    if (isReading) return;
    if (headers.expect !== undefined) response.writeContinue();
    // The adapter takes a body that has been read already from this property.
    Object.assign(request, { rawBody: await this.#bodies.read(request) });
  }

  /** It never rejects. */
  async serve(via: CallerFacts["via"], request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      await this.#admit(via, request, response);
      await this.#route(request, response);
    } catch (error) {
      if (error instanceof Problem && !response.headersSent) return refuse(request, response, error);
      // A client that has gone away in mid-body is no fault of the server's.
      if (!request.socket.destroyed) this.#deps.warn(`a request failed: ${messageOf(error)}`);
      response.destroy();
    }
  }
}
