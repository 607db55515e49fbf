import * as z from "zod";
import { Count } from "../model/count.ts";
import { FileAccess, isInside, locate, pathVerdict, Segments, Territory } from "../model/path.ts";
import {
  chooseMechanism,
  gapsOf,
  isExclusion,
  Machine,
  permissionAt,
  Region,
  SandboxNetwork,
  sandboxPlan,
} from "../model/sandbox.ts";
import { law } from "./law.ts";

export const permission_is_the_verdict = law({
  says: "a permission allows exactly what the path rule allows the file tools",
  forAll: { territory: Territory, path: Segments, access: FileAccess },
  holds: ({ territory, path, access }) => {
    const permission = permissionAt(territory, path);
    const allows = permission === "write" || permission === access;
    return allows === (pathVerdict(access, locate(territory, path)) === "allowed");
  },
});

export const sandbox_agrees_with_file_tools = law({
  says: "the deepest region of the sandbox's plan that holds a path gives it the permission that the file tools have there",
  forAll: { territory: Territory, path: Segments, index: Count },
  given: ({ territory, path, index }) => {
    const plan = sandboxPlan(territory);
    const region = plan[index];
    return (
      region !== undefined &&
      isInside(region.folder, path) &&
      plan.every(({ folder }) => !isInside(folder, path) || isInside(folder, region.folder))
    );
  },
  holds: ({ territory, path, index }) =>
    sandboxPlan(territory)[index]?.permission === permissionAt(territory, path),
});

export const plan_covers_every_path = law({
  says: "some region of the sandbox's plan holds every path",
  forAll: { territory: Territory, path: Segments },
  holds: ({ territory, path }) => sandboxPlan(territory).some(({ folder }) => isInside(folder, path)),
});

export const grant_never_covers_a_closed_region = law({
  says: "Landlock takes a region exactly when it is writable, or no writable region holds it",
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
  forAll: { machine: Machine, network: SandboxNetwork },
  holds: ({ machine, network }) => {
    const choice = chooseMechanism(machine, network);
    const landlockFails = network === "listed" || (network === "none" && !machine.seccomp);
    if (choice === "bubblewrap") return machine.bubblewrap;
    if (choice === "no_mechanism") return !machine.bubblewrap && machine.landlock < 1;
    return !machine.bubblewrap && machine.landlock >= 1 && landlockFails === (choice !== "landlock");
  },
});

export const every_gap_is_reported = law({
  says: "a gap is reported exactly when neither a namespace nor this version of Landlock closes it",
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
