// Has each named program judged as it starts through the PATH.
import path from "node:path";
import { programsNamed } from "../../../model/policies/atoms.ts";
import type { Compiled } from "../../../model/policies/compile.ts";
import { leavesOf } from "../../../model/policies/formula.ts";
import type { CompiledPolicy } from "../../../model/policies/rules.ts";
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
import { parseArguments } from "../../core/tool.ts";
import { programRefusalText } from "../../views/prompt/policies.ts";
import { type PoliciesInPlace, readProgramFacts } from "./effect-facts.ts";
import { showsProgram } from "./matches/index.ts";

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

/** Whether a file that has just changed could change what the policy says. */
export function dependsOnFiles({ rules, atoms }: Compiled, policy: CompiledPolicy): boolean {
  return [...leavesOf(policy.when), ...leavesOf(policy.unless)].some((id) => {
    const machine = rules.conditions[id];
    if (machine?.type !== "atLeast") return true;
    return matchesOf(machine)
      .flatMap(leavesOf)
      .some((atom) => atoms[atom]?.data.type === "writes");
  });
}

export function programsFeature(policies: PoliciesInPlace, deps: ProgramDeps): Feature & ShimSetup {
  const { loop, env, exposed } = deps;
  const { rules, atoms } = policies.compiled;

  /** The commands that a person has approved, by the id of their call. */
  const approved = new Map<string, string>();

  /** An approval is for what its text showed. Another program, which a script starts, must not use it. */
  function callBehind(call: string, argv: string[]): string | null {
    const command = approved.get(call);
    const isShown = command === undefined || showsProgram(command, argv, policies.place);
    return isShown ? (Id.safeParse(call).data ?? null) : null;
  }

  async function judge({ argv, cwd, call }: { argv: string[]; cwd: string; call: string }) {
    const read = (put: typeof refTo) => readProgramFacts(policies, { argv, cwd }, put);
    const texts: string[] = [];
    const program = read((text) => {
      texts.push(text);
      return refTo(text);
    });
    if (!concernsPolicies(rules, program)) return null;
    const judging = policiesOn(rules, program);
    if (loop.state.config?.checkpoints && judging.some((policy) => dependsOnFiles(policies.compiled, policy)))
      await deps.takeCheckpoint();
    const events = await loop.submit((put) => {
      const [disk] = texts.map(put);
      const facts = { ...program.facts, ...(disk && { disk }) };
      const start = { argv: put(JSON.stringify(argv)), cwd: put(cwd), call: callBehind(call, argv) };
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
    onEvent({ type, data }, { judgedCalls = {} }) {
      if (type !== "tool.started") return;
      for (const id of approved.keys()) if (!(id in judgedCalls)) approved.delete(id);
      const { command } = (data.approval_id && parseArguments(data.tool_call.arguments)) || {};
      if (typeof command === "string") approved.set(data.tool_call.id, command);
    },
    prelude: async (call) =>
      call !== null && loop.state.jobs[workOf(call)]?.owner === "user" ? undefined : shims.prelude(call),
    variables: () => shims.variables(),
    abandon: () => shims.close(),
  };
}
