// Keeps provider keys out of commands' environments, and them and other credentials out of every text that
// the engine records.
import { KEY_VARIABLES } from "./providers/index.ts";

/** A shorter value is a placeholder such as "ollama", and hiding it would garble ordinary text. */
const SHORTEST_KEY = 12;

/** With either, a command could drive every session of the home. */
const OWN_VARIABLES = ["LAWFUL_API_KEY", "LAWFUL_DATABASE_URL", "LAWFUL_DATABASE_UNPOOLED_URL"];
const SECRET_VARIABLES = [...KEY_VARIABLES, ...OWN_VARIABLES];

export class Secrets {
  /** Longest first, as one may hold another. */
  readonly keys: readonly string[];
  readonly #providerKeys: readonly string[];

  constructor(env: NodeJS.ProcessEnv, credentials: readonly string[] = []) {
    const isKey = (value: string): boolean => value.length >= SHORTEST_KEY;
    this.#providerKeys = SECRET_VARIABLES.map((name) => env[name]?.trim() ?? "").filter(isKey);
    const keys = new Set([...this.#providerKeys, ...credentials.filter(isKey)]);
    this.keys = [...keys].sort((a, b) => b.length - a.length);
  }

  readonly hide = (text: string): string =>
    this.keys.reduce((hidden, key) => hidden.replaceAll(key, "[key hidden]"), text);

  /** `env` without the key variables, and without any other variable that holds a provider's key. */
  withheldFrom(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    const isSecret = (name: string, value = ""): boolean =>
      SECRET_VARIABLES.includes(name) || this.#providerKeys.some((key) => value.includes(key));
    return Object.fromEntries(Object.entries(env).filter(([name, value]) => !isSecret(name, value)));
  }
}
