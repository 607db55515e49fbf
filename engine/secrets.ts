// Keeps provider keys out of commands' environments and out of every text that the engine records.
import { KEY_VARIABLES } from "./providers/index.ts";

/** A shorter value is a placeholder such as "ollama", and hiding it would garble ordinary text. */
const SHORTEST_KEY = 12;

export class Secrets {
  readonly keys: readonly string[];

  constructor(env: NodeJS.ProcessEnv) {
    const values = KEY_VARIABLES.map((name) => env[name]?.trim() ?? "");
    this.keys = values.filter((value) => value.length >= SHORTEST_KEY);
  }

  readonly hide = (text: string): string =>
    this.keys.reduce((hidden, key) => hidden.replaceAll(key, "[key hidden]"), text);

  /** `env` without the key variables, and without any other variable that holds a key. */
  withheldFrom(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    const isSecret = (name: string, value = ""): boolean =>
      KEY_VARIABLES.includes(name) || this.keys.some((key) => value.includes(key));
    return Object.fromEntries(Object.entries(env).filter(([name, value]) => !isSecret(name, value)));
  }
}
