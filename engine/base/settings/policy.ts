// One layer of the `policy` setting, and the matching of its command patterns.
import { distance } from "fastest-levenshtein";
import * as z from "zod";
import type { ToolPolicy } from "../../../model/session/schema/calls.ts";
import { badInput } from "../errors.ts";
import { withinTime } from "../timeout.ts";

/** A command that cannot be judged in this time counts as denied. */
const MATCH_MS = 1000;

/** These characters are hardly ever meant literally, so a pattern with one is a regular expression. */
const REGULAR = /^\^|\$$|\\|\.[*+]/;

/** What a final " *" stands for, so that "git push *" also finds a bare "git push". */
const END_OF_WORD = "(?![^\\s;&|)`'\"])";

function expressionOf(written: string): RegExp {
  const pattern = written.normalize();
  if (REGULAR.test(pattern)) return new RegExp(pattern, "m");
  const literal = pattern.trim().replace(/[$()+.?[\]^{|}]/g, "\\$&");
  const fromWordStart = /^\w/.test(literal) ? "\\b" : "";
  const start = literal.replace(/\s+\*$/, "");
  const ending = start === literal ? "" : END_OF_WORD;
  return new RegExp(fromWordStart + start.replaceAll("*", ".*").replace(/\s+/g, "\\s+") + ending);
}

function isPattern(pattern: string): boolean {
  try {
    expressionOf(pattern);
    return pattern.trim() !== "";
  } catch {
    return false;
  }
}

const toolNames = z
  .array(z.string().regex(/^(\*|[^*]+\*?)$/))
  .describe('a list of tool names, each of which may end in *, such as ["bash", "github/*"]');

export const PolicyLayer = z.strictObject({
  allowTools: toolNames.nullable().default(null),
  denyTools: toolNames.default([]),
  denyCommands: z
    .array(z.string().refine(isPattern))
    .describe('a list of patterns or valid regular expressions, such as ["git push*"]')
    .default([]),
  readOnly: z.boolean().describe("true or false").default(false),
});
export type PolicyLayer = z.output<typeof PolicyLayer>;

export function toolPolicyOf({ allowTools, denyTools, readOnly }: PolicyLayer): ToolPolicy {
  return { allowTools, denyTools, readOnly };
}

export interface CommandPolicy {
  /** The first pattern, of any layer, that the command matches. If it only may, the reason follows the pattern. */
  denyingPattern(command: string): string | undefined;
}

const joinLines = (command: string): string => command.replaceAll("\\\n", "").normalize();

/** As records before rules 4 were decided: by the command's text alone. */
export function textPolicyOf(layers: readonly PolicyLayer[]): CommandPolicy {
  const patterns = layers.flatMap((layer) => layer.denyCommands);
  return {
    denyingPattern: (command) =>
      patterns.find(
        (pattern) => withinTime(MATCH_MS, () => expressionOf(pattern).test(joinLines(command))) ?? true,
      ),
  };
}

/** The shell parser is loaded only if there is a pattern. */
export async function commandPolicyOf(layers: readonly PolicyLayer[]): Promise<CommandPolicy> {
  const patterns = layers
    .flatMap((layer) => layer.denyCommands)
    .map((written) => ({
      written,
      expression: expressionOf(written),
      start: REGULAR.test(written)
        ? ""
        : written
            .normalize()
            .trim()
            .replace(/\s+/g, " ")
            .replace(/ ?\*.*/, ""),
    }));
  if (patterns.length === 0) return { denyingPattern: () => undefined };
  const { parseCommand } = await import("../shell/patterns.ts");
  return {
    denyingPattern(command) {
      const parsed = parseCommand(command, joinLines(command));
      const matched = patterns.find((pattern) => withinTime(MATCH_MS, () => parsed.matches(pattern)) ?? true);
      const doubted = patterns.find((pattern) => parsed.doubt(pattern) !== null);
      return matched?.written ?? (doubted && `${doubted.written} (cannot tell: ${parsed.doubt(doubted)})`);
    },
  };
}

/** Refuses a near miss of a tool's name, which would deny nothing. Other unknown names may be for other sessions. */
export function checkDeniedNames(layers: readonly PolicyLayer[], tools: readonly string[]): void {
  for (const name of layers.flatMap((layer) => layer.denyTools)) {
    if (tools.includes(name) || name.endsWith("*")) continue;
    // "bash, dyn" and "bash(rm)" are near misses too. After a "/", an MCP server's tool may be called anything.
    const [word = name] = name.includes("/") ? [] : name.trim().split(/[\s,(]/);
    const meant = tools.find((tool) => distance(tool.toLowerCase(), word.toLowerCase()) <= 1);
    if (meant !== undefined)
      throw badInput(`policy.denyTools names ${JSON.stringify(name)}, which is no tool; write "${meant}"`);
  }
}
