import * as z from "zod";
import { Count } from "../model/count.ts";
import {
  FileAccess,
  isInside,
  locate,
  pathVerdict,
  Segments,
  Territory,
  Whereabouts,
} from "../model/path.ts";
import { law } from "./law.ts";

export const inside_is_by_whole_names = law({
  says: "a path inside a folder has each of the folder's names in its place, so /a/bc is not inside /a/b",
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
  forAll: { territory: Territory, path: Segments },
  holds: ({ territory, path }) => {
    const { directory, writable, home, lent } = territory;
    const place = locate(territory, path);
    return (
      place.inDirectory === isInside(directory, path) &&
      place.inWritable === writable.some((folder) => isInside(folder, path)) &&
      place.inHome === isInside(home, path) &&
      place.inLent === lent.some((folder) => isInside(folder, path)) &&
      place.directoryIsInHome === (isInside(home, directory) && directory.length !== home.length)
    );
  },
});

export const writes_stay_inside = law({
  says: "a file tool writes only inside the session's directory or a folder that the user has added",
  forAll: { place: Whereabouts },
  given: ({ place }) => pathVerdict("write", place) === "allowed",
  holds: ({ place }) => place.inDirectory || place.inWritable,
});

export const engine_home_is_closed = law({
  says: "in the engine's home, a session reaches only a directory of its own there, and reads what it is lent",
  forAll: { access: FileAccess, place: Whereabouts },
  given: ({ place }) => place.inHome,
  holds: ({ access, place }) => {
    const isOpen = (place.inDirectory && place.directoryIsInHome) || (place.inLent && access === "read");
    return pathVerdict(access, place) === (isOpen ? "allowed" : "engine_home");
  },
});

export const path_rule_refuses_nothing_else = law({
  says: "outside the engine's home, every read is allowed, and every write in the session's folders",
  forAll: { access: FileAccess, place: Whereabouts },
  given: ({ place }) => !place.inHome,
  holds: ({ access, place }) => {
    const strays = access === "write" && !place.inDirectory && !place.inWritable;
    return pathVerdict(access, place) === (strays ? "outside_directory" : "allowed");
  },
});
