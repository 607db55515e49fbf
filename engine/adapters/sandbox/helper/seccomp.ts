// A seccomp filter for what Landlock cannot block: the network, and on older kernels the usual ways to signal the engine.
import { constants } from "node:os";

const ARCHITECTURES: Record<string, { audit: number; socket: number; signals: number[] }> = {
  // The calls that signal are kill, tkill, tgkill, rt_sigqueueinfo, rt_tgsigqueueinfo and pidfd_open.
  x64: { audit: 0xc000003e, socket: 41, signals: [62, 200, 234, 129, 297, 434] },
  arm64: { audit: 0xc00000b7, socket: 198, signals: [129, 130, 131, 138, 240, 434] },
};
/** It can make sockets without the call that the filter sees. */
const IO_URING_SETUP = 425;
/** From here on the numbers are those of x32, which is another way to make every call. */
const FIRST_X32_CALL = 0x40000000;
const [AF_UNIX, AF_NETLINK] = [1, 16];

// Offsets in struct seccomp_data, on a little-endian machine.
const [CALL, ARCHITECTURE, FIRST_ARGUMENT] = [0, 4, 16];

type Instruction = [code: number, ifTrue: number, ifFalse: number, value: number];

const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const ALLOW: Instruction = [0x06, 0, 0, 0x7fff0000];
const fail = (errno: number): Instruction => [0x06, 0, 0, 0x00050000 | errno];
const ifEqual = (value: number, ...then: Instruction[]): Instruction[] => [
  [0x15, 0, then.length, value],
  ...then,
];
const unlessEqual = (value: number, then: Instruction): Instruction[] => [[0x15, 1, 0, value], then];
const ifAtLeast = (value: number, then: Instruction): Instruction[] => [[0x35, 0, 1, value], then];

export function canFilter(): boolean {
  return process.arch in ARCHITECTURES;
}

/** The instructions, eight bytes each. */
export function seccompFilter(blocksNetwork: boolean, protectedPids: readonly number[]): Buffer {
  const architecture = ARCHITECTURES[process.arch];
  if (architecture === undefined) throw new Error(`there is no seccomp filter for ${process.arch}`);
  const { ENETUNREACH, ENOSYS, EPERM } = constants.errno;
  const foreign = blocksNetwork ? fail(ENOSYS) : ALLOW;
  const localOnly = [AF_UNIX, AF_NETLINK].flatMap((family) => ifEqual(family, ALLOW));
  const network = [
    ...ifEqual(IO_URING_SETUP, fail(ENOSYS)),
    ...ifEqual(architecture.socket, load(FIRST_ARGUMENT), ...localOnly, fail(ENETUNREACH)),
  ];
  const refusals = protectedPids.flatMap((pid) => ifEqual(pid, fail(EPERM)));
  const program = [
    load(ARCHITECTURE),
    ...unlessEqual(architecture.audit, foreign),
    load(CALL),
    ...ifAtLeast(FIRST_X32_CALL, foreign),
    ...(blocksNetwork ? network : []),
    ...architecture.signals.flatMap((call) => ifEqual(call, load(FIRST_ARGUMENT), ...refusals, ALLOW)),
    ALLOW,
  ];

  const bytes = Buffer.alloc(8 * program.length);
  program.forEach(([code, ifTrue, ifFalse, value], index) => {
    bytes.writeUInt16LE(code, 8 * index);
    bytes.set([ifTrue, ifFalse], 8 * index + 2);
    bytes.writeUInt32LE(value >>> 0, 8 * index + 4);
  });
  return bytes;
}
