// `lawful doctor`.

import { badInput } from "../../base/errors.ts";
import { resolveHome } from "../../base/home.ts";
import { layerOfFlags } from "../../base/settings/layers.ts";
import { counted } from "../../base/text.ts";
import { runChecks } from "../doctor/checks.ts";
import { checkModel, type ModelChoice } from "../doctor/model.ts";
import { print, printJson } from "./output.ts";
import type { JsonFlag } from "./sessions.ts";

const TONES = { ok: "plain", note: "warning", broken: "bad" } as const;

async function* checks(choice: ModelChoice | undefined): ReturnType<typeof runChecks> {
  const { env } = process;
  const [home, cwd] = [resolveHome(undefined, env), process.cwd()];
  yield* runChecks(home, cwd, env);
  if (choice === undefined) return;
  for (const result of await checkModel(choice, home, cwd, env)) yield { name: "model", ...result };
}

export interface DoctorFlags extends JsonFlag {
  model?: string;
  set?: string[];
}

export async function doctorCommand({ json, model, set }: DoctorFlags): Promise<number> {
  if (model === undefined && set !== undefined)
    throw badInput("--set is for the call to a model; add --model");
  const choice = model === undefined ? undefined : { model, settings: layerOfFlags(set ?? []) };
  const counts = { ok: 0, note: 0, broken: 0 };
  for await (const check of checks(choice)) {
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
