import * as z from "zod";
import { Count } from "./count.ts";

export const Sha256 = z.string().regex(/^[0-9a-f]{64}$/);

/** Stands for a text, which the journal stores once under its hash. No rule reads a text. */
export const TextRef = z.strictObject({ $text: Sha256, bytes: Count });
export type TextRef = z.infer<typeof TextRef>;
