// Deleting a session takes room for SQLite's log, which a full disk does not have. So a home sets some aside.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { privateMode } from "../../../model/hosting/access.ts";

const RESERVE_BYTES = 256 * 1024;

const reserveIn = (home: string): string => path.join(home, "reserve");

function releaseReserve(home: string): boolean {
  try {
    rmSync(reserveIn(home));
    return true;
  } catch {
    // There is none, or the home is read-only.
    return false;
  }
}

export function keepReserve(home: string): void {
  if (existsSync(reserveIn(home))) return;
  try {
    writeFileSync(reserveIn(home), Buffer.alloc(RESERVE_BYTES), { mode: privateMode("file") });
  } catch {
    // The journal needs the little room that there is. The next new session tries again.
    releaseReserve(home);
  }
}

export async function usingReserve<Result>(home: string, work: () => Promise<Result>): Promise<Result> {
  const isReleased = releaseReserve(home);
  try {
    return await work();
  } finally {
    if (isReleased) keepReserve(home);
  }
}
