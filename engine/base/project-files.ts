// Finds a repository's root, and reads the start of a file that it has prepared for agents.
import { closeSync, constants, existsSync, fstatSync, openSync, readSync, statSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { characterStart, decodeText, encodingOf } from "./decode.ts";
import { realOrGiven } from "./real-path.ts";

const STICKY = 0o1000;

/** Real paths. */
export interface Project {
  root: string;
  /** From the root down to the session's directory. */
  folders: string[];
  directory: string;
}

export function userHome(env: NodeJS.ProcessEnv): string {
  return realOrGiven(env.HOME || homedir());
}

/**
 * Outside a repository, the directory is its own root. The search does not go up into the engine's home, the user's,
 * or a shared folder such as /tmp, since a repository there is not this project's.
 */
export function projectOf(cwd: string, home: string, env: NodeJS.ProcessEnv): Project {
  const directory = realOrGiven(cwd);
  const ceilings = [realOrGiven(home), userHome(env)];
  const folders = [directory];
  for (let root = directory; !ceilings.includes(root) && root !== "/"; folders.unshift(root)) {
    if (existsSync(path.join(root, ".git"))) {
      if ((statSync(root).mode & STICKY) === 0) return { root, folders, directory };
      break;
    }
    root = path.dirname(root);
  }
  return { root: directory, folders: [directory], directory };
}

/** `real` must be a real path. `onOpen` may refuse the file by throwing. Line ends become LF. */
export function readStart(
  real: string,
  maxBytes: number,
  onOpen?: (descriptor: number, real: string) => void,
): { text: string; isCut: boolean } {
  // Since the path was checked, a pipe or a link may have taken the file's place.
  const descriptor = openSync(real, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  try {
    onOpen?.(descriptor, real);
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    const buffer = Buffer.alloc(Math.min(stats.size, maxBytes));
    const bytes = buffer.subarray(0, readSync(descriptor, buffer));
    const isCut = stats.size > maxBytes;
    const end = isCut
      ? characterStart(bytes, Math.max(0, bytes.length - 2), encodingOf(bytes))
      : bytes.length;
    // NULs are mostly UTF-16 without a byte order mark.
    return { text: decodeText(bytes.subarray(0, end)).replaceAll("\0", "").replace(/\r\n?/g, "\n"), isCut };
  } finally {
    closeSync(descriptor);
  }
}
