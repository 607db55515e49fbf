// A session's confinement, for a person.
import type { Confinement, Gaps } from "../../../model/permissions/sandbox.ts";

const GAPS: Record<keyof Gaps, string> = {
  truncation: "empty files that they cannot write",
  signals: "signal your other processes",
  abstract_sockets: "reach the host's abstract sockets",
  named_sockets: "reach the host's named sockets",
};

export function describeSandbox(confinement: Confinement): string {
  if (!("network" in confinement))
    return confinement.mechanism === "off" ? "unconfined" : "under a transport";
  const { mechanism, network } = confinement;
  const name = mechanism === "landlock" ? "Landlock" : mechanism;
  return `sandboxed by ${name}${network === "open" ? "" : `, network ${network}`}`;
}

/** Null if this kernel leaves none. */
export function describeSandboxGaps(confinement: Confinement): string | null {
  if (!("gaps" in confinement) || confinement.gaps.length === 0) return null;
  const { mechanism, gaps } = confinement;
  const later = (gap: keyof Gaps): string =>
    gap === "named_sockets" && mechanism === "bubblewrap" ? " that are made later" : "";
  return `on this kernel, commands can still ${gaps.map((gap) => GAPS[gap] + later(gap)).join(", and ")}`;
}
