// Two file operations of Linux that Node lacks.

const AT_FDCWD = -100;
const RENAME_EXCHANGE = 2;
/** The kernel's limit for a list of attribute names, and for a value. */
const MAX_ATTRIBUTE_BYTES = 64 * 1024;
/** These attributes describe the old content. The kernel drops or recomputes them on any write. */
const CONTENT_BOUND = ["security.capability", "security.ima", "security.evm"];

export interface LinuxFiles {
  /** Swaps two files in one step. False if that failed, as it does on NFS. */
  exchange(one: string, other: string): boolean;
  /** Copies extended attributes, among which are ACLs, as far as the user may. */
  copyAttributes(from: string, to: number): void;
}

async function load(): Promise<LinuxFiles> {
  const { default: koffi } = await import("koffi");
  const libc = koffi.load(null);
  const rename = libc.func("int renameat2(int, const char *, int, const char *, unsigned int)");
  const list = libc.func("long llistxattr(const char *, void *, size_t)");
  const get = libc.func("long lgetxattr(const char *, const char *, void *, size_t)");
  const set = libc.func("int fsetxattr(int, const char *, const void *, size_t, int)");
  const remove = libc.func("int fremovexattr(int, const char *)");
  const buffer = Buffer.allocUnsafe(MAX_ATTRIBUTE_BYTES);
  return {
    exchange: (one, other) => rename(AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE) === 0,
    copyAttributes(from, to) {
      // A new file inherits its folder's default ACL, which the old one may not have.
      remove(to, "system.posix_acl_access");
      const names = buffer.toString("utf8", 0, Math.max(0, list(from, buffer, buffer.length))).split("\0");
      for (const name of names.filter((each) => each !== "" && !CONTENT_BOUND.includes(each))) {
        const length = get(from, name, buffer, buffer.length);
        if (length >= 0) set(to, name, buffer, length, 0);
      }
    },
  };
}

let loaded: Promise<LinuxFiles | null> | undefined;

/** Null on another system, or where koffi's native part is not installed. */
export function linuxFiles(): Promise<LinuxFiles | null> {
  loaded ??= process.platform === "linux" ? load().catch(() => null) : Promise.resolve(null);
  return loaded;
}
