// Confines the calling thread, and so every process that it starts.
import { closeSync, fstatSync, lstatSync, openSync, readdirSync, readlinkSync } from "node:fs";
import { RLIMIT_LOCKS, SANDBOX_LOCK_LIMIT } from "../../process/limit-mark.ts";
import { ROOT_CAPABILITIES } from "../capabilities.ts";
import { LANDLOCK, Linux, PRCTL } from "../linux.ts";
import type { Grant, Restrictions } from "../protocol.ts";
import { seccompFilter } from "./seccomp.ts";

const O_PATH = 0o10000000;
const RULE_PATH_BENEATH = 1;
const SECCOMP_MODE_FILTER = 2;
const CAPABILITY_VERSION_3 = 0x20080522;

// Landlock's access rights, from linux/landlock.h.
const [EXECUTE, WRITE_FILE, READ_FILE, READ_DIR] = [1 << 0, 1 << 1, 1 << 2, 1 << 3];
const [MAKE_CHAR, MAKE_BLOCK] = [1 << 6, 1 << 11];
const [REFER, TRUNCATE, RESOLVE_UNIX] = [1 << 13, 1 << 14, 1 << 16];
const ABI_1_RIGHTS = REFER - 1;
const FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | RESOLVE_UNIX;
const [SCOPE_ABSTRACT_SOCKETS, SCOPE_SIGNALS] = [1, 2];

const RIGHTS: Record<Grant["access"], number> = {
  read: EXECUTE | READ_FILE,
  write: (ABI_1_RIGHTS | REFER | TRUNCATE) & ~(MAKE_CHAR | MAKE_BLOCK),
  use: READ_FILE | WRITE_FILE,
  connect: RESOLVE_UNIX,
};

function handledRights({ landlock, isInNamespaces }: Restrictions): number {
  // Once any right is handled, a rename between folders is denied unless it is granted.
  const sockets = landlock?.namedSockets ? RESOLVE_UNIX | REFER : 0;
  if (isInNamespaces) return sockets;
  const renames = landlock?.renames ? REFER : 0;
  return ABI_1_RIGHTS | renames | (landlock?.truncation ? TRUNCATE : 0) | sockets;
}

function grant(linux: Linux, ruleset: number, path: string, rights: number): void {
  let descriptor: number;
  try {
    descriptor = openSync(path, O_PATH);
  } catch {
    // It no longer exists, or this user cannot open it anyway.
    return;
  }
  try {
    const allowed = fstatSync(descriptor).isDirectory() ? rights : rights & FILE_RIGHTS;
    // The plan names real paths, so a different path means that a symlink was put there since.
    if (allowed === 0 || readlinkSync(`/proc/self/fd/${descriptor}`) !== path) return;
    const rule = Buffer.alloc(12);
    rule.writeBigUInt64LE(BigInt(allowed));
    rule.writeInt32LE(descriptor, 8);
    linux.call("syscall", LANDLOCK.addRule, ruleset, RULE_PATH_BENEATH, rule, 0);
  } finally {
    closeSync(descriptor);
  }
}

function applyLandlock(linux: Linux, restrictions: Restrictions): void {
  const { landlock, isInNamespaces, grants } = restrictions;
  const handled = handledRights(restrictions);
  const scopes = landlock?.scopes ? SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS : 0;
  if (handled === 0 && scopes === 0) return;

  // An older kernel takes the longer struct, as long as what it does not know is zero.
  const attributes = Buffer.from(BigUint64Array.of(BigInt(handled), 0n, BigInt(scopes)).buffer);
  const ruleset = linux.call("syscall", LANDLOCK.createRuleset, attributes, attributes.length, 0);
  // Bundlers and test runners list every folder above the project, and a right to list one covers all below it.
  grant(linux, ruleset, "/", (isInNamespaces ? REFER : READ_DIR) & handled);
  for (const { path, access } of grants) grant(linux, ruleset, path, RIGHTS[access] & handled);
  linux.call("syscall", LANDLOCK.restrictSelf, ruleset, 0);
  closeSync(ruleset);
}

/** With no_new_privs, no program gets back what is dropped here. */
function dropCapabilities(linux: Linux): void {
  const header = Buffer.from(Uint32Array.of(CAPABILITY_VERSION_3, 0).buffer);
  // Effective, permitted and inheritable, for the low 32 capabilities and then for the rest.
  const sets = new Uint32Array(6);
  linux.call("capget", header, Buffer.from(sets.buffer));
  const kept = Object.values(ROOT_CAPABILITIES).reduce<number>((mask, number) => mask | (1 << number), 0);
  linux.call("capset", header, Buffer.from(sets.map((set, index) => (index < 3 ? set & kept : 0)).buffer));
}

function applySeccomp(linux: Linux, { blocksNetwork, protectedPids }: Restrictions): void {
  const filter = seccompFilter(blocksNetwork, protectedPids);
  const program = BigUint64Array.of(BigInt(filter.length / 8), linux.addressOf(filter));
  linux.prctl(PRCTL.setSeccomp, SECCOMP_MODE_FILTER, Buffer.from(program.buffer));
}

/** Whatever started the engine may have left some open, and an open descriptor bypasses every check. */
function closeDescriptorsOnExec(linux: Linux): void {
  const open = readdirSync("/proc/self/fd").filter((name) =>
    lstatSync(`/proc/self/fd/${name}`, { throwIfNoEntry: false }),
  );
  for (const descriptor of open.map(Number)) if (descriptor > 2) linux.setCloseOnExec(descriptor, true);
}

/** Our server recognises a sandboxed caller by this limit. */
function markAsSandboxed(linux: Linux): void {
  const limits = new BigUint64Array(2);
  linux.call("getrlimit", RLIMIT_LOCKS, Buffer.from(limits.buffer));
  if (limits.every((limit) => limit <= SANDBOX_LOCK_LIMIT)) return;
  linux.call("setrlimit", RLIMIT_LOCKS, Buffer.from(limits.fill(SANDBOX_LOCK_LIMIT).buffer));
}

export function restrict(restrictions: Restrictions): void {
  const linux = new Linux();
  linux.prctl(PRCTL.setNoNewPrivileges, 1);
  markAsSandboxed(linux);
  closeDescriptorsOnExec(linux);
  applyLandlock(linux, restrictions);
  if (!restrictions.isInNamespaces) dropCapabilities(linux);
  if (restrictions.blocksNetwork || restrictions.protectedPids.length > 0) applySeccomp(linux, restrictions);
  // Node's other threads are not confined, so no command may trace this process or open its descriptors.
  linux.prctl(PRCTL.setDumpable, 0);
}
