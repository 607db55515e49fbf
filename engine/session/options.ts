// Checks the names of the options with which a session is created or opened.
import { badInput } from "../base/errors.ts";
import { checkOptionNames } from "../base/options.ts";
import { Settings } from "../base/settings/schema.ts";
import type { OpenOptions, ServedOptions } from "./plan.ts";

const OPEN_OPTIONS: (keyof OpenOptions)[] = ["model", "tools", "blueprints", "settings"];
const CREATE_OPTIONS: (keyof ServedOptions)[] = [
  ...OPEN_OPTIONS,
  "cwd",
  "name",
  "id",
  "systemPrompt",
  "clientTools",
];

function adviceFor(name: string): string | null {
  if (Object.hasOwn(Settings.shape, name)) return `it is a setting, so write {settings: {${name}: ...}}`;
  return CREATE_OPTIONS.some((option) => option === name) ? "only createSession takes it" : null;
}

export function checkCreateOptions(options: unknown): void {
  checkOptionNames("createSession", options, CREATE_OPTIONS, adviceFor);
}

export function checkOpenOptions(options: unknown): void {
  checkOptionNames("openSession", options, OPEN_OPTIONS, adviceFor);
}

/** For a method that has no options, such as `run`, where a caller may expect limits or a signal to count. `map` passes an index. */
export function checkNoOptions(method: string, extra: readonly unknown[]): void {
  if (typeof extra[0] !== "object" || extra[0] === null) return;
  throw badInput(
    `${method} takes no options; give settings to createSession or openSession, and stop a turn with cancel`,
  );
}
