import * as z from "zod";
import {
  BuildStage,
  FIRST_BUILD_STAGE,
  nextBuildStage,
  SetupCaller,
  SetupFacts,
  SetupLack,
  type SetupPlan,
  setupFailure,
  setupPlan,
} from "../../model/python/kernel-setup.ts";
import { invariant, law, machine, same } from "../law.ts";

function mayDownload(plan: SetupPlan): boolean {
  if (plan.kind !== "build") return false;
  const { create, fetch, check } = plan.commands;
  return !create.offline || !fetch.offline || !check.offline;
}

function wantsVenv({ hasPython, requirements, hasVenv }: SetupFacts): boolean {
  return hasPython && requirements === "usable" && !hasVenv;
}

/** The stage after three commands with these results. */
function stageAfter(first: boolean, second: boolean, third: boolean): BuildStage {
  return nextBuildStage(nextBuildStage(nextBuildStage(FIRST_BUILD_STAGE, first), second), third);
}

export const kernel_session_never_downloads = law({
  says: "every command of a session's plan is offline",
  forAll: { facts: SetupFacts },
  holds: ({ facts }) => !mayDownload(setupPlan("session", facts)),
});

export const kernel_download_only_on_install = law({
  says: "only an install that lacks its venv may download, and only in the command that fetches wheels",
  forAll: { caller: SetupCaller, facts: SetupFacts },
  given: ({ caller, facts }) => mayDownload(setupPlan(caller, facts)),
  holds: ({ caller, facts }) => {
    const plan = setupPlan(caller, facts);
    const onlyFetch = plan.kind === "build" && plan.commands.create.offline && plan.commands.check.offline;
    return caller === "install" && !facts.hasVenv && onlyFetch;
  },
});

const build = machine({
  setting: z.object({ caller: SetupCaller, facts: SetupFacts }),
  state: BuildStage,
  event: z.boolean(),
  initial: () => FIRST_BUILD_STAGE,
  step: (_setting, stage, succeeded) => ({ state: nextBuildStage(stage, succeeded) }),
});

export const kernel_fetch_verified_before_use = invariant(build, {
  says: "a venv is usable only once its wheels were fetched under their hashes and it then passed the check",
  ghost: z.object({ hashed: z.boolean(), checked: z.boolean() }),
  start: () => ({ hashed: false, checked: false }),
  given: ({ setting }) => setupPlan(setting.caller, setting.facts).kind === "build",
  track: ({ setting, state, ghost, event: succeeded }) => {
    const plan = setupPlan(setting.caller, setting.facts);
    const hashes = plan.kind === "build" && plan.commands.fetch.requiresHashes;
    if (state === "fetch") return { hashed: succeeded && hashes, checked: false };
    return state === "check" ? { ...ghost, checked: succeeded } : ghost;
  },
  holds: ({ state, ghost }) => state !== "usable" || (ghost.hashed && ghost.checked),
});

export const kernel_setup_runs = law({
  says: "a venv that is wanted and can be built is built: usable if all three commands succeed, else discarded",
  restates: true,
  forAll: {
    caller: SetupCaller,
    facts: SetupFacts,
    create: z.boolean(),
    fetch: z.boolean(),
    check: z.boolean(),
  },
  given: ({ caller, facts }) => caller !== "check" && wantsVenv(facts) && facts.hasUv,
  holds: ({ caller, facts, create, fetch, check }) =>
    setupPlan(caller, facts).kind === "build" &&
    stageAfter(create, fetch, check) === (create && fetch && check ? "usable" : "discarded"),
});

export const kernel_install_fetches = law({
  says: "an install that wants a venv and has uv may download its wheels",
  restates: true,
  forAll: { facts: SetupFacts },
  given: ({ facts }) => wantsVenv(facts) && facts.hasUv,
  holds: ({ facts }) => {
    const plan = setupPlan("install", facts);
    return plan.kind === "build" && !plan.commands.fetch.offline;
  },
});

export const kernel_plan_exact = law({
  says: "each plan is made in exactly its own case: what is there is used, the first lack is named, and a check never builds",
  restates: true,
  forAll: { caller: SetupCaller, facts: SetupFacts },
  holds: ({ caller, facts }) => {
    const plan = setupPlan(caller, facts);
    const lack = plan.kind === "missing" ? plan.lack : null;
    const { hasPython, requirements, hasVenv, hasUv } = facts;
    return (
      (plan.kind === "use_python") === (hasPython && requirements === "none") &&
      (plan.kind === "use_venv") === (hasPython && requirements === "usable" && hasVenv) &&
      (plan.kind === "build") === (wantsVenv(facts) && hasUv && caller !== "check") &&
      (lack === "python") === !hasPython &&
      (lack === "requirements") === (hasPython && requirements === "unusable") &&
      (lack === "uv") === (wantsVenv(facts) && !hasUv) &&
      (lack === "venv") === (wantsVenv(facts) && hasUv && caller === "check")
    );
  },
});

export const kernel_missing_spares_tools = law({
  says: "in a session, whatever the kernel lacks fails only the call that needed it; elsewhere it fails the command",
  restates: true,
  forAll: { caller: SetupCaller, lack: SetupLack },
  holds: ({ caller, lack }) =>
    setupFailure(caller, lack).fails === (caller === "session" ? "call" : "command"),
});

export const kernel_missing_names_install = law({
  says: "every failure ends by naming the install, after exactly what the install cannot supply",
  restates: true,
  forAll: { caller: SetupCaller, lack: SetupLack },
  holds: ({ caller, lack }) => {
    const { remedies } = setupFailure(caller, lack);
    if (lack === "venv") return same(remedies, ["run_install"]);
    const first = lack === "python" ? "get_python" : lack === "uv" ? "get_uv" : "fix_requirements";
    return same(remedies, [first, "run_install"]);
  },
});
