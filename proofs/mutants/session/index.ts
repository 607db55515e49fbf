// Changes one thing in model/session/ at a time, and asks the session laws. docs/internals/checker.md explains it.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import path from "node:path";
import type { Tally } from "../tally.ts";
import { bundleMutants } from "./bundle.ts";
import { EQUIVALENT_IN_SESSION } from "./equivalent.ts";
import { hunt } from "./hunt.ts";
import type { Violation } from "./runs.ts";

const CACHE = path.join(tmpdir(), `lawful-mutants-${userInfo().uid}`);
const LAST_SURVIVORS = path.join(CACHE, "survivors.json");

function howCaught({ law, throws }: Violation): string {
  if (throws) return "throw or hang";
  return law === "every_input_is_decided" ? "give an invalid record" : "break another promise";
}

function lastSurvivors(): string[] {
  if (!existsSync(LAST_SURVIVORS))
    throw new Error("no survivors are known yet; run all the session's mutants first");
  return JSON.parse(readFileSync(LAST_SURVIVORS, "utf8"));
}

export async function tallyOfSession(root: string, onlySurvivors: boolean): Promise<Tally> {
  const bundle = await bundleMutants(root);
  const wanted = onlySurvivors ? lastSurvivors() : null;
  const mutants = bundle.mutants.filter(({ id }) => wanted?.includes(id) ?? true);
  console.log(
    `model/session/: ${mutants.length} mutants${wanted ? ", only those that survived last time" : ""}`,
  );
  const caught = hunt(bundle, mutants, {
    cache: CACHE,
    onWorld: (world, left) => console.log(`  ${left} are left after the world ${world}`),
  });
  const survivors = mutants.filter((mutant) => !caught.has(mutant));
  mkdirSync(CACHE, { recursive: true });
  writeFileSync(LAST_SURVIVORS, JSON.stringify(survivors.map(({ id }) => id)));
  return { breaks: [...caught.values()].map(howCaught), survivors, reasons: EQUIVALENT_IN_SESSION };
}
