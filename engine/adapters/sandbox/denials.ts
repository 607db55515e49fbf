// Says what the sandbox blocked, and which setting allows it. The kernel reports a denial only to the program, so
// this reads the program's error messages, and asks the path rule about the paths in it.
import { accessSync, constants, existsSync, statSync } from "node:fs";
import path from "node:path";
import type { SandboxNetwork } from "../../../model/permissions/sandbox.ts";
import { realOrGiven } from "../../base/real-path.ts";
import { BLOCKED } from "../../base/settings/sandbox.ts";
import { clip } from "../../base/text.ts";
import type { Paths } from "../disk/paths.ts";

/** How much is read at each end of an output. */
const END_BYTES = 16 * 1024;
const MAX_PATHS_CHECKED = 100;
const MAX_NOTES = 3;

/** Node's recursive mkdir reports a read-only file system as ENOENT. */
const DENIED =
  /read-only file ?system|permission denied|not permitted|EROFS|EACCES|EPERM|unwritable|not writable|ENOENT.*mkdir/i;
const MISSING = /no such file|not found|not exist|ENOENT|cannot connect|connection refused|ECONNREFUSED/i;
const PATH_IN_TEXT = /(?<![\w.~-])(?:\.\.)?\/[^\s'"`‘’“”:,;()<>[\]]*[^\s'"`‘’“”:,;()<>[\].]/g;
const NO_NETWORK =
  /could not resolve|failure in name resolution|network is unreachable|ENOTFOUND|EAI_AGAIN|ENETUNREACH|name or service not known|no such host/i;

/** Errors that name no path: the credential store that the program wanted, and the setting that opens it. */
const LOGIN_ERRORS: [pattern: RegExp, store: string, setting: string][] = [
  [
    /Permission denied \(publickey|No private key found|Could not open a connection to your authentication agent/,
    ".ssh",
    "sandbox.readable",
  ],
  [/gpg failed to sign/, ".gnupg", "writableFolders"],
  [/Unable to locate credentials/, ".aws", "sandbox.readable"],
  [/gh auth login/, ".config/gh", "sandbox.readable"],
  [/could not read Username/, ".git-credentials", "sandbox.readable"],
  [/npm (error|ERR!) code (E401|E403|ENEEDAUTH)/, ".npmrc", "sandbox.readable"],
];
const SUDO = /sudo: .*(no new privileges|effective uid is not 0|must be owned by uid 0)/;

/** Keeps both ends of an output, in one buffer since a flood passes through it. */
export class HeadAndTail {
  readonly #bytes = Buffer.allocUnsafe(2 * END_BYTES);
  #length = 0;

  add(chunk: Uint8Array): void {
    const head = chunk.subarray(0, Math.max(0, END_BYTES - this.#length));
    this.#bytes.set(head, this.#length);
    this.#length += head.length;

    const tail = chunk.subarray(Math.max(head.length, chunk.length - END_BYTES));
    const dropped = Math.max(0, this.#length + tail.length - this.#bytes.length);
    if (dropped > 0) this.#bytes.copyWithin(END_BYTES, END_BYTES + dropped, this.#length);
    this.#bytes.set(tail, this.#length - dropped);
    this.#length += tail.length - dropped;
  }

  get text(): string {
    return this.#bytes.toString("utf8", 0, this.#length);
  }
}

/** Whether the user could write there without a sandbox. */
function isWritableOnHost(file: string): boolean {
  if (!existsSync(file)) return isWritableOnHost(path.dirname(file));
  try {
    accessSync(file, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

interface DenialFacts {
  paths: Paths;
  userHome: string;
  network: SandboxNetwork;
  reachesSocket(real: string): boolean;
}

function pathNote(name: string, isDenied: boolean, { paths, reachesSocket }: DenialFacts): string | null {
  const real = realOrGiven(path.resolve(paths.directory, name));
  const shown = clip(real, 200);
  const exists = existsSync(real);
  if (exists && statSync(real).isSocket() && !reachesSocket(real))
    return `the host's socket ${shown}. The user can open it with the setting sandbox.readable.`;
  const readVerdict = paths.verdict("read", real);
  if (readVerdict === "engine_home")
    return exists || isDenied ? `${shown}, in the engine's home. No setting opens it.` : null;
  if (/^\/(proc|sys|dev)\//.test(real)) return null;
  if (readVerdict !== "allowed")
    return exists
      ? `${shown}, a credential store. The user can open it with the setting sandbox.readable.`
      : null;
  if (!isDenied || paths.allows("write", real) || !isWritableOnHost(real)) return null;
  return `a write to ${shown}. Use the working directory or $TMPDIR; the user can open it with the setting writableFolders.`;
}

export function denialNotes(output: string, facts: DenialFacts): string[] {
  const { paths, userHome, network } = facts;
  const named = output
    .split("\n")
    .filter((line) => DENIED.test(line) || MISSING.test(line))
    // A path before the first colon is the program's own name.
    .flatMap((line) =>
      (line.replace(/^\/\S+: /, "").match(PATH_IN_TEXT) ?? []).map((name) => ({ name, line })),
    )
    .slice(0, MAX_PATHS_CHECKED);
  const notes = named.flatMap(({ name, line }) => pathNote(name, DENIED.test(line), facts) ?? []);

  for (const [pattern, name, setting] of LOGIN_ERRORS) {
    const store = path.join(userHome, name);
    if (pattern.test(output) && existsSync(store) && !paths.allows("read", realOrGiven(store)))
      notes.push(`the credentials in ~/${name}. The user can open them with the setting ${setting}.`);
  }
  if (SUDO.test(output)) notes.push('sudo. Only the setting sandbox="off" allows it.');
  if (network !== "open" && NO_NETWORK.test(output)) {
    const exception = network === "listed" ? ", but for what goes through $HTTPS_PROXY" : "";
    notes.push(
      `the network${exception}. The user can open it with the setting sandbox.network, which is "${network}".`,
    );
  }
  return [...new Set(notes)].slice(0, MAX_NOTES).map((note) => `${BLOCKED} ${note}`);
}
