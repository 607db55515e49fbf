// The agent's side of the Agent Client Protocol, version 1: one editor, and the sessions that it has open.
import path from "node:path";
import {
  type AgentConnection,
  agent,
  type ListSessionsRequest,
  type ListSessionsResponse,
  type McpServer,
  RequestError,
  type ResumeSessionRequest,
  type Stream,
} from "@agentclientprotocol/sdk";
import manifest from "../../../package.json" with { type: "json" };
import { badInput, LawfulError, messageOf } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { realOrGiven } from "../../base/real-path.ts";
import type { Layer } from "../../base/settings/check.ts";
import { mergeLayers } from "../../base/settings/layers.ts";
import { clip, oneLine } from "../../base/text.ts";
import { type EngineOptions, LocalEngine } from "../../session/engine.ts";
import type { OpenOptions } from "../../session/options.ts";
import type { OpenSession } from "../../session/session.ts";
import { EditorSession } from "./editor-session.ts";
import { promptOf, serversOf } from "./requests.ts";

const MAX_OPEN_SESSIONS = 64;
const SESSIONS_A_PAGE = 100;
const ERROR_CODES = { invalidParams: -32602, internal: -32603 };

const CAPABILITIES = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  mcpCapabilities: { http: true },
  sessionCapabilities: { list: {}, resume: {}, close: {} },
};

export interface AcpOptions extends EngineOptions {
  model?: string | undefined;
  /** For every session. They win over what the editor sends. */
  settings?: Layer;
  warn(message: string): void;
}

/** The SDK would report any other error as "Internal error", without its cause. */
async function explained<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof RequestError) throw error;
    const code = error instanceof LawfulError ? error.code : undefined;
    const rpcCode = code === "bad_input" ? ERROR_CODES.invalidParams : ERROR_CODES.internal;
    throw new RequestError(rpcCode, messageOf(error), { code });
  }
}

function checkAbsolute(cwd: string): void {
  if (!path.isAbsolute(cwd)) throw badInput(`cwd is ${JSON.stringify(cwd)}; give an absolute path`);
}

export class AcpAgent {
  readonly connection: AgentConnection;
  readonly #options: AcpOptions;
  readonly #engine: LocalEngine;
  readonly #sessions = new Map<string, EditorSession>();
  readonly #opening = new Set<string>();
  #editorName = "an editor";

  constructor(stream: Stream, options: AcpOptions) {
    const { home, database, env, warn } = options;
    this.#options = options;
    this.#engine = new LocalEngine({
      home,
      database,
      env,
      warn,
      notify: warn,
      listener: (event) => this.#sessions.get(event.session_id)?.see(event),
      // The protocol has no turn without a prompt, so a subagent's late report waits for the next one.
      closesAfterTurn: true,
    });
    this.connection = agent({ name: manifest.name })
      .onRequest("initialize", ({ params }) => {
        this.#editorName = clip(oneLine(params.clientInfo?.name ?? ""), 80) || this.#editorName;
        const agentInfo = { name: manifest.name, version: manifest.version };
        return { protocolVersion: 1, agentCapabilities: CAPABILITIES, agentInfo, authMethods: [] };
      })
      .onRequest("session/new", ({ params }) => explained(() => this.#create(params.cwd, params.mcpServers)))
      .onRequest("session/load", ({ params }) => explained(() => this.#reopen(params, true)))
      .onRequest("session/resume", ({ params }) => explained(() => this.#reopen(params, false)))
      .onRequest("session/list", ({ params }) => explained(() => this.#list(params)))
      .onRequest("session/close", ({ params }) => explained(() => this.#close(params.sessionId)))
      .onRequest("session/prompt", ({ params, signal }) =>
        explained(async () => {
          // The signal also aborts when the connection ends, which must not withdraw a waiting question.
          const cancel = (): void => void setImmediate(() => this.#cancel(params.sessionId));
          signal.addEventListener("abort", cancel);
          return this.#sessionOf(params.sessionId)
            .prompt(promptOf(params.prompt))
            .finally(() => signal.removeEventListener("abort", cancel));
        }),
      )
      .onNotification("session/cancel", ({ params }) => this.#cancel(params.sessionId))
      .connect(stream);
  }

  #sessionOf(id: string): EditorSession {
    const session = this.#sessions.get(id);
    if (session === undefined) throw RequestError.sessionNotFound(id);
    return session;
  }

  #cancel(id: string): void {
    if (this.connection.signal.aborted) return;
    // If the session has failed, its prompt reports that.
    this.#sessions
      .get(id)
      ?.cancel()
      .catch(() => {});
  }

  async #open(
    id: string,
    servers: readonly McpServer[],
    open: (options: OpenOptions) => Promise<OpenSession>,
    isHistoryShown: boolean,
  ): Promise<void> {
    const { model, settings = {}, warn } = this.#options;
    if (this.#opening.has(id)) throw badInput(`${id} is being loaded; wait for that request to end`);
    if (this.#sessions.size + this.#opening.size >= MAX_OPEN_SESSIONS)
      throw badInput(`${MAX_OPEN_SESSIONS} sessions are open; close one, or restart the agent`);
    this.#opening.add(id);
    let opened: OpenSession | undefined;
    try {
      opened = await open({
        model,
        settings: mergeLayers(servers.length > 0 ? { mcpServers: serversOf(servers, warn) } : {}, settings),
        onApproval: (approval, { signal }) =>
          this.#sessions.get(id)?.ask(approval, signal, `${this.#editorName}, over ACP`),
      });
      // An open session starts nothing by itself, so no event falls between its history and the live ones.
      const session = new EditorSession(opened, this.#engine, this.connection);
      await session.readHistory(isHistoryShown);
      this.#sessions.set(id, session);
    } catch (error) {
      await opened?.close();
      throw error;
    } finally {
      this.#opening.delete(id);
    }
  }

  async #create(cwd: string, servers: readonly McpServer[]): Promise<{ sessionId: string }> {
    checkAbsolute(cwd);
    const id = newId("session");
    await this.#open(id, servers, (options) => this.#engine.createSession({ ...options, id, cwd }), false);
    return { sessionId: id };
  }

  async #reopen({ sessionId, cwd, mcpServers = [] }: ResumeSessionRequest, isHistoryShown: boolean) {
    checkAbsolute(cwd);
    const { row } = await this.#engine.find(sessionId);
    if (row.id !== sessionId) throw badInput(`an editor needs a session's whole id, which is ${row.id}`);
    if (row.parentId !== null) throw badInput(`${row.id} is a subagent; load ${row.parentId}`);
    if (realOrGiven(cwd) !== realOrGiven(row.cwd))
      throw badInput(`${row.id} works in ${row.cwd}, and nowhere else; open that directory`);
    if (this.#sessions.has(row.id)) await this.#close(row.id);
    await this.#open(
      row.id,
      mcpServers,
      (options) => this.#engine.openSession(row.id, options),
      isHistoryShown,
    );
    return {};
  }

  async #list({ cwd, cursor }: ListSessionsRequest): Promise<ListSessionsResponse> {
    const all = (await this.#engine.sessions()).filter(
      (it) => it.parent_id === undefined && (!cwd || realOrGiven(it.cwd) === realOrGiven(cwd)),
    );
    const start = cursor ? all.findIndex(({ id }) => id === cursor) : 0;
    if (start === -1) throw badInput("the cursor names no listed session; list again from the start");
    const next = all[start + SESSIONS_A_PAGE];
    return {
      sessions: all.slice(start, start + SESSIONS_A_PAGE).map((it) => ({
        sessionId: it.id,
        cwd: it.cwd,
        title: it.name ?? it.task,
        updatedAt: it.updated_at,
      })),
      ...(next && { nextCursor: next.id }),
    };
  }

  async #close(id: string): Promise<void> {
    await this.#sessionOf(id)
      .close()
      .finally(() => this.#sessions.delete(id));
  }

  /** Stops every turn and process. A question that waits stays in the inbox. */
  close(): Promise<void> {
    this.connection.close();
    return this.#engine.close();
  }
}
