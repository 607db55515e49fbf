// Where the file tools may read and write. Every path here has had its symlinks resolved.
import * as z from "zod";

/** An absolute path, as the names between its slashes. */
export const Segments = z.array(z.string());
export type Segments = z.infer<typeof Segments>;

/** A folder is inside itself. */
export function isInside(folder: Segments, path: Segments): boolean {
  return folder.length <= path.length && folder.every((name, index) => name === path[index]);
}

export const Territory = z.strictObject({
  /** The session's directory. */
  directory: Segments,
  /** The folders that the user's settings add. */
  writable: z.array(Segments),
  /** The engine's home, and the parts of it that are lent to this session to read. */
  home: Segments,
  lent: z.array(Segments),
});
export type Territory = z.infer<typeof Territory>;

export const Whereabouts = z.strictObject({
  inDirectory: z.boolean(),
  inWritable: z.boolean(),
  inHome: z.boolean(),
  inLent: z.boolean(),
  /** The session's directory is a part of the home. One that is the home, or holds it, opens none of it. */
  directoryIsInHome: z.boolean(),
});
export type Whereabouts = z.infer<typeof Whereabouts>;

export function locate(territory: Territory, path: Segments): Whereabouts {
  const { directory, home } = territory;
  return {
    inDirectory: isInside(directory, path),
    inWritable: territory.writable.some((folder) => isInside(folder, path)),
    inHome: isInside(home, path),
    inLent: territory.lent.some((part) => isInside(part, path)),
    directoryIsInHome: home.length < directory.length && isInside(home, directory),
  };
}

export const FileAccess = z.enum(["read", "write"]);
export type FileAccess = z.infer<typeof FileAccess>;

export const PathRefusal = z.enum(["engine_home", "outside_directory"]);
export type PathRefusal = z.infer<typeof PathRefusal>;

export function pathVerdict(access: FileAccess, place: Whereabouts): "allowed" | PathRefusal {
  if (place.inHome) {
    const isOwn = place.inDirectory && place.directoryIsInHome;
    return isOwn || (access === "read" && place.inLent) ? "allowed" : "engine_home";
  }
  return access === "read" || place.inDirectory || place.inWritable ? "allowed" : "outside_directory";
}
