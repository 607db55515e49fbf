// The system calls that Node lacks, through koffi.
import { createRequire } from "node:module";
import { getSystemErrorName } from "node:util";
import type Koffi from "koffi";

type Argument = number | bigint | Uint8Array | null;

/** The same on every architecture that Node runs on. */
export const LANDLOCK = { createRuleset: 444, addRule: 445, restrictSelf: 446 } as const;

export const PRCTL = {
  setDumpable: 4,
  getSeccomp: 21,
  setSeccomp: 22,
  setChildSubreaper: 36,
  setNoNewPrivileges: 38,
} as const;

export class Linux {
  readonly #koffi: typeof Koffi = createRequire(import.meta.url)("koffi");
  readonly #libc = this.#koffi.load(null);
  readonly #bound = new Map<string, (...args: Argument[]) => unknown>();

  /** Calls a C function whose arguments are all numbers or pointers, and throws if it fails. */
  call(name: string, ...args: Argument[]): number {
    const types = args.map((it) => (typeof it === "object" ? "void *" : "long"));
    const signature = `${name} ${types}`;
    const bound = this.#bound.get(signature) ?? this.#libc.func(name, "int", types);
    this.#bound.set(signature, bound);
    const result = Number(bound(...args));
    if (result < 0) throw new Error(`${name} failed with ${getSystemErrorName(-this.#koffi.errno())}`);
    return result;
  }

  prctl(option: number, value = 0, pointer: Uint8Array | 0 = 0): number {
    return this.call("prctl", option, value, pointer, 0, 0);
  }

  setCloseOnExec(descriptor: number, closes: boolean): void {
    const F_SETFD = 2;
    this.call("fcntl", descriptor, F_SETFD, Number(closes));
  }

  addressOf(bytes: Uint8Array): bigint {
    return this.#koffi.address(bytes);
  }

  /** Replaces this process. */
  exec(argv: readonly string[]): never {
    this.#libc.func("int execv(const char *, const char **)")(argv[0], [...argv, null]);
    throw new Error(`${argv[0]} could not be run (${getSystemErrorName(-this.#koffi.errno())})`);
  }

  /** It throws if Landlock is absent, or turned off. */
  landlockAbi(): number {
    const ASK_VERSION = 1;
    return this.call("syscall", LANDLOCK.createRuleset, null, 0, ASK_VERSION);
  }
}
