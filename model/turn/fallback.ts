// When the next model of `fallbackModels` takes over from one whose attempts have been given up.
import { type FailureKind, isTransient } from "./retry.ts";

/** A refused key or a rejected request is the user's to correct, and another model would only hide it. */
export function fallsBack(kind: FailureKind, taken: number, listed: number): boolean {
  return taken < listed && (isTransient(kind) || kind === "quota");
}
