// Which variables are kept from commands, which values are masked, and when a text with a mask is refused.
import * as z from "zod";
import { Count } from "../common/count.ts";

export const VariableKind = z.enum([
  /** The server's key or the engine's database. With it, a command could drive every session of the home. */
  "engine",
  /** Tells git where a repository is. A hook that starts the engine sets these for its own repository. */
  "repository",
  /** Named like a credential, or holds a URL with a password or a copy of a secret. */
  "credential",
  /** Without it no command reaches the network, so it is passed even if its URL has a password. */
  "proxy",
  "ordinary",
]);
export type VariableKind = z.infer<typeof VariableKind>;

/** `isListed` is whether the user's `passEnv` names it. */
export function isWithheld(kind: VariableKind, isListed: boolean): boolean {
  return kind === "engine" || kind === "repository" || (kind === "credential" && !isListed);
}

export const ValueShape = z.enum([
  /** A well-known default such as "postgres" or "changeme", a flag, or a reference to another variable. */
  "common",
  /** A file's path, or a URL that holds no secret. */
  "location",
  /** Also the name of the project's folder, or of a user or a database, as a password for development often is. */
  "name",
  /** One word of letters, or one number. */
  "plain",
  /** Words with hyphens, dots or underscores between them, as a project's name is. */
  "words",
  "mixed",
]);
export type ValueShape = z.infer<typeof ValueShape>;

/** A value that was found under a credential's name, or as a URL's password. */
export const ValueFacts = z.strictObject({
  /** Whether the engine itself signs in with it: a provider's key, the server's, or the database's. */
  isEngineKey: z.boolean(),
  shape: ValueShape,
  length: Count,
});
export type ValueFacts = z.infer<typeof ValueFacts>;

/** "in_context" is only after its variable's name, or in its URL. */
export type Masking = "everywhere" | "in_context" | "nowhere";

const SHORTEST_MIXED = 8;
const SHORTEST_WORDS = 12;
const SHORTEST_PLAIN = 16;
const SHORTEST_ENGINE_KEY = 12;

export function maskingOf({ isEngineKey, shape, length }: ValueFacts): Masking {
  if (isEngineKey && length >= SHORTEST_ENGINE_KEY) return "everywhere";
  if (length === 0 || shape === "common" || shape === "location") return "nowhere";
  if (shape === "name") return "in_context";
  const shortest = shape === "mixed" ? SHORTEST_MIXED : shape === "words" ? SHORTEST_WORDS : SHORTEST_PLAIN;
  return length >= shortest ? "everywhere" : "in_context";
}

/** One mask in a text that is about to be written or run. */
export const MaskFacts = z.strictObject({
  /** The file that is being changed holds a secret, and would no longer. */
  dropsSecret: z.boolean(),
  /** The file that is being changed already holds this very mask. */
  isInFile: z.boolean(),
  /** It is padded to the length of a known secret. */
  fitsSecret: z.boolean(),
  /** A file of the project already holds the mask's words. */
  isInProject: z.boolean(),
});
export type MaskFacts = z.infer<typeof MaskFacts>;

export function refusesMask({ dropsSecret, isInFile, fitsSecret, isInProject }: MaskFacts): boolean {
  return dropsSecret || (!isInFile && (fitsSecret || !isInProject));
}
