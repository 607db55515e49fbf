// Pseudonyms for the names, paths and hashes of a redacted export. Equal values get equal ones, so the rules decide alike.
import { createHmac, randomBytes } from "node:crypto";
import { BUILT_IN_TOOLS } from "../../session/toolbox.ts";

/** These name a vendor's product. Any other model's name may be a path, or a customer's own. */
const PUBLIC_MODEL = /^(anthropic|openai)\/[\w.-]+$/;

/** The rules know these by name. */
const ENGINE_NAMES = [...BUILT_IN_TOOLS.map(({ spec }) => spec.name), "remote/"];

/** They have a meaning in a policy's patterns. */
const PATTERN_CHARACTERS = ["/", "*"];

interface TrieNode {
  shown: string;
  next: Map<string, TrieNode>;
}

function unusedLetter({ next }: TrieNode): string {
  const used = new Set([...next.values()].map(({ shown }) => shown));
  const plain = [..."xyzXYZ0123456789ABCDEFGHIJKLMNOPQRSTUVW"].find((letter) => !used.has(letter));
  return plain ?? String.fromCodePoint(0x20000 + next.size);
}

export class Pseudonyms {
  /** Never written, so no guess at a short text can be confirmed by its hash. */
  readonly #key = randomBytes(32);
  readonly #tools: TrieNode = { shown: "", next: new Map() };
  readonly #known = new Map<string, string>();

  constructor() {
    for (const name of ENGINE_NAMES) this.#known.set(name, this.#encode(name, true));
  }

  /** A policy matches a tool by the start of its name, so names that start alike must still do so. */
  #encode(name: string, isShown: boolean): string {
    let [node, encoded] = [this.#tools, ""];
    for (const letter of name) {
      const shown = (): string =>
        isShown || PATTERN_CHARACTERS.includes(letter) ? letter : unusedLetter(node);
      const next = node.next.get(letter) ?? { shown: shown(), next: new Map() };
      node.next.set(letter, next);
      [node, encoded] = [next, encoded + next.shown];
    }
    return encoded;
  }

  /** A tool's name, or a policy's pattern. */
  addTool(name: string): void {
    if (!this.#known.has(name)) this.#known.set(name, this.#encode(name, false));
  }

  addModel(model: string): void {
    if (this.#known.has(model)) return;
    const provider = /^[a-z]+\//.exec(model)?.[0] ?? "";
    this.#known.set(model, PUBLIC_MODEL.test(model) ? model : provider + this.of(model));
  }

  hash(value: string): string {
    return createHmac("sha256", this.#key).update(value).digest("hex");
  }

  of(text: string): string {
    return text === "" ? "" : (this.#known.get(text) ?? `redacted-${this.hash(text).slice(0, 12)}`);
  }
}
