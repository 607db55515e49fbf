// Where a session may read and write. The file tools ask this rule about each path, and the sandbox is built
// from its answers (model/permissions/sandbox.ts). Every path here has had its symlinks resolved.
import * as z from "zod";

/** An absolute path, as the names between its slashes. */
export const Segments = z.array(z.string());
export type Segments = z.infer<typeof Segments>;

/** A folder is inside itself. */
export function isInside(folder: Segments, path: Segments): boolean {
  return folder.length <= path.length && folder.every((name, index) => name === path[index]);
}

const Folders = z.array(Segments);

export const PathRoots = z.strictObject({
  /** The session's directory. */
  directory: Segments,
  /** The folders that the user's settings add and, in a sandbox, the git directory and TMPDIR. */
  writable: Folders,
  /** The engine's home, the parts of it that this session may read (`lent`), and those that it may write (`own`). */
  home: Segments,
  lent: Folders,
  own: Folders,
  /** The credential stores, and the paths that are readable all the same. */
  secrets: Folders,
  opened: Folders,
  /** Folders for everyone's temporary files, such as /tmp. */
  temporary: Folders,
  /** What stays read-only even in one of those: the user's home, and an isolated subagent's parent's directory. */
  guarded: Folders,
  /** Whether the sandbox can close a part of a writable folder. Landlock cannot. */
  excludes: z.boolean(),
});
export type PathRoots = z.infer<typeof PathRoots>;

/** The optional facts are absent from older journals, where they count as false. */
export const PathLocation = z.strictObject({
  inDirectory: z.boolean(),
  inWritable: z.boolean(),
  inHome: z.boolean(),
  inLent: z.boolean(),
  /** The session's directory is strictly inside the engine's home. Working in or above the home opens none of it. */
  directoryIsInHome: z.boolean(),
  inOwn: z.boolean().optional(),
  inSecret: z.boolean().optional(),
  /** The session has a transport, whose commands cannot see the path. */
  beyondTransport: z.boolean().optional(),
});
export type PathLocation = z.infer<typeof PathLocation>;

function isInAny(folders: Segments[], path: Segments): boolean {
  return folders.some((folder) => isInside(folder, path));
}

/** A writable folder opens a credential store only if it is in that store, so that working in ~ opens none. */
function isSecret({ directory, writable, secrets, opened }: PathRoots, path: Segments): boolean {
  const isOpened = (store: Segments): boolean =>
    [directory, ...writable].some((folder) => isInside(store, folder) && isInside(folder, path));
  return !isInAny(opened, path) && secrets.some((store) => isInside(store, path) && !isOpened(store));
}

function isTemporary({ temporary, guarded, home, excludes }: PathRoots, path: Segments): boolean {
  const isKeptOut = (folder: Segments): boolean =>
    [home, ...guarded].some((kept) => isInside(folder, kept) && (!excludes || isInside(kept, path)));
  return temporary.some((folder) => isInside(folder, path) && !isKeptOut(folder));
}

export function locate(roots: PathRoots, path: Segments): PathLocation {
  const { directory, home } = roots;
  return {
    inDirectory: isInside(directory, path),
    inWritable: isInAny(roots.writable, path) || isTemporary(roots, path),
    inHome: isInside(home, path),
    inLent: isInAny(roots.lent, path),
    directoryIsInHome: home.length < directory.length && isInside(home, directory),
    inOwn: isInAny(roots.own, path),
    inSecret: isSecret(roots, path),
  };
}

export const FileAccess = z.enum(["read", "write"]);
export type FileAccess = z.infer<typeof FileAccess>;

export const PathRefusal = z.enum(["engine_home", "outside_directory", "secret_path", "beyond_transport"]);
export type PathRefusal = z.infer<typeof PathRefusal>;

export function pathVerdict(access: FileAccess, place: PathLocation): "allowed" | PathRefusal {
  if (place.inHome) {
    const isOwn = (place.inDirectory && place.directoryIsInHome) || place.inOwn === true;
    return isOwn || (access === "read" && place.inLent) ? "allowed" : "engine_home";
  }
  if (place.inSecret === true) return "secret_path";
  if (place.inDirectory || place.inWritable) return "allowed";
  if (access === "write") return "outside_directory";
  return place.beyondTransport === true ? "beyond_transport" : "allowed";
}
