// The default sandbox: which mechanism confines a session, and what it shows of the file system.
import * as z from "zod";
import { Count } from "../common/count.ts";
import { isInside, locate, type PathRoots, pathVerdict, Segments } from "./path.ts";

export const Permission = z.enum(["none", "read", "write"]);
export type Permission = z.infer<typeof Permission>;

/** The permission for everything in `folder`, except what is in a deeper region. */
export const Region = z.strictObject({ folder: Segments, permission: Permission });
export type Region = z.infer<typeof Region>;

export function regionAt(roots: PathRoots, folder: Segments): Region {
  const place = locate(roots, folder);
  if (pathVerdict("write", place) === "allowed") return { folder, permission: "write" };
  return { folder, permission: pathVerdict("read", place) === "allowed" ? "read" : "none" };
}

/** The folders at which the path rule's verdict can change. It is a list of lists, which the solver follows best. */
export function boundariesOf(roots: PathRoots): Segments[][] {
  const { directory, writable, home, lent, own, secrets, opened, temporary, guarded } = roots;
  return [[[], directory, home], writable, lent, own, secrets, opened, temporary, guarded];
}

export function sandboxPlan(roots: PathRoots): Region[][] {
  return boundariesOf(roots).map((folders) => folders.map((folder) => regionAt(roots, folder)));
}

/** Landlock only grants, and a grant covers a whole tree. So it cannot enforce a plan that has such a region. */
export function isExclusion(region: Region, plan: Region[]): boolean {
  return (
    region.permission !== "write" &&
    plan.some((outer) => outer.permission === "write" && isInside(outer.folder, region.folder))
  );
}

export const SandboxNetwork = z.enum(["open", "listed", "none"]);
export type SandboxNetwork = z.infer<typeof SandboxNetwork>;

export const SandboxSupport = z.strictObject({
  /** Whether bwrap has started a sandbox. */
  bubblewrap: z.boolean(),
  /** The version of Landlock's ABI, or 0 without it. */
  landlock: Count,
  seccomp: z.boolean(),
});
export type SandboxSupport = z.infer<typeof SandboxSupport>;

export type MechanismChoice = "bubblewrap" | "landlock" | "no_mechanism" | "network_unenforceable";

/** Landlock tells connections apart by port and not by address, so it cannot hold them to a proxy. */
export function chooseMechanism(machine: SandboxSupport, network: SandboxNetwork): MechanismChoice {
  if (machine.bubblewrap) return "bubblewrap";
  if (machine.landlock === 0) return "no_mechanism";
  return network === "open" || (network === "none" && machine.seccomp) ? "landlock" : "network_unenforceable";
}

/** The first version of Landlock that controls each. */
export const LANDLOCK_SINCE = { truncation: 3, scopes: 6, namedSockets: 9 } as const;

/** What this kernel lets a command do that a newer one would block. */
export const Gaps = z.strictObject({
  truncation: z.boolean(),
  signals: z.boolean(),
  abstract_sockets: z.boolean(),
  named_sockets: z.boolean(),
});
export type Gaps = z.infer<typeof Gaps>;

/** Under bubblewrap, Landlock adds only the control of sockets. Abstract ones belong to a network namespace. */
export function gapsOf(isBubblewrap: boolean, landlock: number, network: SandboxNetwork): Gaps {
  return {
    truncation: !isBubblewrap && landlock < LANDLOCK_SINCE.truncation,
    signals: !isBubblewrap && landlock < LANDLOCK_SINCE.scopes,
    abstract_sockets: landlock < LANDLOCK_SINCE.scopes && (!isBubblewrap || network === "open"),
    named_sockets: landlock < LANDLOCK_SINCE.namedSockets,
  };
}

/** How a session's commands are confined, as its journal records it. */
export const Confinement = z.discriminatedUnion("mechanism", [
  z.strictObject({ mechanism: z.enum(["off", "transport"]) }),
  z.strictObject({
    mechanism: z.enum(["bubblewrap", "landlock"]),
    network: SandboxNetwork,
    landlock_abi: Count,
    gaps: z.array(Gaps.keyof()),
    /** What it must not write: the directories that an isolated subagent's copy comes from, or those closed to a rerun. */
    parent_directories: z.array(z.string()).optional(),
  }),
]);
export type Confinement = z.infer<typeof Confinement>;
