// Checks the names of the options with which a session is created or opened.

import type { PolicyObjects } from "../../model/policies/definition.ts";
import { badInput } from "../base/errors.ts";
import { checkOptionNames } from "../base/options.ts";
import type { SettingsInput } from "../base/settings/schema.ts";
import { Settings } from "../base/settings/schema.ts";
import type { ToolSpec } from "../core/provider.ts";
import type { OnApproval } from "../features/approvals/types.ts";
import type { ToolDefinition } from "../features/calls/define.ts";
import type { Blueprint } from "../features/subagents/blueprints/define.ts";

const OPEN_OPTIONS: (keyof OpenOptions)[] = [
  "model",
  "tools",
  "blueprints",
  "laws",
  "onApproval",
  "systemPrompt",
  "settings",
];
const CREATE_OPTIONS: (keyof ServedOptions)[] = [...OPEN_OPTIONS, "cwd", "name", "id", "clientTools"];

function adviceFor(name: string): string | null {
  if (Object.hasOwn(Settings.shape, name)) return `it is a setting, so write {settings: {${name}: ...}}`;
  return CREATE_OPTIONS.some((option) => option === name) ? "only createSession takes it" : null;
}

function checkOnApproval(options: unknown): void {
  const { onApproval } = (options ?? {}) as OpenOptions;
  if (onApproval !== undefined && typeof onApproval !== "function")
    throw badInput("onApproval must be a function, such as async (approval) => ({approved: false})");
}

export function checkCreateOptions(options: unknown): void {
  checkOptionNames("createSession", options, CREATE_OPTIONS, adviceFor);
  checkOnApproval(options);
}

export function checkOpenOptions(options: unknown): void {
  checkOptionNames("openSession", options, OPEN_OPTIONS, adviceFor);
  checkOnApproval(options);
}

const NOT_PER_CALL = "give settings to createSession or openSession, and stop a turn with cancel";

/** `map` passes an index. */
export function messageOptions(method: string, options: unknown): { images?: unknown } {
  if (typeof options !== "object" || options === null) return {};
  const other = Object.keys(options).find((name) => name !== "images");
  if (other === undefined) return options;
  throw badInput(`${method} takes only the option images, and not ${JSON.stringify(other)}; ${NOT_PER_CALL}`);
}

/** For a method that has no options, where a caller may expect limits or a signal to count. `map` passes an index. */
export function checkNoOptions(method: string, extra: readonly unknown[]): void {
  if (typeof extra[0] !== "object" || extra[0] === null) return;
  throw badInput(`${method} takes no options; ${NOT_PER_CALL}`);
}

export interface OpenOptions {
  /** Such as "anthropic/NAME". */
  model?: string;
  tools?: readonly ToolDefinition[];
  /** The specialists that it may spawn, beside those of `extensions` and the shipped one. */
  blueprints?: readonly Blueprint[];
  /** Policies by their names, such as a module's exports. They apply beside those that the session already has. */
  laws?: PolicyObjects | undefined;
  settings?: SettingsInput;
  /**
   * Takes the place of the usual guidance. The directory, the date, skills and instructions still follow it. For a stored
   * session, they are all read again.
   */
  systemPrompt?: string | undefined;
  /** Answers the questions of the session and its subagents. Without it, `run` resolves with the status "waiting". */
  onApproval?: OnApproval;
}

export interface CreateOptions extends OpenOptions {
  /** The directory that the session works in. It must exist. */
  cwd: string;
  /** Unique in the home. */
  name?: string;
  /** "session_" and 32 lowercase hex digits. By default a random one. */
  id?: string;
}

/** What the server can add. */
export interface ServedOptions extends CreateOptions {
  clientTools?: readonly ToolSpec[];
}
