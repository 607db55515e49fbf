// The processes of one command: its group and, where /proc shows them, those that left the group, as
// `timeout`, `setsid` and daemons do.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { limitMarkIn } from "./limit-mark.ts";

const HAS_PROC = existsSync("/proc/self/stat");
const POLL_MS = 20;
const MAX_LISTINGS = 4;

interface TreeProcess {
  pid: number;
  group: number;
}

interface Stat extends TreeProcess {
  zombie: boolean;
  session: number;
  startedAt: number;
}

function readProc(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    // The process has ended, or belongs to another user.
    return "";
  }
}

function statOf(pid: number): Stat | null {
  const text = readProc(pid, "stat");
  if (text === "") return null;
  const fields = text.slice(text.lastIndexOf(")") + 2).split(" ");
  const [state, , group, session] = fields;
  return {
    pid,
    zombie: state === "Z",
    group: Number(group),
    session: Number(session),
    startedAt: Number(fields[19]),
  };
}

/** Whether any process received it. */
function send(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

export function commandLineOf(pid: number): string {
  return readProc(pid, "cmdline").replaceAll("\0", " ").trim();
}

export class ProcessTree {
  readonly leader: number;
  readonly #mark: string;
  readonly #limitMark: string | undefined;
  readonly #startedAt: number;

  /** `leader` leads a session of its own, and has `mark`, a NAME=VALUE, in its environment. */
  constructor(leader: number, mark: string, limitMark?: string) {
    this.#limitMark = limitMark;
    this.leader = leader;
    this.#mark = `${mark}\0`;
    this.#startedAt = statOf(leader)?.startedAt ?? 0;
  }

  #includes({ pid, zombie, session, startedAt }: Stat): boolean {
    if (zombie || startedAt < this.#startedAt) return false;
    if (session === this.leader) return true;
    if (this.#limitMark !== undefined && limitMarkIn(readProc(pid, "limits")) === this.#limitMark)
      return true;
    return readProc(pid, "environ").includes(this.#mark);
  }

  members(): TreeProcess[] {
    if (!HAS_PROC) return send(-this.leader, 0) ? [{ pid: this.leader, group: this.leader }] : [];
    const [seen, members]: [Set<number>, TreeProcess[]] = [new Set(), []];
    // A daemon may fork and exit while it is being looked at, and its child is only in the next listing.
    for (let listing = 0; listing < MAX_LISTINGS && members.length === 0; listing++) {
      const listed = readdirSync("/proc").map(Number).filter(Number.isInteger);
      const pids = listed.filter((pid) => !seen.has(pid));
      if (pids.length === 0) break;
      for (const pid of pids) seen.add(pid);
      members.push(...pids.map(statOf).filter((stat): stat is Stat => stat !== null && this.#includes(stat)));
    }
    return members;
  }

  signal(signal: "SIGTERM" | "SIGKILL"): void {
    send(-this.leader, signal);
    for (const { pid, group } of this.members()) if (group !== this.leader) send(pid, signal);
  }

  /** Waits until all have ended, or until `force`, when it kills the rest. */
  async ended(force: AbortSignal): Promise<void> {
    while (this.members().length > 0) {
      if (force.aborted) return this.#killAll();
      await sleep(POLL_MS);
    }
  }

  /** A process stuck in the kernel cannot be killed, so this gives up after half a second. */
  async #killAll(): Promise<void> {
    for (let round = 0; round < 25 && this.members().length > 0; round++) {
      this.signal("SIGKILL");
      await sleep(POLL_MS);
    }
  }
}
