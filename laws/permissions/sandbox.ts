import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import {
  FileAccess,
  isInside,
  locate,
  PathRoots,
  pathVerdict,
  Segments,
} from "../../model/permissions/path.ts";
import {
  boundariesOf,
  chooseMechanism,
  gapsOf,
  isExclusion,
  Region,
  regionAt,
  SandboxNetwork,
  SandboxSupport,
  sandboxPlan,
} from "../../model/permissions/sandbox.ts";
import { law, same } from "../law.ts";

export const sandbox_agrees_with_file_tools = law({
  says: "in each folder that the sandbox is built from, it allows commands exactly what the file tools are allowed",
  forAll: { roots: PathRoots, path: Segments, access: FileAccess },
  holds: ({ roots, path, access }) => {
    const { permission } = regionAt(roots, path);
    const allows = access === "write" ? permission === "write" : permission !== "none";
    const isKnown = permission === "none" || permission === "read" || permission === "write";
    return isKnown && allows === (pathVerdict(access, locate(roots, path)) === "allowed");
  },
});

// The next laws carry that from a region's folder to every path for which the region is the deepest.
// The solver cannot take that in one step.

function lieAlike(folders: Segments[], one: Segments, other: Segments): boolean {
  return folders.every((folder) => isInside(folder, one) === isInside(folder, other));
}

export const deepest_region_stands_for_a_path = law({
  says: "a path lies in the same regions as the folder of the deepest region that holds it",
  forAll: { deepest: Segments, other: Segments, path: Segments },
  given: ({ deepest, other, path }) =>
    isInside(deepest, path) && (!isInside(other, path) || other.length <= deepest.length),
  holds: ({ deepest, other, path }) => isInside(other, path) === isInside(other, deepest),
});

export const secrecy_changes_only_at_regions = law({
  says: "of two paths that lie in the same regions, both are secret or neither is",
  forAll: { roots: PathRoots, one: Segments, other: Segments },
  given: ({ roots, one, other }) => boundariesOf(roots).every((folders) => lieAlike(folders, one, other)),
  holds: ({ roots, one, other }) => locate(roots, one).inSecret === locate(roots, other).inSecret,
});

export const writability_changes_only_at_regions = law({
  says: "of two paths that lie in the same regions, both are in a writable folder or neither is",
  forAll: { roots: PathRoots, one: Segments, other: Segments },
  given: ({ roots, one, other }) => boundariesOf(roots).every((folders) => lieAlike(folders, one, other)),
  holds: ({ roots, one, other }) => locate(roots, one).inWritable === locate(roots, other).inWritable,
});

export const other_facts_change_only_at_regions = law({
  says: "two paths that lie in the same regions are alike in every other fact that the path rule judges",
  forAll: { roots: PathRoots, one: Segments, other: Segments },
  given: ({ roots, one, other }) => boundariesOf(roots).every((folders) => lieAlike(folders, one, other)),
  holds: ({ roots, one, other }) => {
    const judged = { inSecret: false, inWritable: false };
    return same({ ...locate(roots, one), ...judged }, { ...locate(roots, other), ...judged });
  },
});

export const plan_covers_every_path = law({
  says: "some region of the sandbox's plan holds every path",
  forAll: { roots: PathRoots, path: Segments },
  holds: ({ roots, path }) =>
    sandboxPlan(roots).some((regions) => regions.some(({ folder }) => isInside(folder, path))),
});

export const grant_never_covers_a_closed_region = law({
  says: "Landlock takes a region exactly when it is writable, or no writable region holds it",
  restates: true,
  forAll: { region: Region, plan: z.array(Region) },
  holds: ({ region, plan }) => {
    const holders = plan.every(
      (outer) => !isInside(outer.folder, region.folder) || outer.permission !== "write",
    );
    return isExclusion(region, plan) === !(holders || region.permission === "write");
  },
});

export const mechanism_enforces_the_network = law({
  says: "a session runs exactly when a mechanism that works here enforces its sandbox.network, and bubblewrap comes first",
  restates: true,
  forAll: { machine: SandboxSupport, network: SandboxNetwork },
  holds: ({ machine, network }) => {
    const choice = chooseMechanism(machine, network);
    const landlockFails = network === "listed" || (network === "none" && !machine.seccomp);
    if (choice === "bubblewrap") return machine.bubblewrap;
    if (choice === "no_mechanism") return !machine.bubblewrap && machine.landlock < 1;
    return (
      !machine.bubblewrap &&
      machine.landlock >= 1 &&
      choice === (landlockFails ? "network_unenforceable" : "landlock")
    );
  },
});

export const every_gap_is_reported = law({
  says: "a gap is reported exactly when neither a namespace nor this version of Landlock closes it",
  restates: true,
  forAll: { isBubblewrap: z.boolean(), abi: Count, network: SandboxNetwork },
  holds: ({ isBubblewrap, abi, network }) => {
    const gaps = gapsOf(isBubblewrap, abi, network);
    const hasOwnNetwork = isBubblewrap && (network === "none" || network === "listed");
    return (
      gaps.truncation !== (isBubblewrap || abi >= 3) &&
      gaps.signals !== (isBubblewrap || abi >= 6) &&
      gaps.abstract_sockets !== (hasOwnNetwork || abi >= 6) &&
      gaps.named_sockets !== abi >= 9
    );
  },
});
