// The values that a session's journal holds only by reference, in a private file in the session's folder.
import { randomBytes } from "node:crypto";
import { closeSync, fsyncSync, openSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { privateMode } from "../../../model/hosting/access.ts";
import { LawfulError, messageOf } from "../errors.ts";
import { makePrivateFolder, secretsFolder } from "../home.ts";

const REFERENCE = /^\$\{secret:[0-9a-f]{16}\}$/;

/** Values by their references. */
export type Vault = ReadonlyMap<string, string>;

export function isReference(text: string): boolean {
  return REFERENCE.test(text);
}

/** A reference is random, since a hash would let anyone with the journal test guesses at the value. */
export function deposit(vault: Map<string, string>, value: string): string {
  const [known] = [...vault].find(([, kept]) => kept === value) ?? [];
  const reference = known ?? `\${secret:${randomBytes(8).toString("hex")}}`;
  vault.set(reference, value);
  return reference;
}

function vaultFile(home: string, sessionId: string): string {
  return path.join(secretsFolder(home, sessionId), "mcp.json");
}

/** A missing or damaged file counts as empty. The code that needs a value tells the user how to supply it again. */
export function readVault(home: string, sessionId: string): Vault {
  try {
    const json: unknown = JSON.parse(readFileSync(vaultFile(home, sessionId), "utf8"));
    return new Map(Object.entries(z.record(z.string(), z.string()).parse(json)));
  } catch {
    return new Map();
  }
}

function syncFolder(folder: string): void {
  const descriptor = openSync(folder, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** To be called before a record that refers to the values is committed. A vault only ever grows. */
export function saveVault(home: string, sessionId: string, vault: Vault): void {
  if (vault.size === 0 || vault.size === readVault(home, sessionId).size) return;
  const file = vaultFile(home, sessionId);
  const folder = path.dirname(file);
  try {
    makePrivateFolder(folder);
    const json = JSON.stringify(Object.fromEntries(vault));
    writeFileSync(`${file}.new`, json, { mode: privateMode("file"), flush: true });
    renameSync(`${file}.new`, file);
    for (const changed of [folder, path.dirname(folder)]) syncFolder(changed);
  } catch (error) {
    throw new LawfulError(
      "journal_unwritable",
      `cannot write ${file} (${messageOf(error)}); check the disk and the folder's permissions`,
    );
  }
}
