// What the kernel runs on, when its venv is built, and which command may download.
import * as z from "zod";

/** A session's first cell, `lawful kernel install`, or that with `--check`. */
export const SetupCaller = z.enum(["session", "install", "check"]);
export type SetupCaller = z.infer<typeof SetupCaller>;

export const SetupFacts = z.object({
  hasPython: z.boolean(),
  requirements: z.enum(["none", "unusable", "usable"]),
  /** A complete, checked venv of these requirements on this Python. */
  hasVenv: z.boolean(),
  hasUv: z.boolean(),
});
export type SetupFacts = z.infer<typeof SetupFacts>;

export const SetupLack = z.enum(["python", "requirements", "uv", "venv"]);
export type SetupLack = z.infer<typeof SetupLack>;

export interface BuildCommands {
  create: { offline: boolean };
  fetch: { offline: boolean; requiresHashes: boolean };
  check: { offline: boolean };
}

export type SetupPlan =
  | { kind: "use_python" }
  | { kind: "use_venv" }
  | { kind: "build"; commands: BuildCommands }
  | { kind: "missing"; lack: SetupLack };

export function setupPlan(caller: SetupCaller, facts: SetupFacts): SetupPlan {
  if (!facts.hasPython) return { kind: "missing", lack: "python" };
  if (facts.requirements === "none") return { kind: "use_python" };
  if (facts.requirements === "unusable") return { kind: "missing", lack: "requirements" };
  if (facts.hasVenv) return { kind: "use_venv" };
  if (!facts.hasUv) return { kind: "missing", lack: "uv" };
  if (caller === "check") return { kind: "missing", lack: "venv" };
  return {
    kind: "build",
    commands: {
      create: { offline: true },
      fetch: { offline: caller !== "install", requiresHashes: true },
      check: { offline: true },
    },
  };
}

export const BuildStage = z.enum(["create", "fetch", "check", "usable", "discarded"]);
export type BuildStage = z.infer<typeof BuildStage>;

export const FIRST_BUILD_STAGE = "create";

/** Where a build goes once the command of `stage` has ended. */
export function nextBuildStage(stage: BuildStage, succeeded: boolean): BuildStage {
  switch (stage) {
    case "create":
      return succeeded ? "fetch" : "discarded";
    case "fetch":
      return succeeded ? "check" : "discarded";
    case "check":
      return succeeded ? "usable" : "discarded";
    default:
      return stage;
  }
}

export type SetupRemedy = "get_python" | "fix_requirements" | "get_uv" | "run_install";

export interface SetupFailure {
  fails: "call" | "command";
  /** What a person is told to do, in order. */
  remedies: SetupRemedy[];
}

/** A build that failed lacks "venv". */
export function setupFailure(caller: SetupCaller, lack: SetupLack): SetupFailure {
  const fails = caller === "session" ? "call" : "command";
  switch (lack) {
    case "python":
      return { fails, remedies: ["get_python", "run_install"] };
    case "requirements":
      return { fails, remedies: ["fix_requirements", "run_install"] };
    case "uv":
      return { fails, remedies: ["get_uv", "run_install"] };
    case "venv":
      return { fails, remedies: ["run_install"] };
  }
}
