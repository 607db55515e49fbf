// Detects which sandbox mechanisms work on this machine, and asks the rule which one a session gets.
import { execFile } from "node:child_process";
import { type Confinement, chooseMechanism, Gaps, gapsOf } from "../../../model/permissions/sandbox.ts";
import { badInput, messageOf } from "../../base/errors.ts";
import { findProgram } from "../../base/find-program.ts";
import type { Settings } from "../../base/settings/schema.ts";
import { clip, oneLine } from "../../base/text.ts";
import { withSafePath } from "../process/wrapped/programs.ts";
import { isolationFlags } from "./bubblewrap.ts";
import { canFilter } from "./helper/seccomp.ts";
import { Linux, PRCTL } from "./linux.ts";

const PROBE_TIMEOUT_MS = 10_000;

const TURN_OFF =
  "or, if lawful already runs in a container of your own, set LAWFUL_SANDBOX=off or --set sandbox=off";
const GET_BUBBLEWRAP = "install bubblewrap (apt install bubblewrap) and allow it user namespaces";

interface KernelSupport {
  landlock: number;
  seccomp: boolean;
  /** Why there is no Landlock. */
  problem?: string;
}

let kernel: KernelSupport | undefined;
/** Caches successful probes, by network mode and program. */
const workingProbes = new Set<string>();

function hasSeccomp(linux: Linux): boolean {
  try {
    return linux.prctl(PRCTL.getSeccomp) >= 0 && canFilter();
  } catch {
    return false;
  }
}

function probeKernel(): KernelSupport {
  try {
    const linux = new Linux();
    return { landlock: linux.landlockAbi(), seccomp: hasSeccomp(linux) };
  } catch (error) {
    return { landlock: 0, seccomp: false, problem: clip(oneLine(messageOf(error)), 120) };
  }
}

/** Never one that a command could have planted. */
export function findBubblewrap(env: NodeJS.ProcessEnv, writable: readonly string[]): string | null {
  return findProgram("bwrap", withSafePath(env, writable));
}

/** Why it cannot start a sandbox, or null. */
function probeBubblewrap(program: string | null, sharesNetwork: boolean): Promise<string | null> {
  if (program === null) return Promise.resolve("bwrap is not on the PATH");
  const key = `${sharesNetwork} ${program}`;
  if (workingProbes.has(key)) return Promise.resolve(null);
  const args = [...isolationFlags(sharesNetwork), "--", "/bin/sh", "-c", ":"];
  return new Promise((resolve) => {
    execFile(program, args, { cwd: "/", env: {}, timeout: PROBE_TIMEOUT_MS }, (error, _, stderr) => {
      if (error === null) workingProbes.add(key);
      resolve(error && clip(oneLine(stderr.trim() || `${program} failed`), 160));
    });
  });
}

/** It throws bad input if the sandbox that the settings ask for cannot be enforced here. */
export async function chooseConfinement(
  { sandbox, transport, writableFolders }: Pick<Settings, "sandbox" | "transport" | "writableFolders">,
  cwd: string,
  env: NodeJS.ProcessEnv,
  parentDirectories: readonly string[] = [],
): Promise<Confinement> {
  if (transport !== null) return { mechanism: "transport" };
  if (sandbox === "off") return { mechanism: "off" };
  if (process.platform !== "linux")
    throw badInput(
      `the sandbox needs Linux, and this is ${process.platform}; run lawful on Linux ${TURN_OFF}`,
    );

  const { network } = sandbox;
  const program = findBubblewrap(env, [cwd, ...writableFolders, ...parentDirectories]);
  const probing = probeBubblewrap(program, network === "open");
  kernel ??= probeKernel();
  const { landlock, seccomp } = kernel;
  const problem = await probing;

  const mechanism = chooseMechanism({ bubblewrap: problem === null, landlock, seccomp }, network);
  if (mechanism === "no_mechanism")
    throw badInput(
      `commands cannot be confined here: bubblewrap does not work (${problem}), and neither does Landlock (${kernel.problem}); ${GET_BUBBLEWRAP}, use Linux 5.13 or later with Landlock on, ${TURN_OFF}`,
    );
  if (mechanism === "network_unenforceable")
    throw badInput(
      `sandbox.network is "${network}", which Landlock cannot enforce, and bubblewrap does not work (${problem}); ${GET_BUBBLEWRAP}, or set sandbox.network to ${seccomp ? '"none" or ' : ""}"open"`,
    );
  const gaps = gapsOf(mechanism === "bubblewrap", landlock, network);
  return {
    mechanism,
    network,
    landlock_abi: landlock,
    gaps: Gaps.keyof().options.filter((gap) => gaps[gap]),
    ...(parentDirectories.length > 0 && { parent_directories: [...parentDirectories] }),
  };
}
