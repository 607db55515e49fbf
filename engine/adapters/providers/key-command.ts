// Gets a token by running the operator's `keyCommand`. All sessions in a process share the token and the run.

import { spawn } from "node:child_process";
import { messageOf } from "../../base/errors.ts";
import { parseJson } from "../../base/parse-json.ts";
import { Masker } from "../../base/secrets/masker.ts";
import type { Environment } from "../../core/provider.ts";
import { AttemptError } from "./failures.ts";
import { asCount, asFields } from "./fields.ts";

const TIME_LIMIT_MS = 30_000;
const MAX_TOKEN_CHARACTERS = 16_384;
const MAX_STDERR_CHARACTERS = 2000;
/** For a token that does not say when it expires. */
const LIFETIME_MS = 300_000;
const EXPIRY_MARGIN_MS = 60_000;

function expiryOf(token: string): number {
  const claims = asFields(parseJson(Buffer.from(token.split(".")[1] ?? "", "base64url").toString()));
  const seconds = asCount(claims.exp);
  return seconds === null ? Date.now() + LIFETIME_MS : seconds * 1000 - EXPIRY_MARGIN_MS;
}

function run(command: string, env: Environment, signal: AbortSignal): Promise<string> {
  return new Promise((resolve, reject) => {
    // Not in the project, where a model could leave a program or a configuration for it to pick up.
    const child = spawn(command, {
      shell: true,
      cwd: "/",
      env,
      detached: true,
      stdio: ["ignore", "pipe", "pipe"],
    });
    let [output, errors] = ["", ""];

    function release(): void {
      clearTimeout(timer);
      signal.removeEventListener("abort", cancel);
      child.stdout.destroy();
      child.stderr.destroy();
    }
    function stop(kind: AttemptError["kind"], problem: string): void {
      release();
      try {
        if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
      } catch {
        // It has ended already.
      }
      reject(new AttemptError(kind, `the provider's keyCommand ${problem}`));
    }
    const cancel = (): void => stop("aborted", "was cancelled");
    const timer = setTimeout(
      () => stop("connection", `did not end within ${TIME_LIMIT_MS} ms`),
      TIME_LIMIT_MS,
    );
    signal.addEventListener("abort", cancel);

    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      if (output.length > MAX_TOKEN_CHARACTERS)
        stop("auth", `printed more than ${MAX_TOKEN_CHARACTERS} characters`);
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      errors = (errors + text).slice(0, MAX_STDERR_CHARACTERS);
    });
    child.on("error", (error) => stop("auth", `did not start: ${messageOf(error)}`));
    child.on("close", (code, killedBy) => {
      release();
      const token = output.trim();
      if (code === 0 && /^[\x21-\x7e]+$/.test(token)) return resolve(token);
      // What it printed may be a token, so only its errors are quoted.
      const maskedErrors = new Masker([token]).mask(errors);
      const problem =
        code === 0
          ? "must print the token alone, on one line"
          : `ended with ${code ?? killedBy}: ${maskedErrors}`;
      reject(new AttemptError("auth", `the provider's keyCommand ${problem}`));
    });
  });
}

export class KeyCommand {
  readonly #command: string;
  readonly #env: Environment;
  #cached: { token: string; expiresAt: number } | null = null;
  #running: { token: Promise<string>; cancel: AbortController; waiters: number } | null = null;

  constructor(command: string, env: Environment) {
    this.#command = command;
    this.#env = env;
  }

  /** Rejects with an AttemptError. `refused` is a token that the provider has just rejected. */
  async token(signal: AbortSignal, refused?: string): Promise<string> {
    if (this.#cached?.token === refused) this.#cached = null;
    if (this.#cached !== null && Date.now() < this.#cached.expiresAt) return this.#cached.token;
    try {
      return await this.#refresh(signal);
    } catch (error) {
      // The old one may still be good, and the provider will say if it is not.
      if (this.#cached === null || signal.aborted) throw error;
      return this.#cached.token;
    }
  }

  async #refresh(signal: AbortSignal): Promise<string> {
    const cancelled = new AttemptError("aborted", "the request was cancelled");
    if (signal.aborted) throw cancelled;
    const cancel = new AbortController();
    this.#running ??= { token: run(this.#command, this.#env, cancel.signal), cancel, waiters: 0 };
    const running = this.#running;
    let onAbort = (): void => {};
    const aborted = new Promise<never>((_, reject) => {
      onAbort = () => reject(cancelled);
    });
    running.waiters += 1;
    signal.addEventListener("abort", onAbort);
    try {
      const token = await Promise.race([running.token, aborted]);
      this.#cached = { token, expiresAt: expiryOf(token) };
      return token;
    } finally {
      signal.removeEventListener("abort", onAbort);
      running.waiters -= 1;
      if (running.waiters === 0) {
        running.cancel.abort();
        this.#running = null;
      }
    }
  }
}

/** By environment, since the same command prints another account's token in another. */
const commands = new WeakMap<Environment, Map<string, KeyCommand>>();

export function keyCommandFor(command: string, env: Environment): KeyCommand {
  const byCommand = commands.get(env) ?? new Map<string, KeyCommand>();
  const shared = byCommand.get(command) ?? new KeyCommand(command, env);
  commands.set(env, byCommand.set(command, shared));
  return shared;
}
