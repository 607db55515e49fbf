// The kernel's folder in the home, and its record of what was last installed.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { privateMode } from "../../../../model/hosting/access.ts";

/** `requirements` is null for the home's own file, which may be removed to do without packages. */
export const Choice = z.object({ python: z.string(), requirements: z.string().nullable() });

/** Null if it is absent or damaged. */
export function readRecord<Shape>(file: string, schema: z.ZodType<Shape>): Shape | null {
  try {
    return schema.parse(JSON.parse(readFileSync(file, "utf8")));
  } catch {
    return null;
  }
}

/** It appears whole or not at all. Only the holder of the lock may call this. */
export function writeRecord(file: string, value: object): void {
  writeFileSync(`${file}.new`, `${JSON.stringify(value)}\n`, { mode: privateMode("file"), flush: true });
  renameSync(`${file}.new`, file);
}
