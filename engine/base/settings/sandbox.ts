// The `sandbox` setting. A description finishes the sentence "KEY must be ...".
import * as z from "zod";
import { badInput } from "../errors.ts";
import { clip } from "../text.ts";

const SandboxOptions = z.strictObject({
  network: z.enum(["open", "listed", "none"]).describe('"open", "listed" or "none"').default("open"),
  readable: z.array(z.string().min(1)).describe('a list of paths, such as ["~/.ssh"]').default([]),
});

export const SandboxSetting = z
  .union([z.literal("off"), SandboxOptions])
  .describe('"off" or an object, such as {"network": "none"}')
  .prefault({});
export type SandboxSetting = z.output<typeof SandboxSetting>;

/** LAWFUL_SANDBOX changes only the default, and is never stored with a session. */
export function sandboxDefault({ LAWFUL_SANDBOX: value }: NodeJS.ProcessEnv): { sandbox?: "off" } {
  if (value === "off") return { sandbox: "off" };
  if (!value || value === "on") return {};
  throw badInput(`LAWFUL_SANDBOX must be "off" or "on", not ${JSON.stringify(clip(value, 40))}`);
}

/** How each note begins that says what the sandbox blocked. */
export const BLOCKED = "The sandbox blocked";
