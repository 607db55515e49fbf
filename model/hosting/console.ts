// Who may use the console, which a browser reaches over TCP.
import * as z from "zod";
import type { Caller } from "./access.ts";

export const ConsoleRequest = z.strictObject({
  /** Whether its Host is an address, localhost or a listed name. Anyone can point another name at this machine. */
  hostIsKnown: z.boolean(),
  origin: z.enum(["none", "own", "foreign"]),
  /** Whether it only asks for the page, its script or its style, which hold no data. */
  asksPage: z.boolean(),
  hasKey: z.boolean(),
  /** Whether a sandboxed process holds the other end of its connection. */
  isSandboxed: z.boolean(),
});
export type ConsoleRequest = z.infer<typeof ConsoleRequest>;

export type ConsoleRefusal = "foreign_host" | "foreign_origin" | "needs_key" | "sandboxed";

export function consoleRefusal(request: ConsoleRequest): ConsoleRefusal | null {
  if (!request.hostIsKnown) return "foreign_host";
  if (request.origin === "foreign") return "foreign_origin";
  if (request.asksPage) return null;
  if (!request.hasKey) return "needs_key";
  return request.isSandboxed ? "sandboxed" : null;
}

/** The token of `lawful ui` is shown only to the user who started it. A server's key is given to its clients. */
export function consoleCaller(request: ConsoleRequest, isServer: boolean): Caller {
  if (consoleRefusal(request) !== null) return "stranger";
  if (request.asksPage) return "prober";
  return isServer ? "key_holder" : "owner";
}

/** For a server's approval routes. Programs use them too, which send no Origin and may call the host by any name. */
export function approvalRefusal(request: ConsoleRequest): ConsoleRefusal | null {
  if (request.origin === "foreign") return "foreign_origin";
  if (request.origin === "own" && !request.hostIsKnown) return "foreign_host";
  return request.isSandboxed ? "sandboxed" : null;
}
