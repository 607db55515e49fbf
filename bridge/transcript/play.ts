// Runs a transcript's commands through one side, and writes the transcript again with what they led to.
import type { RigSettings } from "../rig/plan.ts";
import { commandFrom } from "./commands.ts";
import { linesOf } from "./lines.ts";
import { Names } from "./names.ts";
import type { Side } from "./side.ts";

const SETTINGS = /^settings (.*)$/m;
const INDENT = "    ";

export async function play(
  transcript: string,
  open: (settings: RigSettings) => Promise<Side>,
): Promise<string> {
  const side = await open(JSON.parse(SETTINGS.exec(transcript)?.[1] ?? "{}") as RigSettings);
  const names = new Names();
  const written: string[] = [];
  try {
    for (const line of transcript.split("\n").filter((line) => !line.startsWith(" "))) {
      written.push(line);
      if (line === "" || line.startsWith("#") || SETTINGS.test(line)) continue;
      const entries = await side.execute(commandFrom(line, names));
      written.push(...entries.flatMap(linesOf).map((entry) => INDENT + names.shorten(entry)));
    }
  } catch (error) {
    throw new Error(`the transcript stopped here:\n${written.slice(-12).join("\n")}`, { cause: error });
  } finally {
    await side.close();
  }
  return written.join("\n");
}
