// Rewrites a tree's records without names and paths, and chains them anew. It follows the records' schemas and
// replaces every free string, so a new field shows nothing until someone decides that it may.
import * as z from "zod";
import { evolve, NEW_SESSION } from "../../../model/session/evolve.ts";
import { Config } from "../../../model/session/schema/config.ts";
import { Event } from "../../../model/session/schema/events.ts";
import { Id, Intent, Sha256 } from "../../../model/session/schema/facts.ts";
import { Input } from "../../../model/session/schema/inputs.ts";
import type { ChainLink } from "../../core/chain.ts";
import type { JournalRecord } from "../../core/record.ts";
import type { JournalSource } from "../../core/source.ts";
import { sha256 } from "../../core/texts.ts";
import { derive } from "../decisions.ts";
import { Pseudonyms } from "./pseudonyms.ts";

/** How the rules remember a job that the model was told of. */
const JOB_MARK = /^job_[0-9a-f]{32}( stopping)?$/;

/** The ids of a policy's matches and conditions, of a subagent's copy of the directory, and of a call that one remembers. */
const POLICY_ID = /^([mc]\d+)?(@session_[0-9a-f]{32})?$|^call_[0-9a-f]{32}$/;

type Schema = z.core.$ZodType;
type Fields = Record<string, unknown>;

/** Returns a value's replacement, or undefined to recurse into its parts. */
type Rewrite = (schema: Schema, value: unknown, key: string) => unknown;

function optionFor({ options, ...union }: z.core.$ZodUnionDef, value: unknown): Schema | undefined {
  const { discriminator: tag } = union as Partial<z.core.$ZodDiscriminatedUnionDef>;
  if (tag === undefined) return options.find((option) => z.safeParse(option, value).success);
  return options.find((option) => option._zod.propValues?.[tag]?.has((value as Fields)[tag] as string));
}

function rewritten(schema: Schema | undefined, value: unknown, rewrite: Rewrite, key = ""): unknown {
  if (schema === undefined) throw new Error(`a record has ${key} where its schema has none`);
  if (value === null || value === undefined) return value;
  const replaced = rewrite(schema, value, key);
  if (replaced !== undefined) return replaced;
  const { def } = (schema as z.core.$ZodTypes)._zod;
  const entries = (): [string, unknown][] => Object.entries(value as Fields);
  switch (def.type) {
    case "optional":
    case "nullable":
      return rewritten(def.innerType, value, rewrite, key);
    case "lazy":
      return rewritten(def.getter(), value, rewrite, key);
    case "union":
      return rewritten(optionFor(def, value), value, rewrite, key);
    case "array":
      return (value as unknown[]).map((item) => rewritten(def.element, item, rewrite, key));
    case "object":
      return Object.fromEntries(
        entries().map(([name, part]) => [name, rewritten(def.shape[name], part, rewrite, name)]),
      );
    case "record":
      return Object.fromEntries(
        entries().map(([name, part]) => [
          // Pending messages are keyed by sequence number.
          /^\d+$/.test(name) ? name : rewritten(def.keyType, name, rewrite, key),
          rewritten(def.valueType, part, rewrite, key),
        ]),
      );
    case "string":
    case "number":
    case "boolean":
    case "enum":
    case "literal":
      return value;
    default:
      throw new Error(`a record's ${key} is a ${def.type}, which cannot be redacted`);
  }
}

function fingerprintsIn(event: Event | undefined): { print: number }[] {
  return [event?.next.repeats, event?.next.timeouts].flatMap((counts) => counts?.echoes ?? []);
}

export interface RedactedLink {
  link: ChainLink;
  record: JournalRecord;
  hash: string;
}

export class Redaction {
  readonly #names = new Pseudonyms();
  /** The new hash of each record of a subagent, since its parent's reports name them. */
  readonly #heads = new Map<string, string>();

  /** To be awaited before `links`. Each subagent is read after its own subagents. */
  async hashSubagentsOf(source: JournalSource): Promise<void> {
    for (const child of (await source.children?.()) ?? []) {
      await this.hashSubagentsOf(child);
      for await (const { link, hash } of this.links(child)) this.#heads.set(link.hash, hash);
    }
  }

  /** Events only repeat the tools and models that an input has named. */
  readonly #collectNames: Rewrite = (schema, value, key) => {
    const names = this.#names;
    if (schema === Config) {
      const { tools, rules, fallbacks = [], compaction } = value as Config;
      const patterns = (rules.policy ?? []).flatMap(({ allowTools, denyTools }) => [
        ...(allowTools ?? []),
        ...denyTools,
      ]);
      for (const name of [...tools.map((tool) => tool.name), ...patterns]) names.addTool(name);
      for (const model of [...fallbacks, ...Object.keys(compaction?.windows ?? {})]) names.addModel(model);
    } else if (key === "model" && typeof value === "string") names.addModel(value);
    else if (schema === Intent) names.addTool(String((value as Fields).target ?? ""));
    else if (typeof value === "object" && "intent" in (value as Fields))
      names.addTool(String((value as Fields).name));
    return undefined;
  };

  #hide(prints: ReadonlyMap<unknown, number>): Rewrite {
    return (schema, value, key) => {
      if (key === "print") return prints.get(value);
      if (schema._zod.def.type !== "string") return undefined;
      const text = value as string;
      if (schema === Sha256) return this.#heads.get(text) ?? this.#names.hash(text);
      if (schema !== Id) return JOB_MARK.test(text) || POLICY_ID.test(text) ? text : this.#names.of(text);
      // Ids are random, but for that of a user's or an agent's memory, which is made from the name.
      const prefix = text.slice(0, -32);
      return key.startsWith("memory") ? prefix + this.#names.hash(text).slice(0, 32) : text;
    };
  }

  /** Each record keeps its own events, so one that the rules did not make is still found. */
  async *links(source: JournalSource): AsyncGenerator<RedactedLink> {
    // The progress rule computes a number from a call's name and hashes, so that number changes with them.
    const prints = new Map<number, number>();
    const hide = this.#hide(prints);
    let state = NEW_SESSION;
    let previous: string | null = null;
    for await (const link of source.links()) {
      rewritten(Input, link.record.input, this.#collectNames);
      const input = rewritten(Input, link.record.input, hide) as Input;
      const derived = link.record.events.some((event) => fingerprintsIn(event).length > 0)
        ? derive(state, input)
        : null;
      for (const [index, event] of (derived && "events" in derived ? derived.events : []).entries()) {
        const recomputed = fingerprintsIn(event);
        for (const [at, { print }] of fingerprintsIn(link.record.events[index]).entries())
          if (!prints.has(print)) prints.set(print, recomputed[at]?.print ?? print);
      }
      const events = link.record.events.map((event) => rewritten(Event, event, hide) as Event);
      state = events.reduce(evolve, state);
      const record: JournalRecord = { ...link.record, previous, input, events };
      previous = sha256(JSON.stringify(record));
      yield { link, record, hash: previous };
    }
  }
}
