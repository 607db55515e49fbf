import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import { isInside, Segments } from "../../model/permissions/path.ts";
import {
  folderOn,
  isShared,
  MappingSide,
  mapped,
  PathMapping,
  Split,
} from "../../model/permissions/path-map.ts";
import { law, same } from "../law.ts";

const Mounts = z.array(PathMapping);

function areDisjointOnHost(mounts: PathMapping[]): boolean {
  return mounts.every((one, at) =>
    mounts.every((other, otherAt) => at === otherAt || !isInside(one.host, other.host)),
  );
}

export const mapped_path_stays_in_mount = law({
  says: 'a mapped path lies in one mount on both sides, with the same names below it, and none of them is ".."',
  forAll: { mounts: Mounts, from: MappingSide, path: Segments, split: Split },
  holds: ({ mounts, from, path, split }) => {
    const image = mapped(mounts, from, path, split);
    if (image === null) return true;
    const mount = mounts[split.at];
    if (mount === undefined) return false;
    const [inSandbox, onHost] = from === "sandbox" ? [path, image] : [image, path];
    return (
      isInside(mount.sandbox, inSandbox) &&
      isInside(mount.host, onHost) &&
      inSandbox.length === mount.sandbox.length + split.rest.length &&
      onHost.length === mount.host.length + split.rest.length &&
      split.rest.every(
        (name, index) =>
          name !== ".." &&
          name === inSandbox[mount.sandbox.length + index] &&
          name === onHost[mount.host.length + index],
      )
    );
  },
});

export const deepest_mount_wins = law({
  says: "a path below a mount is mapped by it exactly when no deeper mount holds the path",
  restates: true,
  forAll: { mounts: Mounts, from: MappingSide, split: Split },
  given: ({ split }) => !split.rest.includes(".."),
  holds: ({ mounts, from, split }) => {
    const mount = mounts[split.at];
    if (mount === undefined) return true;
    const folder = folderOn(from, mount);
    const path = [...folder, ...split.rest];
    const isDeepest = mounts.every(
      (other) => folderOn(from, other).length <= folder.length || !isInside(folderOn(from, other), path),
    );
    return (mapped(mounts, from, path, split) !== null) === isDeepest;
  },
});

export const mapped_path_maps_back = law({
  says: "with mounts that are disjoint on the host, a path that was mapped to the host can be mapped back",
  forAll: { mounts: Mounts, path: Segments, split: Split },
  given: ({ mounts }) => areDisjointOnHost(mounts),
  holds: ({ mounts, path, split }) => {
    const onHost = mapped(mounts, "sandbox", path, split);
    return onHost === null || mapped(mounts, "host", onHost, split) !== null;
  },
});

export const mapping_back_returns_the_original = law({
  says: "with mounts that are disjoint on the host, every way of mapping a path back gives the original",
  forAll: { mounts: Mounts, path: Segments, there: Split, back: Split },
  given: ({ mounts }) => areDisjointOnHost(mounts),
  holds: ({ mounts, path, there, back }) => {
    const onHost = mapped(mounts, "sandbox", path, there);
    const again = onHost === null ? null : mapped(mounts, "host", onHost, back);
    return again === null || same(again, path);
  },
});

export const links_out_of_mounts_are_refused = law({
  says: "a path whose links lead out of every mount is not shared",
  restates: true,
  forAll: { mounts: Mounts, hidden: z.array(Segments), real: Segments },
  given: ({ mounts, real }) => mounts.every(({ host }) => !isInside(host, real)),
  holds: ({ mounts, hidden, real }) => !isShared(mounts, hidden, real),
});

export const hidden_folder_is_not_shared = law({
  says: "what lies in a hidden folder is shared only by a mount deeper than that folder",
  forAll: { mounts: Mounts, hidden: z.array(Segments), real: Segments, at: Count },
  given: ({ mounts, hidden, real }) => isShared(mounts, hidden, real),
  holds: ({ mounts, hidden, real, at }) => {
    const folder = hidden[at];
    if (folder === undefined || !isInside(folder, real)) return true;
    return mounts.some(({ host }) => isInside(host, real) && host.length > folder.length);
  },
});

export const mounts_share_all_else = law({
  says: "a path that really lies in a mount is shared, unless a folder at or below the mount hides it",
  restates: true,
  forAll: { mounts: Mounts, hidden: z.array(Segments), real: Segments, at: Count },
  holds: ({ mounts, hidden, real, at }) => {
    const mount = mounts[at];
    if (mount === undefined || !isInside(mount.host, real)) return true;
    const isUncovered = hidden.every(
      (folder) => folder.length < mount.host.length || !isInside(folder, real),
    );
    return !isUncovered || isShared(mounts, hidden, real);
  },
});
