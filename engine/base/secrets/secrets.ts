// The secrets that the engine knows: it withholds their variables from commands, and masks their values.
import { decodeText } from "../decode.ts";
import { KEY_VARIABLES } from "../settings/providers.ts";
import { credentialsInConfig } from "./config-files.ts";
import { type Credential, credentialsOf, isNameVariable, patternsOf } from "./credentials.ts";
import { EnvFiles } from "./env-files.ts";
import {
  type CommandEnvironment,
  commandEnvironment,
  effectiveName,
  withoutRepositoryVariables,
} from "./environment.ts";
import { type MaskedStream, Masker } from "./masker.ts";

export { holdsMask } from "./masker.ts";

const ENGINE_VARIABLES = [
  "LAWFUL_API_KEY",
  "LAWFUL_APPROVAL_KEY",
  "LAWFUL_DATABASE_URL",
  "LAWFUL_DATABASE_UNPOOLED_URL",
];
/** A shorter value may be in another variable, such as PATH, by chance. */
const SHORTEST_COPIED = 12;

/** The time allowed for optional checks of the .env files: a burst of this long, and then this share of the time. */
const REFRESH_BURST_MS = 50;
const REFRESH_SHARE = 0.05;

/** For a message that is stored before its session reads it. */
export function maskedMessage(text: string, cwd: string, env: NodeJS.ProcessEnv): string {
  return new Secrets(env, cwd).watch(cwd).hide(text);
}

export class Secrets {
  readonly masker = new Masker();
  readonly #env: NodeJS.ProcessEnv;
  readonly #engineVariables: readonly string[];
  readonly #providerVariables = new Set<string>();
  /** For finding copies in other variables. */
  readonly #values = { engine: new Masker(), provider: new Masker(), user: new Masker() };
  /** Of the project's folders, users and databases. Masking one everywhere would garble paths and source. */
  readonly #names: Set<string>;
  readonly #files = new EnvFiles({
    onVariables: (variables) => {
      this.#addNames(variables);
      for (const [name, value] of variables) this.addNamed(name, value);
    },
    onConfig: (text) => this.#add(credentialsInConfig(text)),
  });
  #allowanceMs = REFRESH_BURST_MS;
  #allowanceAt = performance.now();

  constructor(env: NodeJS.ProcessEnv, directory = "") {
    this.#env = env;
    this.#names = new Set(directory.split("/").filter(Boolean));
    this.#addNames(Object.entries(env));
    // Without a database of the engine's, PGPASSWORD is the project's own.
    this.#engineVariables = env.LAWFUL_DATABASE_URL ? [...ENGINE_VARIABLES, "PGPASSWORD"] : ENGINE_VARIABLES;
    for (const name of this.#engineVariables) this.#addVariable(name, "engine");
    for (const name of KEY_VARIABLES) this.addProviderKey(name);
    for (const name of Object.keys(env)) this.#addVariable(name, "user");
  }

  #addNames(variables: [name: string, value: string | undefined][]): void {
    for (const [name, value] of variables) if (value && isNameVariable(name)) this.#names.add(value);
  }

  #add(credentials: readonly Credential[], isEngineKey = false): void {
    for (const credential of credentials)
      for (const pattern of patternsOf(credential, isEngineKey, this.#names)) this.masker.add(pattern);
  }

  #addVariable(name: string, owner: "engine" | "provider" | "user"): void {
    const isEngineKey = owner !== "user";
    const credentials = credentialsOf(
      effectiveName(name, this.#env),
      this.#env[name] ?? "",
      isEngineKey || undefined,
    );
    this.#add(credentials, isEngineKey);
    for (const credential of credentials) {
      const { value } = credential;
      if (value.length >= SHORTEST_COPIED && patternsOf(credential, isEngineKey, this.#names).includes(value))
        this.#values[owner].add(value);
    }
  }

  /** A variable that holds a provider's key, whatever its name. Call it before `forCommands`. */
  addProviderKey(variable: string): void {
    this.#providerVariables.add(variable);
    this.#addVariable(variable, "provider");
  }

  /** A header, a variable or a flag: its value is masked if its name is a credential's, and so is a URL's password. */
  addNamed(name: string, value: string): void {
    this.#add(credentialsOf(name, value));
  }

  addCredentials(credentials: readonly Credential[]): void {
    this.#add(credentials);
  }

  /** From now on, the values in this directory's .env files, and the logins in configuration files, are masked. */
  watch(directory: string): this {
    this.#files.watch(directory, this.#env);
    return this.refreshed();
  }

  /** A version of a .env file or a configuration file that is no longer on disk. */
  addFile(name: string, content: Buffer): void {
    this.#files.readText(name, decodeText(content));
  }

  watchFilesNamedIn(text: string, cwd: string): void {
    this.#files.watchNamedIn(text, cwd, this.#env.HOME);
  }

  /** Reads the .env files that have changed. */
  refreshed(): this {
    this.#files.refresh();
    return this;
  }

  /** In a flood of output or a large project, most of these are skipped. */
  refreshIfCheap(): void {
    const now = performance.now();
    this.#allowanceMs = Math.min(
      REFRESH_BURST_MS,
      this.#allowanceMs + (now - this.#allowanceAt) * REFRESH_SHARE,
    );
    this.#allowanceAt = now;
    if (this.#allowanceMs <= 0) return;
    this.refreshed();
    this.#allowanceMs -= performance.now() - now;
  }

  /** With the values known so far. A text that has just come in needs `refreshed()` first. */
  readonly hide = (text: string): string => this.masker.mask(text);

  /** For a tool's output. A command may write a .env file and print it in one go. */
  stream(): MaskedStream {
    const stream = this.masker.stream();
    let isFirst = true;
    const pass = (chunk: Uint8Array): Uint8Array => {
      if (isFirst) this.refreshed();
      else this.refreshIfCheap();
      isFirst = false;
      return stream.pass(chunk);
    };
    return { pass, rest: stream.rest };
  }

  #holds(owner: "engine" | "provider" | "user", value: string): boolean {
    return this.#values[owner].found(value).length > 0;
  }

  /** Whether it holds a key with which the engine itself signs in. */
  holdsEngineKey(value: string): boolean {
    return this.#holds("engine", value) || this.#holds("provider", value);
  }

  /** For commands, the kernel and the tests. */
  forCommands(passEnv: readonly string[]): CommandEnvironment {
    const isEngineVariable = (name: string, value: string): boolean =>
      this.#engineVariables.includes(name) || this.#holds("engine", value);
    return commandEnvironment(this.#env, passEnv, {
      isEngineVariable,
      isProviderVariable: (name) => this.#providerVariables.has(name),
      holdsSecret: (value) => this.#holds("provider", value) || this.#holds("user", value),
    });
  }

  /** For a program that the user runs and the model does not, such as the kernel's installer. */
  withoutEngineKeys(): NodeJS.ProcessEnv {
    const isKey = ([name, value = ""]: [string, string | undefined]): boolean =>
      this.#engineVariables.includes(name) || this.#providerVariables.has(name) || this.holdsEngineKey(value);
    return withoutRepositoryVariables(
      Object.fromEntries(Object.entries(this.#env).filter((it) => !isKey(it))),
    );
  }
}
