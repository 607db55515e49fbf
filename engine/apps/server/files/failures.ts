// Turns file system errors into HTTP problems that reveal no path on the host.
import { codeOf } from "../../../base/errors.ts";
import { Problem } from "../problem.ts";

const FAILURES: Record<string, [status: number, code: string, words: string]> = {
  ENOENT: [404, "not_found", "does not exist"],
  EEXIST: [409, "exists", "is taken, or has a file in the place of a folder; choose another path"],
  ENOTDIR: [409, "not_a_directory", "has a file in the place of a folder; choose another path"],
  ENOTEMPTY: [409, "not_empty", "is a folder with something in it; add recursive=true"],
  EINVAL: [400, "bad_input", "cannot be used so, as a folder cannot move into itself; choose another path"],
  EXDEV: [400, "bad_input", "cannot move to another file system; copy it"],
  ELOOP: [400, "bad_input", "leads through a loop of links; remove one of them"],
  ENAMETOOLONG: [400, "bad_input", "has a name that is too long; shorten it"],
  EACCES: [403, "forbidden", "is closed to the server's user; change its mode"],
  EPERM: [403, "forbidden", "is closed to the server's user; change its owner"],
  EROFS: [403, "forbidden", "is on a read-only file system"],
  ENOSPC: [507, "disk_full", "does not fit on the disk; make room"],
};

export async function withFileErrors<Result>(path: string, act: () => Promise<Result>): Promise<Result> {
  try {
    return await act();
  } catch (error) {
    const failure = FAILURES[codeOf(error) ?? ""];
    if (failure === undefined) throw error;
    const [status, code, words] = failure;
    throw new Problem(status, code, `${path} ${words}`);
  }
}
