// Built servers and workers on one database and one folder. It needs no test runner, so the benchmark uses it too.
import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MODELS, type StrictProvider } from "../support/strict-provider.ts";

const COMMAND = path.resolve(import.meta.dirname, "../../dist/cli.js");
const KEY = "key-of-the-fleet-0123456789";
/** It only keeps a broken run from hanging. */
const LIMIT_MS = 180_000;

export interface Member {
  name: string;
  child: ChildProcess;
  log: string;
  /** A server's. */
  url?: string;
}

export class Fleet {
  readonly root = fs.mkdtempSync(path.join(tmpdir(), "lawful-fleet-"));
  readonly home = path.join(this.root, "home");
  readonly members: Member[] = [];
  readonly database: string;
  readonly #provider: StrictProvider;
  readonly #requests = { GET: 0, POST: 0 };

  constructor(database: string, provider: StrictProvider) {
    this.database = database;
    this.#provider = provider;
    // It shares the processor with the workers, and must not drop a connection that has waited for it.
    provider.server.keepAliveTimeout = 0;
  }

  /** The database knows its connections by `name`. */
  async #start(name: string, ...args: string[]): Promise<Member> {
    const env = {
      PATH: process.env.PATH,
      TMPDIR: this.root,
      LAWFUL_HOME: this.home,
      LAWFUL_SANDBOX: "off",
      LAWFUL_API_KEY: KEY,
      LAWFUL_DATABASE_URL: `${this.database}?application_name=${name}`,
      ...this.#provider.env,
    };
    const child = spawn(process.execPath, [COMMAND, ...args, "--json"], { env, cwd: this.root });
    const member: Member = { name, child, log: "" };
    this.members.push(member);
    child.stderr.on("data", (text) => (member.log += text));
    const [line] = await Promise.race([once(child.stdout, "data"), once(child, "close")]);
    assert.equal(child.exitCode, null, member.log);
    return Object.assign(member, { url: JSON.parse(String(line)).url });
  }

  server(name: string): Promise<Member> {
    return this.#start(name, "serve", "--port", "0", "--model", MODELS.chat);
  }

  worker(name: string): Promise<Member> {
    return this.#start(name, "worker");
  }

  get living(): Member[] {
    return this.members.filter(({ child }) => child.exitCode === null && child.signalCode === null);
  }

  /** The living servers take turns, at reading and at writing each. */
  async ask(route: string, body?: object): Promise<Response> {
    const servers = this.living.filter(({ url }) => url !== undefined);
    const method = body ? "POST" : "GET";
    const response = await fetch(`${servers[this.#requests[method]++ % servers.length]?.url}/v1${route}`, {
      method,
      headers: { authorization: KEY, "content-type": "application/json" },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${route}: ${await response.text()}`);
    return response;
  }

  async until(what: string, condition: () => unknown): Promise<void> {
    for (const deadline = performance.now() + LIMIT_MS; !(await condition()); await sleep(250)) {
      if (performance.now() < deadline) continue;
      const logs = this.members.map(({ name, log }) => `${name}: ${log.slice(-1500)}`);
      throw new Error(`gave up waiting until ${what}\n${logs.join("\n")}`);
    }
  }

  async kill({ child }: Member): Promise<void> {
    child.kill("SIGKILL");
    await once(child, "exit");
  }

  async end(): Promise<void> {
    await Promise.all(this.living.map((member) => this.kill(member)));
    await this.#provider.close();
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
