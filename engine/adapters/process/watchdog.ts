// Commands die with the engine. Node has no parent-death signal, so a small shell holds a pipe from the
// engine, and kills every command's processes when that pipe closes.

import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import type { Socket } from "node:net";
import { ANY_LIMIT_MARK } from "./limit-mark.ts";
import { systemFirstPath } from "./system-path.ts";

/** Every command has this variable, by which a process that left its group is still found. */
export const MARKER = `LAWFUL_COMMAND_${randomBytes(6).toString("hex")}`;

// Each line that it reads lists all the leaders. It sweeps three times, as a process may fork meanwhile.
// With no leaders it still sweeps, for a daemon that was between forks when its command ended.
const SCRIPT = `
trap '' HUP INT TERM
while read -r line; do leaders=$line; done
sweep() {
  for file in $(grep -lsaE "$1" /proc/[0-9]*/"$2"); do
    pid=\${file#/proc/}
    kill -s KILL "\${pid%/*}"
  done
}
for leader in $leaders; do kill -s KILL -- "-$leader"; done
for round in 1 2 3; do
  sweep "$1=" environ
  sweep "$2" limits
  [ -z "$leaders" ] || sweep "[)] . [0-9]+ [0-9]+ ($(echo $leaders | tr ' ' '|')) " stat
done
`;

const leaders = new Set<number>();
let watchdog: ChildProcess | null = null;

function start(): ChildProcess {
  const child = spawn("/bin/sh", ["-c", SCRIPT, "lawful-watchdog", MARKER, ANY_LIMIT_MARK], {
    cwd: "/",
    env: { PATH: systemFirstPath() },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const forget = (): void => {
    if (watchdog === child) watchdog = null;
  };
  child.on("error", forget);
  child.on("exit", () => {
    forget();
    if (leaders.size > 0) void sendLeaders().catch(() => {});
  });
  // A failed write reaches its own callback.
  child.stdin.on("error", () => {});
  child.unref();
  (child.stdin as Socket).unref();
  return child;
}

function sendLeaders(): Promise<void> {
  watchdog ??= start();
  const { stdin } = watchdog;
  return new Promise((resolve, reject) => {
    stdin?.write(`${[...leaders].join(" ")}\n`, (error) => (error ? reject(error) : resolve()));
  });
}

/** For a program that runs before it can be guarded. From here on, it would be found by its marker. */
export function startWatchdog(): Promise<void> {
  return sendLeaders();
}

/** Resolves once the engine's death would kill this leader's processes. */
export function guard(leader: number): Promise<void> {
  leaders.add(leader);
  return sendLeaders();
}

export function unguard(leader: number): void {
  if (leaders.delete(leader) && watchdog !== null) void sendLeaders().catch(() => {});
}
