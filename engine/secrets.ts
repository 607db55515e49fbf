// Keeps provider keys out of commands' environments, and them and other credentials out of every text that
// the engine records.
import { passwordsIn } from "./journal/postgres/address.ts";
import { KEY_VARIABLES } from "./providers/index.ts";

/** A shorter value is a placeholder such as "ollama", and hiding it would garble ordinary text. */
const SHORTEST_KEY = 12;

/** With the server's key or the database, a command could drive every session of the home. */
const DATABASE_VARIABLES = ["LAWFUL_DATABASE_URL", "LAWFUL_DATABASE_UNPOOLED_URL"];
const SECRET_VARIABLES = [...KEY_VARIABLES, "LAWFUL_API_KEY", ...DATABASE_VARIABLES];

export class Secrets {
  /** Longest first, as one may hold another. */
  readonly keys: readonly string[];
  readonly #variables: readonly string[];
  readonly #engineKeys: readonly string[];

  constructor(env: NodeJS.ProcessEnv, credentials: readonly string[] = []) {
    const isKey = (value: string): boolean => value.length >= SHORTEST_KEY;
    // Without a database of the engine's, PGPASSWORD is the project's own.
    this.#variables = env.LAWFUL_DATABASE_URL ? [...SECRET_VARIABLES, "PGPASSWORD"] : SECRET_VARIABLES;
    const passwords = DATABASE_VARIABLES.flatMap((name) => passwordsIn(env[name] ?? ""));
    this.#engineKeys = [...this.#variables.map((name) => env[name]?.trim() ?? ""), ...passwords].filter(
      isKey,
    );
    const keys = new Set([...this.#engineKeys, ...credentials.filter(isKey)]);
    this.keys = [...keys].sort((a, b) => b.length - a.length);
  }

  readonly hide = (text: string): string =>
    this.keys.reduce((hidden, key) => hidden.replaceAll(key, "[key hidden]"), text);

  /** `env` without the key variables, and without any other variable that holds one of their values. */
  withheldFrom(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    const isSecret = (name: string, value = ""): boolean =>
      this.#variables.includes(name) || this.#engineKeys.some((key) => value.includes(key));
    return Object.fromEntries(Object.entries(env).filter(([name, value]) => !isSecret(name, value)));
  }
}
