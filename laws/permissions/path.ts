import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import {
  FileAccess,
  isInside,
  locate,
  PathLocation,
  PathRoots,
  pathVerdict,
  Segments,
} from "../../model/permissions/path.ts";
import { law } from "../law.ts";

export const inside_is_by_whole_names = law({
  says: "a path inside a folder has each of the folder's names in its place, so /a/bc is not inside /a/b",
  restates: true,
  forAll: { folder: Segments, path: Segments, index: Count },
  given: ({ folder, path, index }) => isInside(folder, path) && index < folder.length,
  holds: ({ folder, path, index }) => index < path.length && folder[index] === path[index],
});

export const folder_holds_itself_and_its_files = law({
  says: "a folder is inside itself, and so is any name in it",
  forAll: { folder: Segments, name: z.string() },
  holds: ({ folder, name }) => isInside(folder, folder) && isInside(folder, [...folder, name]),
});

export const whereabouts_are_true = law({
  says: "the facts that the path rule judges say which of the session's folders hold the path",
  restates: true,
  forAll: { roots: PathRoots, path: Segments },
  holds: ({ roots, path }) => {
    const { directory, home, lent, own } = roots;
    const place = locate(roots, path);
    return (
      place.inDirectory === isInside(directory, path) &&
      place.inOwn === own.some((folder) => isInside(folder, path)) &&
      place.inHome === isInside(home, path) &&
      place.inLent === lent.some((folder) => isInside(folder, path)) &&
      place.directoryIsInHome === (isInside(home, directory) && directory.length !== home.length)
    );
  },
});

export const writes_stay_inside = law({
  says: "a session writes only inside its directory, its writable folders and its own caches",
  forAll: { place: PathLocation },
  given: ({ place }) => pathVerdict("write", place) === "allowed",
  holds: ({ place }) => place.inDirectory || place.inWritable || place.inOwn === true,
});

export const engine_home_is_closed = law({
  says: "in the engine's home, a session reaches only its own directory and caches, and reads what it is lent",
  restates: true,
  forAll: { access: FileAccess, place: PathLocation },
  given: ({ place }) => place.inHome,
  holds: ({ access, place }) => {
    const isOwn = (place.inDirectory && place.directoryIsInHome) || place.inOwn === true;
    const isOpen = isOwn || (place.inLent && access === "read");
    return pathVerdict(access, place) === (isOpen ? "allowed" : "engine_home");
  },
});

export const secrets_are_closed = law({
  says: "a credential store is neither read nor written, even inside the session's directory",
  restates: true,
  forAll: { access: FileAccess, place: PathLocation },
  given: ({ place }) => !place.inHome && place.inSecret === true,
  holds: ({ access, place }) => pathVerdict(access, place) === "secret_path",
});

export const store_opens_only_when_named = law({
  says: "a path in a credential store is secret unless it is opened, or a folder of the session's in that store holds it",
  restates: true,
  forAll: { roots: PathRoots, path: Segments },
  holds: ({ roots, path }) => {
    const { directory, writable, secrets, opened } = roots;
    const isOpenIn = (store: Segments): boolean =>
      opened.some((part) => isInside(part, path)) ||
      [directory, ...writable].some((folder) => isInside(folder, path) && isInside(store, folder));
    const isOpen = secrets.every((store) => !isInside(store, path) || isOpenIn(store));
    return locate(roots, path).inSecret === !isOpen;
  },
});

export const tmp_exposes_no_home = law({
  says: "a folder such as /tmp is writable but for each home or parent's directory in it, and not at all where the sandbox cannot exclude one",
  restates: true,
  forAll: { roots: PathRoots, path: Segments },
  holds: ({ roots, path }) => {
    const { writable, temporary, guarded, home, excludes } = roots;
    const isSafe = (folder: Segments): boolean =>
      [home, ...guarded].every((kept) => !isInside(folder, kept) || (excludes && !isInside(kept, path)));
    const isNamed = writable.some((folder) => isInside(folder, path));
    const isInTmp = temporary.some((folder) => isInside(folder, path) && isSafe(folder));
    return locate(roots, path).inWritable === (isNamed || isInTmp);
  },
});

export const path_rule_refuses_nothing_else = law({
  says: "outside the engine's home and the credential stores, the session's folders are open, and so is every read that its commands could make",
  restates: true,
  forAll: { access: FileAccess, place: PathLocation },
  given: ({ place }) => !place.inHome && place.inSecret !== true,
  holds: ({ access, place }) => {
    const verdict = pathVerdict(access, place);
    if (place.inDirectory || place.inWritable) return verdict === "allowed";
    if (access === "write") return verdict === "outside_directory";
    return verdict === (place.beyondTransport === true ? "beyond_transport" : "allowed");
  },
});

export const working_above_a_credential_store_opens_none = law({
  says: "a session in your home folder cannot read or write a credential store such as ~/.ssh, unless you open it or a folder in it",
  forAll: { roots: PathRoots, index: Count, path: Segments, access: FileAccess },
  given: ({ roots, index, path }) => {
    const store = roots.secrets[index];
    if (store === undefined || !isInside(store, path) || isInside(roots.home, path)) return false;
    const worksInIt = [roots.directory, ...roots.writable].some((folder) => isInside(store, folder));
    return !worksInIt && !roots.opened.some((folder) => isInside(folder, path));
  },
  holds: ({ roots, path, access }) => pathVerdict(access, locate(roots, path)) !== "allowed",
});
