// `lawful doctor`.
import { examine } from "../doctor/examine.ts";
import { resolveHome } from "../home.ts";
import { counted } from "../text.ts";
import { print, printJson } from "./output.ts";
import type { JsonFlag } from "./stored.ts";

const TONES = { ok: "plain", note: "warning", broken: "bad" } as const;

export async function doctor({ json }: JsonFlag): Promise<number> {
  const { env } = process;
  const counts = { ok: 0, note: 0, broken: 0 };
  for await (const check of examine(resolveHome(undefined, env), process.cwd(), env)) {
    counts[check.status] += 1;
    if (json) {
      printJson({ type: "check", ...check });
      continue;
    }
    const margin = `${check.status.padEnd(8)}${check.name.padEnd(12)}`;
    print(`${margin}${check.message}`, TONES[check.status]);
    if (check.status !== "ok") print(`${" ".repeat(margin.length)}fix: ${check.fix}`);
  }

  const { broken, note: notes } = counts;
  if (json) printJson({ type: "doctor", ok: broken === 0, broken, notes });
  else print(`\n${broken === 0 ? "Nothing is" : broken} broken, ${counted(notes, "note")}.`);
  return broken === 0 ? 0 : 1;
}
