// Has each named program judged as it starts through the PATH.
import path from "node:path";
import { programsNamed } from "../../../model/policies/atoms.ts";
import { leavesOf } from "../../../model/policies/formula.ts";
import type { CompiledPolicy, PolicyRules } from "../../../model/policies/rules.ts";
import { matchesOf } from "../../../model/session/judged-calls.ts";
import { workOf } from "../../../model/session/lookup.ts";
import { concernsPolicies, policiesOn } from "../../../model/session/routes/programs.ts";
import { Id } from "../../../model/session/schema/facts.ts";
import type { ShimSetup } from "../../adapters/process/transport.ts";
import { Shims } from "../../adapters/shims/shims.ts";
import { makePrivateFolder, shimsFolder } from "../../base/home.ts";
import { resolveRealPath } from "../../base/real-path.ts";
import type { Feature } from "../../core/feature.ts";
import type { Loop } from "../../core/loop.ts";
import { refTo } from "../../core/texts.ts";
import { programRefusalText } from "../../views/prompt/policies.ts";
import { type PoliciesInPlace, readProgramFacts } from "./effect-facts.ts";

export interface ProgramDeps {
  loop: Pick<Loop, "state" | "submit">;
  /** The session's own. */
  folder: string;
  /** What commands get. */
  env: NodeJS.ProcessEnv;
  /** The folders that confined commands can write. */
  exposed: readonly string[];
  takeCheckpoint(): Promise<unknown>;
}

/** Whether a file that the command has just changed could change what the policy says. */
function dependsOnFiles({ compiled }: PoliciesInPlace, rules: PolicyRules, policy: CompiledPolicy): boolean {
  return [...leavesOf(policy.when), ...leavesOf(policy.unless)].some((id) => {
    const machine = rules.conditions[id];
    if (machine?.type !== "atLeast") return true;
    return matchesOf(machine)
      .flatMap(leavesOf)
      .some((atom) => compiled.atoms[atom]?.data.type === "writes");
  });
}

export function programsFeature(policies: PoliciesInPlace, deps: ProgramDeps): Feature & ShimSetup {
  const { loop, env, exposed } = deps;
  const { rules, atoms } = policies.compiled;

  async function judge({ argv, cwd, call }: { argv: string[]; cwd: string; call: string }) {
    const read = (put: typeof refTo) => readProgramFacts(policies, { argv, cwd }, put);
    const texts: string[] = [];
    const program = read((text) => {
      texts.push(text);
      return refTo(text);
    });
    if (!concernsPolicies(rules, program)) return null;
    const judging = policiesOn(rules, program);
    if (loop.state.config?.checkpoints && judging.some((policy) => dependsOnFiles(policies, rules, policy)))
      await deps.takeCheckpoint();
    const events = await loop.submit((put) => {
      const [disk] = texts.map(put);
      const facts = { ...program.facts, ...(disk && { disk }) };
      const start = { argv: put(JSON.stringify(argv)), cwd: put(cwd), call: Id.safeParse(call).data ?? null };
      return { type: "program", ...start, facts, named: program.named };
    });
    const judged = events.find((event) => event.type === "program.judged");
    if (judged === undefined) throw new Error("the session gave no verdict");
    return judged.data.step === "refuse" ? programRefusalText(judged.data) : null;
  }

  const folder = shimsFolder(resolveRealPath(deps.folder));
  // A sandbox shows only what exists when it starts, which the user's own command may make it do.
  makePrivateFolder(path.join(folder, "pipes"));
  const shims = new Shims({ folder, programs: programsNamed(Object.values(atoms)), env, exposed, judge });
  return {
    prelude: async (call) =>
      call !== null && loop.state.jobs[workOf(call)]?.owner === "user" ? undefined : shims.prelude(call),
    variables: () => shims.variables(),
    abandon: () => shims.close(),
  };
}
